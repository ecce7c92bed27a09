/* Matches SDT probes with the patterns of -E. */
#include "user/plan/sdt_choice.h"

sdt_list sdt_choose(const struct plan_options *options, const struct module *module)
{
	sdt_list probes = options->probes.count ? sdt_read(module_image(module)) : (sdt_list){ 0 };
	size_t kept = 0;

	array_for_each(probe, &probes) {
		bool wanted = false;

		array_for_each(pattern, &options->probes)
			wanted |= pattern_matches_module(*pattern, module_path(module)) &&
				  pattern_matches(*pattern, probe->name);
		if (wanted)
			probes.items[kept++] = *probe;
		else
			free(probe->name);
	}
	probes.count = kept;
	return probes;
}
