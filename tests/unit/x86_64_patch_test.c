/* Patches awkward functions in a library, with hooks that only count, and runs them. */
#include <dlfcn.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "format/plan.h"
#include "tests/unit/workshop.h"
#include "user/base/memory.h"
#include "user/plan/planner.h"

#define MOST_SITES 16
#define PAGE 4096
#define WALL ".fill 140, 1, 0xf8\n ret\n" /* clc: code, so no padding is in reach */

/* What each test's assembly begins with. Every library has a function f, which takes a number. */
static const char preamble[] = ".macro FUNCTION name\n .globl \\name\n .protected \\name\n"
			       ".type \\name, @function\n \\name: .cfi_startproc\n .endm\n"
			       ".macro END name\n .cfi_endproc\n .size \\name, . - \\name\n .endm\n"
			       ".macro PUSH_RBX\n push %rbx\n .cfi_adjust_cfa_offset 8\n .endm\n"
			       ".macro POP_RBX\n pop %rbx\n .cfi_adjust_cfa_offset -8\n .endm\n"
			       ".section .note.GNU-stack, \"\"\n .text\n" WALL;

/* By the hook's argument: exits and unwraps count under 0. */
uint64_t hook_counts[MOST_SITES];
void counting_hook(void);

__asm__(".pushsection .text\n"
	"counting_hook: push %rax\n push %rcx\n pushf\n"
	"mov 32(%rsp), %eax\n lea hook_counts(%rip), %rcx\n incq (%rcx, %rax, 8)\n"
	"popf\n pop %rcx\n"
	"mov 8(%rsp), %rax\n lea 4(%rax), %rax\n mov %rax, -16(%rsp)\n"
	"pop %rax\n ret $8\n"
	".popsection");

static void add_distance(uint8_t *at, int64_t amount)
{
	int32_t distance;

	memcpy(&distance, at, sizeof(distance));
	assert_true(distance + amount == (int32_t)(distance + amount));
	distance = (int32_t)(distance + amount);
	memcpy(at, &distance, sizeof(distance));
}

