/* AddressSanitizer refuses to run behind a preloaded library, in case that replaces malloc. */
#include "inproc/sanitizer.h"

#include "inproc/bytes.h"
#include "inproc/system.h"

#define OPTION "verify_asan_link_order=0:"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the runtime's name */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return OPTION;
}

/* The runtime asks once, as it starts. */
static const char *with_option(const char *(*own_options)(void))
{
	const char *own = own_options() ?: "";
	char *all = sys_allocate(sizeof(OPTION) + strlen(own));

	if (!all)
		return own;
	memcpy(all, OPTION, sizeof(OPTION));
	memcpy(all + sizeof(OPTION) - 1, own, strlen(own) + 1);
	return all;
}

void sanitizer_add_option(struct arch_call *call)
{
	call->arguments[0] = call->resume;
	call->resume = (uintptr_t)with_option;
}
