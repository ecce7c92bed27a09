/* What the planner chooses to trace, in programs that are built for the purpose and never run. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "format/plan.h"
#include "tests/unit/workshop.h"
#include "user/base/sorted.h"
#include "user/plan/code.h"
#include "user/plan/planner.h"
#include "user/symbols/image.h"

#define DAMAGED_COPIES 1500

/* e_shoff, then e_shnum and e_shstrndx. */
#define DROP_SECTION_HEADERS                                                       \
	"dd if=/dev/zero of=app bs=1 seek=40 count=8 conv=notrunc status=none && " \
	"dd if=/dev/zero of=app bs=1 seek=60 count=4 conv=notrunc status=none"

static const char program[] =
	"#include <stdio.h>\n"
	"#define KEPT __attribute__((noipa))\n"
	"void *lib_caller(void);\n"
	"int lib_plain(int x);\n"
	"KEPT __attribute__((cold)) void rare(int x) { puts(\"\"); }\n"
	"KEPT int small(int x) { return x * 1000003; }\n"
	"KEPT int split(int x) { if (x == 7) { rare(x); x += small(x); } return small(x) + x; }\n"
	"int main(int count, char **words) { return split(lib_plain(count)) + !lib_caller(); }\n";

static const char library[] = "#include <stdlib.h>\n"
			      "void *lib_caller(void) { return __builtin_return_address(0); }\n"
			      "int lib_plain(int x) { return x + rand(); }\n";

struct session {
	struct module_cache *cache;
	struct planner *planner;
	struct module *loaded[3];
	struct plan plans[3];
	struct patch_rule rules[2];
	int skips;
};

static void build(const char *flags, const char *library_flags)
{
	workshop_write("app.c", program);
	workshop_write("lib.c", library);
	workshop_run("gcc -O2 -shared -fPIC %s lib.c -o libmine.so && gcc -O2 %s app.c "
		     "./libmine.so -o app",
		     library_flags, flags);
}

static void count_skip(void *context, const struct module *module, const char *name,
		       const char *reason)
{
	(void)module, (void)name, (void)reason;
	((struct session *)context)->skips++;
}

static void assert_well_formed(struct plan plan)
{
	const struct plan_header *header = plan.bytes;
	const struct plan_patch *patches;

	if (!header) {
		assert_int_equal(plan.size, 0);
		return;
	}
	if (!plan.size)
		return;
	patches = (const void *)(header + 1);
	assert_int_equal(plan.size, sizeof(*header) + header->patch_count * sizeof(*patches) +
					    header->link_count * sizeof(uint32_t) +
					    header->code_bytes);
	for (size_t i = 0; i < header->patch_count; i++) {
		assert_in_range(patches[i].size, 1, PLAN_PATCH_BYTES);
		assert_in_range(patches[i].address,
				i ? patches[i - 1].address + patches[i - 1].size :
				    header->module_start,
				header->module_end - patches[i].size);
	}
}

/* A rule is a pattern behind P or U. */
static void plan(struct session *session, struct plan_options options, const char *first_rule,
		 const char *second_rule)
{
	const char *paths[] = { "app", "libmine.so", workshop_library_of("fputs_unlocked") };
	const char *rules[] = { first_rule, second_rule };

	*session = (struct session){ .cache = module_cache_create(NULL) };
	options.rules = session->rules;
	for (size_t i = 0; i < COUNT_OF(rules) && rules[i]; i++)
		session->rules[options.rule_count++] =
			(struct patch_rule){ pattern_create("-P", rules[i] + 1, PATTERN_REGEX),
					     .unpatch = *rules[i] == 'U' };
	session->planner = planner_create(&options, count_skip, session);
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		session->loaded[i] = workshop_open(session->cache, paths[i]);
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		session->plans[i] =
			planner_plan(session->planner, session->loaded, COUNT_OF(paths), i);
		assert_well_formed(session->plans[i]);
	}
}