/* As format/plan.h says. The library has room for the code. */
static void apply(struct plan plan, uint8_t *base, uint8_t *code)
{
	const struct plan_header *header = plan.bytes;
	const struct plan_patch *patches = (const void *)(header + 1);
	const uint32_t *links = (const void *)(patches + header->patch_count);

	assert_int_equal(mprotect(base, header->module_end, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
	assert_in_range(header->code_bytes, 1, PAGE);
	memcpy(code, links + header->link_count, header->code_bytes);
	for (int hook = 0; hook < PLAN_HOOKS; hook++)
		((void (**)(void))code)[hook] = counting_hook;
	for (size_t i = 0; i < header->link_count; i++)
		add_distance(code + links[i], base - code);
	for (const struct plan_patch *patch = patches; patch < patches + header->patch_count;
	     patch++) {
		assert_memory_equal(base + patch->address, patch->expected, patch->size);
		memcpy(base + patch->address, patch->bytes, patch->size);
		if (patch->link != PLAN_NO_LINK)
			add_distance(base + patch->address + patch->link, code - base);
	}
}

struct expected {
	const char *name; /* whose calls are counted; f if NULL */
	uint64_t calls, exits; /* in all, for f(0) to f(9) */
	const char *skip; /* part of the only reason given */
};

static void note_skip(void *context, const struct module *module, const char *name,
		      const char *reason)
{
	(void)module, (void)name;
	assert_null(*(const char **)context);
	*(const char **)context = reason;
}

/* Checks that f gives the same results once it is patched, and what the hooks counted. */
static void check(const char *assembly, struct expected expected)
{
	char *source =
		must_format("%s%s\n" WALL ".globl room\n .bss\n .balign 16\n room: .zero %d\n",
			    preamble, assembly, PAGE);
	struct module_cache *cache = module_cache_create(NULL);
	const char *skip = NULL;
	struct planner *planner = planner_create(&(struct plan_options){ 0 }, note_skip, &skip);
	struct module *module;
	struct link_map *library;
	long (*function)(long);
	long results[10];
	struct site site;
	uint64_t calls = 0;

	workshop_write("lib.s", source);
	workshop_run("gcc -shared -nostartfiles -Wl,-z,noseparate-code lib.s -o lib.so");
	library = dlopen("./lib.so", RTLD_NOW);
	function = dlsym(library, "f");
	for (long i = 0; i < 10; i++)
		results[i] = function(i);

	module = workshop_open(cache, "lib.so");
	memset(hook_counts, 0, sizeof(hook_counts));
	apply(planner_plan(planner, &module, 1, 0), (uint8_t *)library->l_addr,
	      dlsym(library, "room"));
	for (long i = 0; i < 10; i++)
		assert_int_equal(function(i), results[i]);
	for (uint32_t id = 1; planner_site(planner, id, &site); id++)
		if (!strcmp(site.function.name, expected.name ?: "f"))
			calls = hook_counts[id];
	assert_int_equal(calls, expected.calls);
	assert_int_equal(hook_counts[0], expected.exits);
	if (!skip != !expected.skip || (skip && !strstr(skip, expected.skip)))
		fail_msg("skipped: %s", skip ?: "nothing");

	dlclose(library);
	planner_destroy(planner);
	module_cache_destroy(cache);
	free(source);
}

#define TEN_CALLS ((struct expected){ .calls = 10 })
#define STRAIGHT "add $1000, %rax\n add $2000, %rax\n add $3000, %rax\n add $4000, %rax\n"

static void test_operands_keep_their_targets(void **state)
{
	(void)state;
	check("FUNCTION f\n imul $77777, value(%rip), %rax\n add %rdi, %rax\n ret\n END f\n"
	      ".data\n value: .quad 5\n .text",
	      TEN_CALLS);
	check("FUNCTION f\n endbr64\n test %edi, %edi\n jz 1f\n mov $1, %eax\n ret\n 1: mov $2, "
	      "%eax\n ret\n END f",
	      TEN_CALLS);
}

static void test_counting_branches_move(void **state)
{
	(void)state;
	check("FUNCTION f\n mov %edi, %ecx\n jrcxz 1f\n inc %ecx\n mov %ecx, %eax\n ret\n 1: mov "
	      "$77, %eax\n ret\n END f",
	      TEN_CALLS);
}

static void test_a_moved_call_leaves_the_original_return_address(void **state)
{
#define CALLEE "FUNCTION g\n mov (%rsp), %rax\n add %rdi, %rax\n ret\n END g\n"
	(void)state;
	check(CALLEE WALL "FUNCTION f\n call g\n ret\n END f",
	      (struct expected){ .calls = 10, .exits = 10 });
	check(CALLEE WALL
	      "FUNCTION f\n call *slot(%rip)\n ret\n END f\n .data\n slot: .quad g\n .text",
	      (struct expected){ .calls = 10, .exits = 10 });
}

static void test_loops_into_the_first_bytes_are_not_calls(void **state)
{
	(void)state;
	check("FUNCTION f\n 1: dec %rdi\n jg 1b\n mov %rdi, %rax\n ret\n END f", TEN_CALLS);
	check("FUNCTION f\n xor %eax, %eax\n 1: inc %eax\n shr %edi\n jnz 1b\n ret\n END f",
	      TEN_CALLS);
	check("FUNCTION f\n endbr64\n mov %rdi, %rax\n" STRAIGHT STRAIGHT
	      "dec %rdi\n jg f\n ret\n END f",
	      TEN_CALLS);
	check("FUNCTION f\n 1: mov %rdi, %rax\n .fill 200, 1, 0xf8\n dec %rdi\n jg 1b\n ret\n END "
	      "f",
	      TEN_CALLS);
}

static void test_a_tail_call_to_itself_is_a_call(void **state)
{
	(void)state;
	check("FUNCTION f\n PUSH_RBX\n mov %rdi, %rax\n POP_RBX\n btr $0, %edi\n jc f\n ret\n END "
	      "f",
	      (struct expected){ .calls = 15 });
}

static void test_a_loop_through_a_cold_part_is_not_a_call(void **state)
{
	(void)state;
	check("FUNCTION f\n 1: mov %rdi, %rax\n dec %rdi\n jg f.cold\n ret\n END f\n" WALL
	      ".type f.cold, @function\n f.cold: .cfi_startproc\n dec %rdi\n jmp 1b\n END f.cold",
	      TEN_CALLS);
}

static void test_a_cold_part_without_a_name_keeps_its_red_zone(void **state)
{
	(void)state;
	check("FUNCTION f\n mov %rdi, -8(%rsp)\n test $1, %dil\n jnz 1f\n xor %eax, %eax\n ret\n "
	      "END f\n" WALL "1: .cfi_startproc\n mov -8(%rsp), %rax\n ret\n .cfi_endproc",
	      TEN_CALLS);
}

static void test_room_is_found_for_short_functions(void **state)
{
#define SHORT "FUNCTION f\n mov %edi, %eax\n ret\n END f\n"
#define LONG "FUNCTION g\n" STRAIGHT "ret\n END g\n"
	(void)state;
	check(SHORT ".nops 4\n" LONG, TEN_CALLS);
	check(LONG ".nops 8\n" SHORT, TEN_CALLS);
	check(SHORT LONG, TEN_CALLS);
	check(SHORT WALL LONG, (struct expected){ .skip = "too short" });
}

static void test_padding_that_runs_is_not_used(void **state)
{
	(void)state;
	check("FUNCTION f\n lea 1000(%rdi), %edi\n END f\n .nops 12\n FUNCTION g\n mov %edi, "
	      "%eax\n ret\n END g",
	      (struct expected){ .calls = 10, .skip = "too short" });
}

static void test_other_ways_into_the_first_bytes_survive(void **state)
{
#define ENTERED "FUNCTION g\n add %edi, %edi\n 1: mov %rdi, %rax\n" STRAIGHT "ret\n END g\n"
	(void)state;
	check(ENTERED "FUNCTION f\n test $1, %dil\n jz g\n jmp 1b\n END f",
	      (struct expected){ "g", .calls = 5 });
	check(ENTERED "FUNCTION f\n test $1, %dil\n jz g\n jmp *slot(%rip)\n END f\n .data\n slot: "
		      ".quad 1b\n .text",
	      (struct expected){ "g", .calls = 5 });
	check("FUNCTION f\n xor %eax, %eax\n 1: inc %eax\n shr %edi\n setz %cl\n movzbl %cl, %ecx\n"
	      "lea 3f(%rip), %rdx\n movslq (%rdx, %rcx, 4), %rcx\n add %rdx, %rcx\n jmp *%rcx\n 2: "
	      "ret\n END f\n"
	      ".section .rodata\n 3: .long 1b - 3b, 2b - 3b\n .text",
	      TEN_CALLS);
}

static void test_code_that_is_entered_with_a_frame_is_skipped(void **state)
{
	(void)state;
	check("FUNCTION g\n mov (%rsp), %rax\n add $8, %rsp\n ret\n END g\n"
	      "FUNCTION f\n add $1000, %rdi\n push %rdi\n jmp g\n END f",
	      (struct expected){ .calls = 10, .skip = "no return address" });
}

static void test_a_reader_has_a_hook_on_each_way_out(void **state)
{
	(void)state;
	check("FUNCTION g\n mov $77777, %eax\n ret\n END g\n" WALL
	      "FUNCTION f\n mov (%rsp), %rcx\n mov %rdi, %rax\n cmp $2, %edi\n jb g\n cmp $4, "
	      "%edi\n jb 1f\n"
	      "cmp $6, %edi\n jb 2f\n PUSH_RBX\n call g\n POP_RBX\n 1: ret\n"
	      "2: lea g(%rip), %rax\n jmp *%rax\n END f",
	      (struct expected){ .calls = 10, .exits = 10 });
}

static void test_imports_called_through_a_register(void **state)
{
#define LOADED                                                                  \
	"FUNCTION f\n PUSH_RBX\n call *getpid@GOTPCREL(%rip)\n mov $-5, %rdi\n" \
	"mov labs@GOTPCREL(%rip), %rbx\n call *%rbx\n mov %rax, %rdi\n "        \
	"call *%rbx\n"
	(void)state;
	check(LOADED "POP_RBX\n ret\n END f", (struct expected){ "labs", .calls = 20 });
	check(LOADED "mov %rbx, %rax\n POP_RBX\n ret\n END f",
	      (struct expected){ "labs", .skip = "looks at" });
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, workshop_enter, workshop_leave)
	const struct CMUnitTest tests[] = {
		TEST(test_operands_keep_their_targets),
		TEST(test_counting_branches_move),
		TEST(test_a_moved_call_leaves_the_original_return_address),
		TEST(test_loops_into_the_first_bytes_are_not_calls),
		TEST(test_a_tail_call_to_itself_is_a_call),
		TEST(test_a_loop_through_a_cold_part_is_not_a_call),
		TEST(test_a_cold_part_without_a_name_keeps_its_red_zone),
		TEST(test_room_is_found_for_short_functions),
		TEST(test_padding_that_runs_is_not_used),
		TEST(test_other_ways_into_the_first_bytes_survive),
		TEST(test_code_that_is_entered_with_a_frame_is_skipped),
		TEST(test_a_reader_has_a_hook_on_each_way_out),
		TEST(test_imports_called_through_a_register),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
