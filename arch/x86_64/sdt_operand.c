/* Reads the AT&T operands that compilers choose for SDT arguments. */
#include "sdt_operand.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_BYTES 8

/* The kernel's name for the whole of a register, in place. It cannot fetch %ah and its like. */
static const char *kernel_register(char *name)
{
	static const char *const names[][2] = {
		{ "ax", "al" },	 { "bx", "bl" },  { "cx", "cl" },  { "dx", "dl" },
		{ "si", "sil" }, { "di", "dil" }, { "bp", "bpl" }, { "sp", "spl" },
	};

	if (name[0] == 'r' && isdigit((unsigned char)name[1])) {
		name[strcspn(name, "dwb")] = '\0';
		return name;
	}
	name += *name == 'r' || *name == 'e';
	for (size_t at = 0; at < sizeof(names) / sizeof(*names); at++)
		if (!strcmp(name, names[at][0]) || !strcmp(name, names[at][1]))
			return names[at][0];
	return NULL;
}

char *arch_sdt_operand(const char *operand, char **symbol)
{
	const char *base = strchr(operand, '(') ?: operand, *known;
	char name[NAME_BYTES], *rest, *text = NULL;
	long long number = strtoll(operand + (*operand == '$'), &rest, 0);
	int length = 0, status = -1;

	*symbol = NULL;
	if (*operand == '$')
		return *rest || asprintf(&text, "\\%lld", number) < 0 ? NULL : text;
	if (!strcmp(base, "(%rip)")) {
		rest += *rest == '+';
		*symbol = strndup(rest, strcspn(rest, "+-("));
		number += strtoll(rest + strcspn(rest, "+-("), NULL, 0);
		return asprintf(&text, "%lld", number) < 0 ? NULL : text;
	}
	if (sscanf(base + (*base == '('), "%%%7[a-z0-9]%n", name, &length) != 1 ||
	    !(known = kernel_register(name)))
		return NULL;
	if (*base == '%' && !base[length])
		status = asprintf(&text, "%%%s", known);
	else if (rest == base && !strcmp(base + 1 + length, ")"))
		status = asprintf(&text, "%+lld(%%%s)", number, known);
	return status < 0 ? NULL : text;
}
