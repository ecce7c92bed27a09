/* Where names come from, and what keeps libweft.so out of a program. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cmocka.h>

#include "tests/unit/workshop.h"
#include "user/symbols/table.h"

/* Leaves "full" and its stripped copy "app". Returns the address of the static function. */
static uint64_t build(const char *flags)
{
	workshop_write("app.c",
		       "static __attribute__((noinline)) int hidden(int x) { return x * FACTOR; }\n"
		       "int main(int count, char **words) { return hidden(count); }\n");
	workshop_run("gcc -O1 -g %s app.c -o full && strip -o app full", flags);
	return workshop_address("full", "hidden");
}

static void assert_named(const char *folder, const char *path, uint64_t address, const char *name)
{
	struct module_cache *cache = module_cache_create(folder);
	const struct symbol *symbol =
		symbol_table_at(module_symbols(workshop_open(cache, path)), address);

	assert_string_equal(symbol ? symbol->name : "", name);
	module_cache_destroy(cache);
}

static void test_a_stripped_program_still_names_main(void **state)
{
	static const char *const flags[] = { "-DFACTOR=3", "-DFACTOR=3 -fno-pie -no-pie" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		assert_named(NULL, "app", build(flags[i]), "");
		assert_named(NULL, "app", workshop_address("full", "main"), "main");
	}
}

static void test_a_debug_link_serves_only_its_own_build(void **state)
{
	static const char *const styles[] = { "sha1", "none" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		char *flags = must_format("-DFACTOR=77 -Wl,--build-id=%s", styles[i]);
		uint64_t address = build(flags);

		workshop_run("objcopy --only-keep-debug full app.dbg && objcopy "
			     "--add-gnu-debuglink=app.dbg app");
		assert_named(NULL, "app", address, "hidden");
		workshop_run("gcc -O1 %s -UFACTOR -DFACTOR=79 app.c -o app.dbg", flags);
		assert_int_equal(workshop_address("app.dbg", "hidden"), address);
		assert_named(NULL, "app", address, "");
		free(flags);
	}
}

static void test_a_folder_of_symbols(void **state)
{
	uint64_t address = build("-DFACTOR=77 -Wl,--build-id=0xabcdef01");

	(void)state;
	workshop_run("mkdir -p copy id/.build-id/ab && cp full copy/app && cp full "
		     "id/.build-id/ab/cdef01.debug");
	assert_named("copy", "app", address, "hidden");
	assert_named("id", "app", address, "hidden");

	address = build("-DFACTOR=77 -Wl,--build-id=none");
	assert_named("copy", "app", address, "");
	workshop_run("cp full copy/app");
	assert_named("copy", "app", address, "hidden");
}

static void test_sym_files_count_from_the_first_segment(void **state)
{
	uint64_t address =
		build("-DFACTOR=3 -no-pie -Wl,--build-id=0x12345678,-Ttext-segment=0x400000");

	(void)state;
	workshop_run("printf '# build-id: 12345678\\n%016lx t older\\n' >app.sym",
		     address - 0x400000);
	assert_named(".", "./app", address, "older");
	workshop_run("printf '%016lx 00000004 T newer\\n' >app.sym", address - 0x400000);
	assert_named(".", "./app", address, "newer");
	workshop_run("printf '# build-id: 9999\\n%016lx t other\\n' >app.sym", address - 0x400000);
	assert_named(".", "./app", address, "");
}

static void test_mini_debug_info(void **state)
{
	uint64_t address = build("-DFACTOR=3");

	(void)state;
	workshop_run("objcopy --only-keep-debug full mini && xz mini && objcopy --add-section "
		     ".gnu_debugdata=mini.xz app");
	assert_named(NULL, "app", address, "hidden");
}

static void test_debuginfod_is_asked_only_when_set(void **state)
{
	uint64_t address = build("-DFACTOR=3 -Wl,--build-id=0x0123456789abcdef");
	char *url = must_format("file://%s/server", (char *)*state);

	workshop_run("mkdir -p server/buildid/0123456789abcdef && cp full "
		     "server/buildid/0123456789abcdef/debuginfo");
	setenv("DEBUGINFOD_CACHE_PATH", "cache", true);
	assert_named(NULL, "app", address, "");
	setenv("DEBUGINFOD_URLS", url, true);
	assert_named(NULL, "app", address, "hidden");
	free(url);
}

static void assert_found_later(const char *folder, uint64_t address, const char *expected)
{
	struct module_cache *cache = module_cache_create(folder);

	for (int again = 0; again < 2; again++) {
		char *name = symbols_find_name(cache, "./app", "abcdef01", address);

		assert_string_equal(name ?: "", expected);
		free(name);
	}
	module_cache_destroy(cache);
}

static void test_names_at_read_time_belong_to_the_recorded_build(void **state)
{
	uint64_t address = build("-DFACTOR=77 -Wl,--build-id=0xabcdef01");

	(void)state;
	workshop_run("mkdir saved && cp full saved/app");
	assert_found_later(NULL, address, "");
	assert_found_later("saved", address, "hidden");
	workshop_run("gcc -O1 -DFACTOR=79 -Dhidden=rebuilt -Wl,--build-id=0xabcdef02 app.c -o app");
	assert_found_later(NULL, address, "");
	assert_found_later("saved", address, "hidden");
	workshop_run("rm app");
	assert_found_later("saved", address, "hidden");
}

