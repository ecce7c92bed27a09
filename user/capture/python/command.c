/* Reads the start of a script, and the words of a command, for signs of Python. */
#include "user/capture/python/command.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/utf8.h"
#include "user/capture/program.h"

#define HEAD_BYTES 512
#define DEFAULT_INTERPRETER "python3"
#define BLANKS " \t"

/* Returns false unless it is a regular file that can be read. */
static bool read_head(const char *path, char head[HEAD_BYTES])
{
	struct stat about;
	int fd = !stat(path, &about) && S_ISREG(about.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) :
								 -1;
	ssize_t size = fd < 0 ? -1 : read(fd, head, HEAD_BYTES - 1);

	if (fd >= 0)
		close(fd);
	head[size < 0 ? 0 : size] = '\0';
	return size >= 0;
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcasecmp(text + strlen(text) - strlen(end), end);
}

static bool is_python_file(const char *name)
{
	return ends_with(name, ".py") || ends_with(name, ".pyc") || ends_with(name, ".pyz");
}

/* python, python3.12, python3.13t; but not python3-config. */
static bool is_interpreter_name(const char *path)
{
	const char *name = basename(path);

	if (strncmp(name, "python", strlen("python")) != 0)
		return false;
	name += strlen("python");
	return !name[strspn(name, "0123456789.dt")];
}

/* What follows the #! of @head, or NULL. */
static const char *interpreter_line(const char *head)
{
	if (!strncmp(head, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		head += strlen(BYTE_ORDER_MARK);
	return strncmp(head, "#!", 2) ? NULL : head + 2 + strspn(head + 2, BLANKS);
}

/* The last two are pip's script for an interpreter with a long path, and pyenv's shim. */
static bool script_runs_python(const char *head)
{
	const char *line = interpreter_line(head);

	return line && (memmem(line, strcspn(line, "\n"), "python", strlen("python")) ||
			strstr(line, "\n'''exec' ") || strstr(line, "\nexport PYENV_ROOT="));
}

/* The kernel knows of no byte order mark, and takes a carriage return for part of a name. */
static bool kernel_runs(const char *head)
{
	return !strncmp(head, "#!", 2) && head[strcspn(head, "\r\n")] != '\r';
}

/* As for the kernel, all that follows the interpreter is one argument. */
static char *const *with_interpreter(char *const *program, const char *script, const char *head)
{
	const char *line = interpreter_line(head);
	char *text = line ? must_format("%.*s", (int)strcspn(line, "\r\n"), line) : NULL;
	static ARRAY(char *) words;

	for (size_t length = text ? strlen(text) : 0; length && strchr(BLANKS, text[length - 1]);)
		text[--length] = '\0';
	array_push(&words, text && *text ? strsep(&text, BLANKS) : DEFAULT_INTERPRETER);
	if (text && *text)
		array_push(&words, text + strspn(text, BLANKS));
	array_push(&words, must_strdup(script));
	do
		array_push(&words, *++program);
	while (*program);
	return words.items;
}

/* The word that env would run; for any other command, the first. */
static const char *word_to_run(char *const *program)
{
	if (strcmp(basename(*program), "env") != 0)
		return *program;
	for (char *const *word = program + 1; *word; word++) {
		if (word[1] && (!strcmp(*word, "-u") || !strcmp(*word, "-C")))
			word++;
		else if (**word != '-' && !strchr(*word, '='))
			return *word;
	}
	return *program;
}

void python_prepare_command(struct record_options *options, bool is_wanted)
{
	const char *word =
		options->program && *options->program ? word_to_run(options->program) : NULL;
	char head[HEAD_BYTES] = "", *path;
	bool runs_python;

	if (!word || options->pid)
		return;
	path = program_find(word);
	runs_python =
		read_head(path ?: word, head) && (is_python_file(word) || script_runs_python(head));
	options->script = runs_python ? word : NULL;
	if (runs_python && word == *options->program && (!path || !kernel_runs(head)) &&
	    (is_python_file(word) || path))
		options->program = with_interpreter(options->program, path ?: word, head);
	free(path);
	if (is_wanted && options->engine != ENGINE_UPROBE)
		options->plan.python = runs_python || is_interpreter_name(word) ?
					       PYTHON_FIRST :
					       PYTHON_WHERE_FOUND;
}
