/* Go passes integers in registers of its own choice, and to its assembly on the stack. */
#include "user/values/convention.h"

#include <string.h>

/* Each of Go's symbols begins with its package, unlike those of C in the same program. */
static bool is_go(const struct module *module, const struct trace_function *function)
{
	return (strchr(function->name, '.') || function->flags & FUNCTION_UNNAMED) &&
	       module_is_go(module);
}

struct parameter convention_place(struct parameter parameter, const struct module *module,
				  const struct trace_function *function)
{
	if (parameter.position && is_go(module, function))
		parameter.place.count =
			!strstr(function->name, ".abi0") &&
			abi_nth_go_argument(parameter.position - 1, &parameter.place.pieces->step);
	return parameter;
}
