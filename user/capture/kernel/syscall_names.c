/* Names system calls from the kernel headers that weft was built with. */
#include "user/capture/kernel/syscall_names.h"

#include <asm/unistd.h>
#include <stdio.h>

#include "bpf/kernel_records.h"

#define FIRST_RECENT 451

static const char *const names[SYSCALL_LIMIT] = {
#include "syscall_names.inc"
};

/* Those that Debian 12's headers lack. They are the same on every architecture. */
static const char *const recent[SYSCALL_LIMIT] = {
	[FIRST_RECENT] = "cachestat",
	"fchmodat2",
	"map_shadow_stack",
	"futex_wake",
	"futex_wait",
	"futex_requeue",
	"statmount",
	"listmount",
	"lsm_get_self_attr",
	"lsm_set_self_attr",
	"lsm_list_modules",
	"mseal",
	"setxattrat",
	"getxattrat",
	"listxattrat",
	"removexattrat",
	"open_tree_attr",
	"file_getattr",
	"file_setattr",
};

const char *syscall_name(uint32_t code)
{
	static char text[64];
	uint32_t number = code % SYSCALL_LIMIT;
	const char *name = names[number] ?: recent[number];

	if (number == SYSCALL_OTHER)
		return "sys_unknown";
	if (code >= SYSCALL_FOREIGN || !name)
		snprintf(text, sizeof(text), "sys%s_%u", code >= SYSCALL_FOREIGN ? "32" : "",
			 number);
	else
		snprintf(text, sizeof(text), "sys_%s", name);
	return text;
}
