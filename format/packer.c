/* Compresses the frames of a record. */
#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include "format/packer.h"

#include <string.h>

static const struct {
	enum packing packing;
	ZSTD_cParameter parameter;
	int value;
} settings[] = {
	{ PACK_REPEATS, ZSTD_c_checksumFlag, 1 },
	{ PACK_REPEATS, ZSTD_c_compressionLevel, 1 },
	{ PACK_REPEATS, ZSTD_c_minMatch, ZSTD_MINMATCH_MAX },
	{ PACK_NOISE, ZSTD_c_checksumFlag, 1 },
	{ PACK_NOISE, ZSTD_c_compressionLevel, 1 },
	{ PACK_NOISE, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN },
	{ PACK_NOISE, ZSTD_c_minMatch, ZSTD_MINMATCH_MAX },
	/* At level 1 this is the search's stride. */
	{ PACK_NOISE, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX },
	{ PACK_NOISE, ZSTD_c_literalCompressionMode, ZSTD_ps_enable },
};

static ZSTD_CCtx *create_context(enum packing packing)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	for (size_t i = 0; context && i < sizeof(settings) / sizeof(*settings); i++)
		if (settings[i].packing == packing)
			ZSTD_CCtx_setParameter(context, settings[i].parameter, settings[i].value);
	return context;
}

void packer_begin(struct packer *packer)
{
	packer->record.size = 0;
	bytes_extend(&packer->record, sizeof(struct record_header));
}

void packer_add_frame(struct packer *packer, const void *data, size_t size, enum packing packing)
{
	struct bytes *record = &packer->record;
	size_t room = ZSTD_compressBound(size), packed;

	if (!packer->contexts[packing])
		packer->contexts[packing] = create_context(packing);
	if (!packer->contexts[packing] || !bytes_reserve(record, room)) {
		record->failed = true;
		return;
	}
	packed = ZSTD_compress2(packer->contexts[packing], record->data + record->size, room, data,
				size);
	if (ZSTD_isError(packed))
		record->failed = true;
	else
		record->size += packed;
}

void packer_end(struct packer *packer, struct record_summary *summary)
{
	struct record_header header;

	if (packer->record.failed)
		return;
	summary->payload_bytes = (uint32_t)(packer->record.size - sizeof(header));
	header = record_header_of(*summary);
	memcpy(packer->record.data, &header, sizeof(header));
}

void packer_free(struct packer *packer)
{
	for (size_t i = 0; i < PACKINGS; i++)
		ZSTD_freeCCtx(packer->contexts[i]);
	bytes_free(&packer->record);
}
