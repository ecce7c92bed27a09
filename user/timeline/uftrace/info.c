/* Reads what uftrace noted about a recording, and words it as `weft info` does. */
#include "user/timeline/uftrace/info.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAGIC "Ftrace!"
#define VERSION 4

#define FEATURE_RELATIVE_SYMBOLS (1 << 5)
#define FEATURE_ESTIMATED_RETURNS (1 << 11)

struct header {
	char magic[8];
	uint32_t version;
	uint16_t size;
	uint8_t byte_order;
	uint8_t word_size;
	uint64_t features;
	uint64_t info_mask;
	uint16_t max_stack;
	uint16_t unused[3];
};

int info_check(const struct folder *folder)
{
	int fd = folder_open(folder, "info");
	struct header header;
	ssize_t size;

	if (fd < 0)
		return -EMEDIUMTYPE;
	size = read(fd, &header, sizeof(header));
	close(fd);
	if (size != sizeof(header) || memcmp(header.magic, MAGIC, sizeof(MAGIC)) != 0)
		return -EMEDIUMTYPE;
	if (header.version != VERSION || header.size != sizeof(header) ||
	    header.byte_order != ELFDATA2LSB || header.word_size != ELFCLASS64)
		return -EPROTONOSUPPORT;
	return 0;
}

static void add_line(struct info *info, const char *text)
{
	static const char *const groups[] = { "cpuinfo:", "osinfo:", "taskinfo:", "usageinfo:",
					      "argspec:lines=" };
	char *key = must_strdup(text);
	char *end = strchr(key, ':');

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		if (after(groups[i], key))
			end = strchr(key, '=');
	if (!end) {
		free(key);
		return;
	}
	*end = '\0';
	array_push(&info->lines, (struct info_line){ key, end + 1 });
}

void info_read(struct info *info, struct folder *folder)
{
	struct lines lines = lines_open(folder, "info");
	struct header header;

	if (lines.file && fread(&header, sizeof(header), 1, lines.file) == 1) {
		info->relative_symbols = header.features & FEATURE_RELATIVE_SYMBOLS;
		info->estimated_returns = header.features & FEATURE_ESTIMATED_RETURNS;
		for (char *line; (line = lines_next(&lines));)
			add_line(info, line);
	}
	lines_close(&lines);
}

void info_free(struct info *info)
{
	array_for_each(line, &info->lines)
		free(line->key);
	array_free(&info->lines);
}

const char *info_value(const struct info *info, const char *key)
{
	array_for_each(line, &info->lines)
		if (!strcmp(line->key, key))
			return line->value;
	return "";
}

static char *word_cpus(const struct info *info, const char *value)
{
	(void)info;
	return must_format("%.*s(online / possible)", (int)strcspn(value, "("), value);
}

static char *word_load(const struct info *info, const char *value)
{
	(void)info;
	return must_format("%s (1 / 5 / 15 min)", value);
}

static char *word_truth(const struct info *info, const char *value)
{
	(void)info;
	return must_strdup(strcmp(value, "0") ? "true" : "false");
}

static char *word_status(const struct info *info, const char *value)
{
	int status = (int)strtol(value, NULL, 10);

	(void)info;
	if (WIFSIGNALED(status))
		return must_format("terminated by signal: %d (%s)", WTERMSIG(status),
				   strsignal(WTERMSIG(status)));
	return must_format("exited with code: %d", WEXITSTATUS(status));
}

static char *word_cpu_time(const struct info *info, const char *value)
{
	return must_format("%.3f / %.3f sec (sys / user)", strtod(value, NULL),
			   strtod(info_value(info, "usageinfo:usrtime"), NULL));
}

static char *word_kilobytes(const struct info *info, const char *value)
{
	(void)info;
	return must_format("%s KB", value);
}

static const struct {
	const char *key;
	const char *title;
	char *(*word)(const struct info *info, const char *value);
} facts[] = {
	{ "uftrace_version", "program version", NULL },
	{ "record_date", "recorded on", NULL },
	{ "cmdline", "cmdline", NULL },
	{ "cpuinfo:desc", "cpu info", NULL },
	{ "cpuinfo:nr_cpus", "number of cpus", word_cpus },
	{ "meminfo", "memory info", NULL },
	{ "loadinfo", "system load", word_load },
	{ "osinfo:kernel", "kernel version", NULL },
	{ "osinfo:hostname", "hostname", NULL },
	{ "osinfo:distro", "distro", NULL },
	{ "exename", "exe image", NULL },
	{ "build_id", "build id", NULL },
	{ "argspec", "arguments", NULL },
	{ "retspec", "return values", NULL },
	{ "auto-args", "auto-args", word_truth },
	{ "pattern_type", "pattern", NULL },
	{ "exit_status", "exit status", word_status },
	{ "elapsed_time", "elapsed time", NULL },
	{ "usageinfo:systime", "cpu time", word_cpu_time },
	{ "usageinfo:ctxsw", "context switch", NULL },
	{ "usageinfo:maxrss", "max rss", word_kilobytes },
	{ "usageinfo:pagefault", "page fault", NULL },
	{ "usageinfo:iops", "disk iops", NULL },
};

void info_describe(const struct info *info, struct trace_writer *writer)
{
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		const char *value = info_value(info, facts[i].key);
		char *worded = *value && facts[i].word ? facts[i].word(info, value) : NULL;

		if (*value)
			trace_writer_set_info(writer, facts[i].title, worded ?: value);
		free(worded);
	}
}