static void end(struct session *session)
{
	planner_destroy(session->planner);
	module_cache_destroy(session->cache);
	for (size_t i = 0; i < COUNT_OF(session->rules) && session->rules[i].pattern; i++)
		pattern_destroy(session->rules[i].pattern);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorted. "?" has no name, and "@" is a library call. */
static void assert_sites(struct plan_options options, const char *first_rule,
			 const char *second_rule, const char *expected)
{
	ARRAY(char *) texts = { 0 };
	struct session session;
	struct site site;
	char all[1024] = "";

	plan(&session, options, first_rule, second_rule);
	for (uint32_t id = 1; planner_site(session.planner, id, &site); id++)
		if (strcmp(site.function.name, "__cxa_atexit") != 0 &&
		    strcmp(site.function.name, "__stack_chk_fail") != 0)
			array_push(
				&texts,
				must_format("%s%s",
					    site.function.flags & FUNCTION_LIBRARY_CALL ? "@" : "",
					    site.function.flags & FUNCTION_UNNAMED ?
						    "?" :
						    site.function.name));
	array_sort(&texts, compare_texts);
	array_for_each(text, &texts) {
		snprintf(all + strlen(all), sizeof(all) - strlen(all), "%s%s", *all ? " " : "",
			 *text);
		free(*text);
	}
	array_free(&texts);
	assert_string_equal(all, expected);
	assert_int_equal(session.skips, 0);
	end(&session);
}

#define DEFAULTS ((struct plan_options){ 0 })
#define OWN_CODE ((struct plan_options){ .no_libcall = true })
#define CALLS "@lib_caller @lib_plain @puts"

static void test_every_layout_gives_the_same_sites(void **state)
{
	static const char *const flags[] = {
		"",
		"-pg",
		"-pg -mfentry -fno-plt",
		"-fno-pie -no-pie -pg -mrecord-mcount",
		"-fpatchable-function-entry=3,1",
		"-fno-plt",
		"-fcf-protection -Wl,-z,ibtplt",
		"-fuse-ld=lld",
		"-fuse-ld=mold",
		"-fno-asynchronous-unwind-tables",
		"-Wl,-z,noseparate-code,-z,pack-relative-relocs",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		build(flags[i], "");
		assert_sites(DEFAULTS, NULL, NULL, CALLS " main rare small split");
	}
}

static void test_options_choose_the_functions(void **state)
{
	(void)state;
	build("", "");
	assert_sites((struct plan_options){ .force = true }, NULL, NULL, CALLS);
	assert_sites(OWN_CODE, "P^s", NULL, "small split");
	assert_sites(OWN_CODE, "U^s", NULL, "main rare");
	assert_sites(OWN_CODE, "P.", "Usmall", "main rare split");
	assert_sites(OWN_CODE, "Usmall", "P.", "main rare small split");
	assert_sites((struct plan_options){ .no_libcall = true, .min_size = 20 }, NULL, NULL,
		     "main split");
	assert_sites((struct plan_options){ .entries_only = true }, "Pmain", NULL,
		     "@lib_caller @lib_plain @puts main");
}

static void test_a_traced_function_is_not_a_library_call_too(void **state)
{
	(void)state;
	build("", "");
	assert_sites(DEFAULTS, "P.@libmine", NULL, "@puts lib_caller lib_plain");
	build("", "-pg");
	assert_sites((struct plan_options){ .force = true }, "Ulib_plain@libmine", NULL,
		     "@lib_plain @puts lib_caller");
	build("", "-finstrument-functions");
	assert_sites((struct plan_options){ .force = true }, NULL, NULL, "@puts");
}

static void test_a_stripped_program_has_no_cold_part_for_a_function(void **state)
{
	(void)state;
	build("", "");
	workshop_address("app", "split.cold");
	workshop_run("strip app");
	assert_sites(DEFAULTS, NULL, NULL, "? ? ? " CALLS " main");
	workshop_run(DROP_SECTION_HEADERS);
	assert_sites(DEFAULTS, NULL, NULL, "? ? ? " CALLS " main");
}

/* A pattern has all of the code read, even if it names nothing there. */
static void assert_plt_suffices(bool suffices)
{
	const struct plan_options library_calls = { .force = true };
	struct session quick, whole;
	import_list imports = { 0 };
	struct code *code;

	plan(&quick, library_calls, NULL, NULL);
	plan(&whole, library_calls, "Pnothing", NULL);
	assert_true(whole.plans[0].size > 0);
	assert_int_equal(quick.plans[0].size, whole.plans[0].size);
	assert_memory_equal(quick.plans[0].bytes, whole.plans[0].bytes, whole.plans[0].size);
	imports_read(module_dynamic(quick.loaded[0]), &imports);
	code = code_survey_plt(quick.loaded[0], &imports);
	assert_int_equal(code != NULL, suffices);
	code_destroy(code);
	array_free(&imports);
	end(&quick);
	end(&whole);
}

static void test_library_calls_alone_get_the_plan_of_a_whole_sweep(void **state)
{
	static const struct {
		const char *flags;
		bool plt_suffices;
	} rows[] = {
		{ "", true },
		{ "-fno-pie -no-pie", true },
		{ "-fcf-protection -Wl,-z,ibtplt", true },
		{ "-fuse-ld=lld", true },
		{ "-fuse-ld=lld -Wl,-z,retpolineplt", true },
		{ "-fuse-ld=mold", true },
		{ "-fno-plt", false },
		{ "-fno-plt -mindirect-branch=thunk", false },
		{ "-fno-plt -mindirect-branch=thunk-inline", false },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		build(rows[i].flags, "-D'__builtin_return_address(level)=0'");
		assert_plt_suffices(rows[i].plt_suffices);
	}
	/* A function that reads its return address has hooks in its callers. */
	build("", "");
	assert_plt_suffices(true);
	workshop_run(DROP_SECTION_HEADERS);
	assert_plt_suffices(false);
}

static void test_functions_that_report_themselves_get_ids_on_demand(void **state)
{
	struct session session;
	struct site site;
	uint32_t id;

	(void)state;
	build("-finstrument-functions", "");
	assert_sites(OWN_CODE, "P.", NULL, "");
	plan(&session, OWN_CODE, "Usplit", NULL);
	id = planner_site_at(session.planner, session.loaded[0], workshop_address("app", "small"));
	assert_true(planner_site(session.planner, id, &site));
	assert_string_equal(site.function.name, "small");
	assert_int_equal(planner_site_at(session.planner, session.loaded[0], site.function.address),
			 id);
	assert_int_equal(planner_site_at(session.planner, session.loaded[0],
					 workshop_address("app", "split")),
			 0);
	assert_false(planner_site(session.planner, id + 1, &site));
	end(&session);
}

static void test_a_plan_is_made_again_only_if_imports_bind_elsewhere(void **state)
{
	struct session session;
	struct plan again;

	(void)state;
	build("", "");
	plan(&session, DEFAULTS, NULL, NULL);
	assert_int_equal(session.plans[1].size, 0);
	assert_ptr_equal(planner_plan(session.planner, session.loaded, 3, 0).bytes,
			 session.plans[0].bytes);
	workshop_run("cp libmine.so libother.so");
	session.loaded[1] = workshop_open(session.cache, "libother.so");
	again = planner_plan(session.planner, session.loaded, 3, 0);
	assert_int_equal(again.size, session.plans[0].size);
	assert_memory_not_equal(again.bytes, session.plans[0].bytes, again.size);
	end(&session);
}

static void test_text_relocations_are_left_alone(void **state)
{
	struct session session;
	const struct plan_header *header;
	uint64_t relocated;

	(void)state;
	build("", "");
	workshop_write("lib.s",
		       ".globl lib_plain\n.type lib_plain, @function\n"
		       "lib_plain: movabs $lib_plain, %rax\n ret\n.size lib_plain, . - lib_plain\n"
		       ".globl lib_caller\n.type lib_caller, @function\n"
		       "lib_caller: mov $1, %eax\n ret\n.size lib_caller, . - lib_caller\n");
	workshop_run("gcc -shared -Wl,-z,notext,-z,noexecstack lib.s -o libmine.so");
	relocated = workshop_address("libmine.so", "lib_plain");
	plan(&session, OWN_CODE, "P.@libmine", NULL);
	header = session.plans[1].bytes;
	assert_int_equal(session.skips, 1);
	assert_int_equal(header->patch_count, 1);
	assert_true(((const struct plan_patch *)(header + 1))->address > relocated + 10);
	end(&session);
}

static void plan_damaged_copies(const char *flags, struct plan_options options)
{
	static uint8_t intact[1 << 16], damaged[sizeof(intact)];
	unsigned int seed = 1;
	int planned = 0;
	ssize_t size;
	int fd;

	build(flags, "");
	fd = open("app", O_RDWR);
	size = read(fd, intact, sizeof(intact));
	for (int i = 0; i < DAMAGED_COPIES; i++) {
		struct module_cache *cache = module_cache_create(NULL);
		struct planner *planner = planner_create(&options, NULL, NULL);
		ssize_t kept = i % 8 ? size : rand_r(&seed) % size;
		struct module *module;

		memcpy(damaged, intact, size);
		for (int hits = 1 + rand_r(&seed) % 60; hits; hits--)
			damaged[rand_r(&seed) % size] = rand_r(&seed) % 3 ? rand_r(&seed) : 0xff;
		assert_int_equal(pwrite(fd, damaged, kept, 0), kept);
		assert_int_equal(ftruncate(fd, kept), 0);
		module = module_cache_open(cache, open("app", O_RDONLY));
		if (module) {
			struct plan result = planner_plan(planner, &module, 1, 0);

			assert_well_formed(result);
			planned += result.size > 0;
			module_obstacle(module);
		}
		planner_destroy(planner);
		module_cache_destroy(cache);
	}
	close(fd);
	assert_true(planned > DAMAGED_COPIES / 4);
}

static void test_damaged_files_give_well_formed_plans(void **state)
{
	(void)state;
	plan_damaged_copies("-pg -fexceptions -Wl,-z,noseparate-code,-z,norelro", DEFAULTS);
	plan_damaged_copies("-Wl,-z,noseparate-code,-z,norelro",
			    (struct plan_options){ .force = true });
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, workshop_enter, workshop_leave)
	const struct CMUnitTest tests[] = {
		TEST(test_every_layout_gives_the_same_sites),
		TEST(test_options_choose_the_functions),
		TEST(test_a_traced_function_is_not_a_library_call_too),
		TEST(test_a_stripped_program_has_no_cold_part_for_a_function),
		TEST(test_library_calls_alone_get_the_plan_of_a_whole_sweep),
		TEST(test_functions_that_report_themselves_get_ids_on_demand),
		TEST(test_a_plan_is_made_again_only_if_imports_bind_elsewhere),
		TEST(test_text_relocations_are_left_alone),
		TEST(test_damaged_files_give_well_formed_plans),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
