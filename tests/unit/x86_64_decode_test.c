/* The sweep's decoder, against capstone over real libraries and by hand where capstone is too old.
 */
#include <capstone/capstone.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/workshop.h"
#include "user/plan/body.h"

static void assert_same_target(csh capstone, const cs_insn *theirs, const struct instruction *ours)
{
	const cs_x86 *details = &theirs->detail->x86;
	bool relative = cs_insn_group(capstone, theirs, X86_GRP_BRANCH_RELATIVE);
	bool addresses_memory = false;

	assert_int_equal(ours->operand == OPERAND_CODE, relative);
	assert_int_equal(ours->flow == FLOW_CALL, cs_insn_group(capstone, theirs, X86_GRP_CALL));
	if (relative)
		assert_int_equal(ours->target, details->operands[0].imm);
	for (int i = 0; i < details->op_count; i++) {
		const cs_x86_op *operand = &details->operands[i];

		if (operand->type != X86_OP_MEM || operand->mem.base != X86_REG_RIP)
			continue;
		addresses_memory = true;
		assert_int_equal(ours->target, instruction_end(ours) + operand->mem.disp);
	}
	assert_int_equal(ours->operand == OPERAND_MEMORY || ours->operand == OPERAND_ADDRESS,
			 addresses_memory);
}

/* Returns how many instructions both know. */
static size_t compare_library(csh capstone, struct module *module)
{
	cs_insn *theirs = cs_malloc(capstone);
	struct body body = { 0 };
	part_list parts = { 0 };
	size_t compared = 0;

	parts_list_all(module, &parts);
	array_for_each(part, &parts) {
		if (!part->unwind)
			continue;
		body_read(&body, module_image(module), part);
		if (body.undecodable_bytes && !body.unwind.is_signal_frame)
			fail_msg("%s: cannot decode the part at %#x", module_path(module),
				 part->start);
		array_for_each(ours, &body.instructions) {
			uint64_t address = ours->is.address;
			size_t size;
			const uint8_t *bytes = image_bytes(module_image(module), address, &size);

			if (!cs_disasm_iter(capstone, &bytes, &size, &address, theirs))
				continue;
			/* Capstone joins fwait to the next instruction. */
			if (theirs->size != ours->is.size && ours->is.bytes[0] != 0x9b)
				fail_msg("%s at %#lx: %s has %d bytes, not %d", module_path(module),
					 ours->is.address, theirs->mnemonic, theirs->size,
					 ours->is.size);
			if (theirs->size == ours->is.size)
				assert_same_target(capstone, theirs, &ours->is);
			compared++;
		}
	}
	cs_free(theirs, 1);
	body_free(&body);
	array_free(&parts);
	return compared;
}

static void test_agrees_with_capstone_on_the_c_library(void **state)
{
	struct module_cache *cache = module_cache_create(NULL);
	const char *libc = workshop_library_of("fputs_unlocked");
	char *libm = must_format("%.*slibm.so.6", (int)(basename(libc) - libc), libc);
	csh capstone;

	(void)state;
	assert_int_equal(cs_open(CS_ARCH_X86, CS_MODE_64, &capstone), CS_ERR_OK);
	cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
	assert_true(compare_library(capstone, workshop_open(cache, libc)) > 100000);
	assert_true(compare_library(capstone, workshop_open(cache, libm)) > 50000);
	cs_close(&capstone);
	module_cache_destroy(cache);
	free(libm);
}

static void test_rare_encodings(void **state)
{
#define CODE(bytes) bytes, sizeof(bytes) - 1
	static const struct {
		const char *bytes;
		size_t size;
		uint64_t target; /* from address 0 */
	} rows[] = {
		{ CODE("\x62\xf3\x7d\x48\x25\x05\x10\0\0\0\xff"), 0x1b }, /* vpternlogd */
		{ CODE("\x62\xf5\x7c\x48\x58\xc1"), 0 }, /* vaddph */
		{ CODE("\xc4\xe2\x7d\x5a\x47\x30"), 0 }, /* vbroadcasti128 */
		{ CODE("\xc5\xf9\x70\xc0\x1b"), 0 }, /* vpshufd */
		{ CODE("\xc5\xf8\x77"), 0 }, /* vzeroupper */
		{ CODE("\x8f\xe8\x78\xc2\xc1\x07"), 0 }, /* vprotd */
		{ CODE("\xf3\x48\x0f\x1e\xc8"), 0 }, /* rdsspq */
		{ CODE("\x66\xc7\x05\x10\0\0\0\x34\x12"), 0x19 }, /* movw */
		{ CODE("\xf7\x1d\x10\0\0\0"), 0x16 }, /* negl */
		{ CODE("\x48\xa1\1\2\3\4\5\6\7\0"), 0 }, /* movabs */
		{ CODE("\x66\x66\x48\xe8\x10\0\0\0"), 0x18 }, /* call __tls_get_addr */
		{ CODE("\xc7\xf8\x10\0\0\0"), 0x16 }, /* xbegin */
		{ CODE("\xc8\x10\0\0"), 0 }, /* enter */
	};
	struct instruction instruction;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		const uint8_t *bytes = (const uint8_t *)rows[i].bytes;

		assert_true(arch_decode(bytes, rows[i].size, 0, &instruction));
		assert_int_equal(instruction.size, rows[i].size);
		assert_int_equal(instruction.target, rows[i].target);
		assert_false(arch_decode(bytes, rows[i].size - 1, 0, &instruction));
	}
	assert_false(arch_decode((const uint8_t *)"\x06", 1, 0, &instruction));
}

static bool is_that_slot(const void *wanted, uint64_t slot)
{
	return slot == *(const uint64_t *)wanted;
}

/* The code is searched in pieces, and an instruction belongs to the one that it begins in. */
static void test_a_way_round_the_plt_is_found_wherever_it_lies(void **state)
{
	enum {
		SPAN = 40,
		WAY_BYTES = 6,
		ADDRESS = 0x1000
	};
	static const char ways[][WAY_BYTES + 1] = { "\xff\x15\0\1\0\0", "\xff\x25\0\1\0\0",
						    "\xf3\x90\x0f\xae\xe8\xeb" };
	uint8_t code[SPAN + 2 * WAY_BYTES];

	(void)state;
	for (size_t way = 0; way < COUNT_OF(ways); way++) {
		for (size_t at = 0; at + WAY_BYTES <= sizeof(code); at++) {
			const uint64_t slot = ADDRESS + at + WAY_BYTES + 0x100, other = 0;

			memset(code, ways[way][way < 2 ? 1 : 3], sizeof(code));
			memcpy(code + at, ways[way], WAY_BYTES);
			assert_int_equal(arch_may_bypass_plt(code, at + WAY_BYTES, SPAN, ADDRESS,
							     is_that_slot, &slot),
					 at < SPAN);
			assert_int_equal(arch_may_bypass_plt(code, sizeof(code), SPAN, ADDRESS,
							     is_that_slot, &other),
					 at < SPAN && way == 2);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_agrees_with_capstone_on_the_c_library),
		cmocka_unit_test(test_rare_encodings),
		cmocka_unit_test(test_a_way_round_the_plt_is_found_wherever_it_lies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
