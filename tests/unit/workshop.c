/* Runs the toolchain for unit tests. */
#include "tests/unit/workshop.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#include "user/base/memory.h"

int workshop_enter(void **state)
{
	char *folder = must_format("%s/workshop-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	*state = folder;
	unsetenv("DEBUGINFOD_URLS");
	return mkdtemp(folder) ? chdir(folder) : -1;
}

int workshop_leave(void **state)
{
	int failed = chdir("/");

	workshop_run("rm -r '%s'", (char *)*state);
	free(*state);
	return failed;
}

void workshop_write(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

void workshop_run(const char *format, ...)
{
	va_list arguments;
	char command[1024];

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	if (system(command) != 0)
		fail_msg("failed: %s", command);
}

struct module *workshop_open(struct module_cache *cache, const char *path)
{
	struct module *module = module_cache_open(cache, open(path, O_RDONLY));

	assert_non_null(module);
	return module;
}

uint64_t workshop_address(const char *path, const char *name)
{
	char *command = must_format("nm '%s' | grep ' %s$'", path, name);
	FILE *output = popen(command, "r");
	char line[256] = "";

	free(command);
	assert_non_null(fgets(line, sizeof(line), output));
	pclose(output);
	return strtoull(line, NULL, 16);
}

const char *workshop_library_of(const char *name)
{
	Dl_info info;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, name), &info));
	return info.dli_fname;
}
