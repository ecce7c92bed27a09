/* libFuzzer's entry points, and what keeps weft inside the process. rules.mk lists the wraps. */
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "cmd/options.h"
#include "user/base/message.h"

#define TARGET_OPTION "--target="
#define SEEDS_OPTION "--make-seeds"

static const struct fuzz_target *const targets[] = {
	&fuzz_trace,	  &fuzz_folder, &fuzz_options, &fuzz_fcf,     &fuzz_specs,
	&fuzz_prototypes, &fuzz_intake, &fuzz_ring,    &fuzz_control,
};

static const struct fuzz_target *target;
static __thread jmp_buf *refusal;
static char file_path[32];
static bool files_are_confined, looks_for_leaks, has_refused;

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true that %s\n", file, line, condition);
	abort();
}

void fuzz_write_seed(struct bytes *seed)
{
	static unsigned count;
	char *name = must_format("made-%u", count++);
	FILE *file = fopen(name, "we");

	FUZZ_REQUIRE(file && fwrite(seed->data, seed->size, 1, file) && !fclose(file));
	bytes_free(seed);
	free(name);
}

void fuzz_take(struct scanner *input, void *place, size_t size)
{
	struct scanner part = scan_part(input, MIN(size, input->left));

	memset(place, 0, size);
	if (part.left)
		memcpy(place, part.at, part.left);
}

uint8_t fuzz_take_byte(struct scanner *input)
{
	uint8_t byte;

	fuzz_take(input, &byte, sizeof(byte));
	return byte;
}

struct scanner fuzz_take_piece(struct scanner *input)
{
	uint16_t size;

	fuzz_take(input, &size, sizeof(size));
	return scan_part(input, MIN(size, input->left));
}

void fuzz_put_piece(struct bytes *seed, const void *data, size_t size)
{
	FUZZ_REQUIRE(size <= UINT16_MAX);
	bytes_put(seed, &(uint16_t){ size }, sizeof(uint16_t));
	bytes_put(seed, data, size);
}

char *fuzz_text(struct scanner input)
{
	char *text = must_calloc(input.left + 1, 1);

	fuzz_take(&input, text, input.left);
	return text;
}

const char *fuzz_file(const void *data, size_t size)
{
	static int fd;

	if (!fd)
		fd = memfd_create("input", MFD_CLOEXEC);
	FUZZ_REQUIRE(!ftruncate(fd, 0) && (!size || pwrite(fd, data, size, 0) == (ssize_t)size));
	snprintf(file_path, sizeof(file_path), "/proc/self/fd/%d", fd);
	return file_path;
}

void fuzz_confine_files(void)
{
	files_are_confined = true;
}

/* NOLINTBEGIN(*reserved-identifier, cert-dcl*): the linker chooses these names */
FILE *__real_fopen(const char *path, const char *mode);
void __real_exit(int status) __attribute__((noreturn));

/* A refusal does not close its file. */
static ARRAY(FILE *) open_files;
int __real_fclose(FILE *file);

FILE *__wrap_fopen(const char *path, const char *mode)
{
	FILE *file;

	if (!files_are_confined || !refusal)
		return __real_fopen(path, mode);
	file = __real_fopen(*mode == 'r' ? file_path : "/dev/null", mode);
	if (file)
		array_push(&open_files, file);
	return file;
}

int __wrap_fclose(FILE *file)
{
	array_for_each(open, &open_files)
		if (*open == file)
			*open = NULL;
	return __real_fclose(file);
}

void __wrap_exit(int status)
{
	if (refusal)
		longjmp(*refusal, 1);
	__real_exit(status);
}

void __wrap_message_log_to(const char *path __attribute__((unused)))
{
}
/* NOLINTEND(*reserved-identifier, cert-dcl*) */

bool fuzz_attempt(void (*work)(void *context), void *context)
{
	volatile bool finished = false;
	jmp_buf landing;

	refusal = &landing;
	if (!setjmp(landing)) {
		work(context);
		finished = true;
	}
	refusal = NULL;
	has_refused |= !finished;
	array_for_each(file, &open_files)
		if (*file)
			__real_fclose(*file);
	open_files.count = 0;
	return finished;
}

struct parse {
	struct options *options;
	char **argv;
};

static void parse(void *context)
{
	struct parse *job = context;

	options_parse(job->options, countargv(job->argv), job->argv);
	/* It is the command's to run and free. */
	__lsan_ignore_object(job->options->view.script);
}

bool fuzz_parse(struct options *options, char **argv)
{
	if (fuzz_attempt(parse, &(struct parse){ options, argv }))
		return true;
	options_free(options);
	return false;
}

/* A small input must never take all memory. */
static void take_message(const char *text, bool fatal)
{
	FUZZ_REQUIRE(strcmp(text, "out of memory") != 0);
	if (fatal && refusal)
		longjmp(*refusal, 1);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	char **words = *argv + 1;
	bool names_one = *argc > 1 && !strncmp(*words, TARGET_OPTION, strlen(TARGET_OPTION));

	for (size_t at = 0; names_one && at < COUNT_OF(targets); at++)
		if (!strcmp(*words + strlen(TARGET_OPTION), targets[at]->name))
			target = targets[at];
	if (!target)
		die("the first argument is " TARGET_OPTION "NAME; docs/testing.md lists the names");
	if (words[1] && !strcmp(words[1], SEEDS_OPTION)) {
		if (target->make_seeds)
			target->make_seeds(words + 2);
		_exit(0);
	}
	FUZZ_REQUIRE(dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) == STDOUT_FILENO);
	looks_for_leaks = getenv("FUZZ_LEAKS");
	if (!getenv("FUZZ_MESSAGES"))
		message_intercept(take_message);
	return 0;
}

/* A refusal ends the real weft, and frees nothing. So a leak counts only in a second run, without
 * one. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct scanner input = { .at = data, .left = size };

	has_refused = false;
	__lsan_disable();
	target->run(input);
	__lsan_enable();
	if (looks_for_leaks && !has_refused)
		target->run(input);
	return 0;
}
