/* weft record */
#include "cmd/options.h"

int run_record(const struct options *options)
{
	if (options->nop)
		return record_and_show(options, NULL);
	return record_exit_status(record_to_path(&options->record, options->data_path));
}
