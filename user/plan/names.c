/* The lists of names that get special treatment. */
#include "user/plan/names.h"

#include <string.h>

#include "arch.h"
#include "user/symbols/dynamic.h"
#include "user/symbols/module.h"
#include "user/symbols/table.h"

/* A listed name that ends with '*' is a prefix. */
static bool fits(const char *name, const char *listed)
{
	for (; *listed != '*'; name++, listed++)
		if (*name != *listed || !*name)
			return *name == *listed;
	return true;
}

bool name_is_among(const char *name, const char *const *names)
{
	for (; *names; names++)
		if (fits(name, *names))
			return true;
	return false;
}

bool name_is_ignored_import(const char *name)
{
	static const char *const names[] = {
		"__cyg_profile_func_exit",
		"__monstartup",
		"_mcleanup",
		"__gmon_start__",
		"__libc_start_main",
		"__cxa_finalize",
		"_ITM_registerTMCloneTable",
		"_ITM_deregisterTMCloneTable",
		"__tls_get_addr", /* part of an access to a variable, not a call in the source */
		NULL,
	};

	return name_is_among(name, names);
}

bool name_never_returns(const char *name)
{
	static const char *const names[] = {
		"abort",       "exit",		 "_exit", "__assert_fail", "__stack_chk_fail",
		"__cxa_throw", "_Unwind_Resume", NULL
	};

	return name_is_among(name, names);
}

bool name_returns_twice(const char *name)
{
	static const char *const names[] = { "setjmp", "sigsetjmp", "getcontext", NULL };

	return name_is_among(name + strspn(name, "_"), names);
}

bool name_is_toolchain_code(const char *name)
{
	static const char *const names[] = {
		"_start",
		"_init",
		"_fini",
		"__libc_csu_init",
		"__libc_csu_fini",
		"__gmon_start__",
		"_dl_relocate_static_pie",
		"frame_dummy",
		"register_tm_clones",
		"deregister_tm_clones",
		"__do_global_dtors_aux",
		ARCH_TOOLCHAIN_NAMES,
		"__morestack*",
		/* A thread can be cancelled at any instruction of these, so all must unwind. */
		"__pthread_enable_asynccancel",
		"__pthread_disable_asynccancel",
		"__GI___pthread_enable_asynccancel",
		"__GI___pthread_disable_asynccancel",
		"__syscall_cancel_arch*",
		NULL,
	};

	return name_is_among(name, names);
}

bool name_tolerates_stub(const char *name)
{
	static const char *const names[] = {
		"setjmp",      "sigsetjmp",   "longjmp",    "siglongjmp", "longjmp_chk",
		"getcontext",  "swapcontext", "setcontext", "vfork",	  "cxa_throw",
		"cxa_rethrow", "Unwind_*",    NULL,
	};

	return name_is_among(name + strspn(name, "_"), names);
}

bool name_is_copied_code(const char *name)
{
	static const char *const names[] = { "Builtins_*", "v8_Default_embedded_blob_*", NULL };

	return name_is_among(name, names);
}

bool names_show_stack_walker(struct module *module)
{
	static const char *const names[] = {
		"_ZN2v82V810GetVersionEv", /* V8 */
		"luaJIT_setmode",
		"JVM_GC", /* HotSpot */
		"caml_start_program", /* OCaml's native runtime */
		"hs_init", /* GHC */
		"mono_jit_init",
		"coreclr_initialize",
		NULL,
	};
	/* These follow frame pointers at each allocation, and match suppressions by the result. */
	static const char *const sanitizers[] = { "__asan_init", "__lsan_init", "__msan_init",
						  "__hwasan_init", NULL };
	GElf_Shdr header;

	array_for_each(symbol, &module_symbols(module)->symbols)
		if (name_is_among(symbol->name, names) || name_is_among(symbol->name, sanitizers))
			return true;
	return module_is_go(module) || dynamic_imports_any(module_dynamic(module), sanitizers) ||
	       elf_find_section(module_image(module)->elf, ".fpcdata", &header); /* Free Pascal */
}