static void test_without_a_build_id_only_the_folder_names_later(void **state)
{
	uint64_t address = build("-DFACTOR=77 -Wl,--build-id=none");
	struct module_cache *cache = module_cache_create("empty");

	(void)state;
	workshop_run("objcopy --add-gnu-debuglink=full app");
	assert_named(NULL, "app", address, "hidden");
	assert_null(symbols_find_name(cache, "./app", "", address));
	module_cache_destroy(cache);
}

static void test_the_public_alias_gives_the_name(void **state)
{
	(void)state;
	workshop_write("lib.c", "static int a(void) { return 1; }\n"
				"int __internal(void) __attribute__((alias(\"a\")));\n"
				"int public_name(void) __attribute__((weak, alias(\"a\")));\n");
	workshop_run("gcc -shared -fPIC lib.c -o lib.so");
	assert_named(NULL, "lib.so", workshop_address("lib.so", "a"), "public_name");
}

static void test_versions_bind_as_in_the_loader(void **state)
{
	static const char *const styles[] = { "gnu", "sysv" };
	struct module_cache *cache = module_cache_create(NULL);
	struct dynamic_symbol found;

	(void)state;
	workshop_write("lib.c", "int old(void) { return 1; }\nint new(void) { return 2; }\n"
				"__asm__(\".symver old, f@V1\\n.symver new, f@@V2\");\n");
	workshop_write("versions", "V1 { global: f; local: *; }; V2 { global: f; };\n");
	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		const struct dynamic *dynamic;

		workshop_run("gcc -shared -fPIC lib.c "
			     "-Wl,--version-script=versions,--hash-style=%s -o %s",
			     styles[i], styles[i]);
		dynamic = module_dynamic(workshop_open(cache, styles[i]));
		assert_true(dynamic_find(dynamic, "f", "V1", &found));
		assert_int_equal(found.address, workshop_address(styles[i], "old"));
		assert_true(dynamic_find(dynamic, "f", NULL, &found));
		assert_int_equal(found.address, workshop_address(styles[i], "new"));
		assert_false(dynamic_find(dynamic, "f", "V3", &found));
		assert_false(dynamic_find(dynamic, "g", NULL, &found));
	}
	module_cache_destroy(cache);
}

static void assert_obstacle(const char *path, const char *expected)
{
	struct module_cache *cache = module_cache_create(NULL);

	assert_string_equal(module_obstacle(workshop_open(cache, path)) ?: "", expected);
	module_cache_destroy(cache);
}

static void test_obstacles(void **state)
{
	(void)state;
	build("-DFACTOR=3");
	assert_obstacle("app", "");
	workshop_run("chmod u+s,g+s app");
	assert_obstacle("app", "");
	workshop_run("objcopy --add-section .go.buildinfo=app.c full go");
	assert_obstacle("go", "it is a Go program");
	workshop_run("printf '\\363' | dd of=full bs=1 seek=18 conv=notrunc status=none");
	assert_obstacle("full", "it is built for another architecture");
	build("-DFACTOR=3 -static-pie");
	assert_obstacle("app", "it is statically linked");
	build("-DFACTOR=3 -Wl,--dynamic-linker=/lib/ld-musl.so.1");
	assert_obstacle("app", "it uses musl instead of glibc");
}

static void test_setuid_to_another_user_is_an_obstacle(void **state)
{
	struct statvfs mount;

	(void)state;
	if (getuid() != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) || statvfs(".", &mount) ||
	    mount.f_flag & ST_NOSUID) {
		print_message("needs root, and a folder where setuid works\n");
		skip();
	}
	build("-DFACTOR=3");
	workshop_run("chown 65534:65534 app full && chmod u+s app && chmod g+s full");
	assert_obstacle("app", "it is setuid");
	assert_obstacle("full", "it is setgid");
}

static void test_a_file_is_opened_once_until_it_changes(void **state)
{
	struct module_cache *cache = module_cache_create(NULL);
	struct module *first;

	(void)state;
	build("-DFACTOR=3");
	first = workshop_open(cache, "app");
	assert_ptr_equal(workshop_open(cache, "./app"), first);
	workshop_run("cat full >app");
	assert_ptr_not_equal(workshop_open(cache, "app"), first);
	assert_null(module_cache_open(cache, open("app.c", O_RDONLY)));
	assert_null(module_cache_open(cache, open(".", O_RDONLY)));
	module_cache_destroy(cache);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, workshop_enter, workshop_leave)
	const struct CMUnitTest tests[] = {
		TEST(test_a_stripped_program_still_names_main),
		TEST(test_a_debug_link_serves_only_its_own_build),
		TEST(test_a_folder_of_symbols),
		TEST(test_sym_files_count_from_the_first_segment),
		TEST(test_mini_debug_info),
		TEST(test_debuginfod_is_asked_only_when_set),
		TEST(test_names_at_read_time_belong_to_the_recorded_build),
		TEST(test_without_a_build_id_only_the_folder_names_later),
		TEST(test_the_public_alias_gives_the_name),
		TEST(test_versions_bind_as_in_the_loader),
		TEST(test_obstacles),
		TEST(test_setuid_to_another_user_is_an_obstacle),
		TEST(test_a_file_is_opened_once_until_it_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
