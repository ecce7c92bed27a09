/* Writes sets of CPUs. */
#include "user/output/cpu_text.h"

#include <stdio.h>
#include <string.h>

#include "user/base/memory.h"

char *cpu_mask_text(const cpu_set_t *cpus)
{
	char digits[CPU_SETSIZE / 4 + 1] = "", *at = digits;

	for (int first = CPU_SETSIZE - 4; first >= 0; first -= 4) {
		unsigned digit = 0;

		for (int bit = 0; bit < 4; bit++)
			digit |= (unsigned)CPU_ISSET(first + bit, cpus) << bit;
		if (digit || at > digits || !first)
			*at++ = "0123456789abcdef"[digit];
	}
	return must_format("0x%s", digits);
}

char *cpu_list_text(const cpu_set_t *cpus)
{
	char text[CPU_SETSIZE * sizeof("1023,")] = "", *at = text;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		int first = cpu;

		if (!CPU_ISSET(cpu, cpus))
			continue;
		while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, cpus))
			cpu++;
		at += sprintf(at, "%s%d", at > text ? "," : "", first);
		if (cpu > first)
			at += sprintf(at, "-%d", cpu);
	}
	return must_strdup(text);
}
