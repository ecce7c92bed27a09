/* Adds weft's variables to the environment of an exec, and takes them out on the other side. */
#include "inproc/exec.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inproc/bytes.h"
#include "inproc/errand.h"
#include "inproc/farewell.h"
#include "inproc/lane.h"
#include "inproc/pool.h"
#include "inproc/preload.h"
#include "inproc/system.h"

/* Memory that a vfork child maps stays in its parent, so the stack is the first choice. */
#define STACK_BUDGET_BYTES 8192
#define FIRST_FREE_FD 3
#define DESCRIPTOR_PATH_BYTES 32

typedef long any_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

/* Which arguments of a function say what to execute; -1 for one that it does not have. */
static const struct exec_form {
	int folder;
	int path;
	int environment;
} forms[EXEC_WAYS] = {
	[BY_EXECVE] = { -1, 0, 2 },	     [BY_EXECVEAT] = { 0, 1, 3 },
	[BY_FEXECVE] = { 0, -1, 2 },	     [BY_SYSCALL_EXECVE] = { -1, 1, 3 },
	[BY_SYSCALL_EXECVEAT] = { 1, 2, 4 },
};

/* The intercepted functions' own code. */
static any_function *functions[EXEC_WAYS];

char **find_variable(char **environment, const char *prefix)
{
	char **found = NULL;

	for (; environment && *environment; environment++)
		if (text_after(*environment, prefix))
			found = environment;
	return found;
}

/* The kernel answers a wild pointer with EFAULT, and so must this library. */
static bool is_sound(char **environment)
{
	for (; environment; environment++) {
		if (!sys_can_read(environment) || (*environment && !sys_can_read(*environment)))
			return false;
		if (!*environment)
			break;
	}
	return true;
}

/* Returns the environment's new end. */
static char **remove_variable(char **entry)
{
	while ((entry[0] = entry[1]))
		entry++;
	return entry;
}

const char *exec_clean_environment(char **environment)
{
	char **session = find_variable(environment, SESSION_VARIABLE);
	char **preload;
	const char *value;

	if (!session)
		return NULL;
	value = text_after(*session, SESSION_VARIABLE);
	remove_variable(session);
	preload = find_variable(environment, PRELOAD_VARIABLE);
	/* Some runtimes find the auxiliary vector past the end: the two spare words are an entry.
	 */
	if (preload)
		remove_variable(preload)[1] = (char *)AT_IGNORE;
	return value;
}

/* The next image inherits a seccomp filter, but knows nothing of it. */
static bool sandbox_allows_tracing(void)
{
	static const long calls[] = {
		SYS_connect,	SYS_sendmsg,   SYS_recvmsg,	   SYS_ppoll,	  SYS_madvise,
		SYS_mremap,	SYS_getpid,    SYS_gettid,	   SYS_getppid,	  SYS_futex,
		SYS_pwrite64,	SYS_prlimit64, SYS_clock_gettime,  SYS_faccessat, SYS_fcntl,
		SYS_newfstatat, SYS_prctl,     SYS_rt_sigprocmask,
	};

	for (size_t at = 0; at < sizeof(calls) / sizeof(calls[0]); at++)
		if (!sys_allowed(calls[at]))
			return false;
	return !pool->wants_farewells || farewell_is_allowed();
}

/* Opening a pipe or a device could have effects. Returns -ENOENT if the exec is sure to fail. */
static long open_program(long folder, const char *path)
{
	char by_descriptor[DESCRIPTOR_PATH_BYTES];
	struct stat about = { 0 };
	long result = sys(SYS_newfstatat, folder, (long)path, (long)&about, AT_EMPTY_PATH);

	if (result == -EPERM)
		return result;
	if (result < 0 || !S_ISREG(about.st_mode) || !(about.st_mode & 0111))
		return -ENOENT;
	if (!*path) {
		put_number(put_text(by_descriptor, PRELOAD_BY_DESCRIPTOR), folder, 10, 1);
		path = by_descriptor;
	}
	return sys(SYS_openat, folder, (long)path, O_RDONLY | O_CLOEXEC);
}

static bool loader_can_read(const char *path)
{
	for (const char *at = path; *at; at++)
		for (const char *separator = PRELOAD_SEPARATORS; *separator; separator++)
			if (*at == *separator)
				return false;
	return sys(SYS_faccessat, AT_FDCWD, (long)path, R_OK) == 0;
}

/* One attempt to execute a program that the recorder wants entered. */
struct attempt {
	any_function *function;
	uint64_t *arguments;
	const struct exec_form *form;
	char **environment;
	size_t count;
	const char *own_preload;
	int socket;
	int library; /* libweft.so, open */
	size_t path_bytes; /* of its path, which waits in the socket */
};

/* Returns the descriptor that the next image must close, 0 for none, or -1 on failure. */
static long put_preload(const struct attempt *attempt, char *out)
{
	char *path = put_text(out, PRELOAD_VARIABLE);
	long inherited = 0;

	if (!errand_receive(attempt->socket, path, attempt->path_bytes, NULL))
		return -1;
	out = path + attempt->path_bytes;
	*out = '\0';
	/* After a chroot or a change of uid, the path may lead nowhere. */
	if (!loader_can_read(path)) {
		inherited = sys(SYS_fcntl, attempt->library, F_DUPFD, FIRST_FREE_FD);
		out = put_number(put_text(path, PRELOAD_BY_DESCRIPTOR), inherited, 10, 1);
		if (inherited < 0 || !loader_can_read(path)) {
			sys(SYS_close, inherited);
			return -1;
		}
	}
	if (attempt->own_preload)
		put_text(put_text(out, ":"), attempt->own_preload);
	return inherited;
}

static long call_function(const struct attempt *attempt)
{
	const uint64_t *with = attempt->arguments;

	return attempt->function(with[0], with[1], with[2], with[3], with[4], with[5]);
}

static long execute_with(const struct attempt *attempt, char **room)
{
	char *session = (char *)(room + attempt->count + 3);
	char *preload = session + SESSION_TEXT_BYTES;
	long inherited = put_preload(attempt, preload);
	long result;

	if (inherited < 0) {
		pool_report(TROUBLE_EXEC);
		return call_function(attempt);
	}
	errand_put_session(session, (int)inherited);
	for (size_t at = 0; at < attempt->count; at++)
		room[at] = attempt->environment[at];
	room[attempt->count] = preload;
	room[attempt->count + 1] = session;
	room[attempt->count + 2] = NULL;
	attempt->arguments[attempt->form->environment] = (uintptr_t)room;
	result = call_function(attempt);
	if (inherited)
		sys(SYS_close, inherited);
	return result;
}

static void count_variables(struct attempt *attempt)
{
	while (attempt->environment && attempt->environment[attempt->count])
		attempt->count++;
}

static long execute_switched_off(struct attempt *attempt)
{
	char *room[attempt->count + 2];
	long result;

	memcpy(room, attempt->environment, attempt->count * sizeof(*room));
	room[attempt->count] = CONFIG_VARIABLE "=false";
	room[attempt->count + 1] = NULL;
	attempt->arguments[attempt->form->environment] = (uintptr_t)room;
	result = call_function(attempt);
	attempt->arguments[attempt->form->environment] = (uintptr_t)attempt->environment;
	return result;
}

/* Under the user's own LD_PRELOAD, a sandbox might kill the next image for starting a recorder. */
static long execute_untraced(struct attempt *attempt)
{
	if (!pool->wants_farewells || !attempt->environment || sandbox_allows_tracing() ||
	    !is_sound(attempt->environment) || !preload_is_inherited(attempt->environment))
		return call_function(attempt);
	count_variables(attempt);
	if (attempt->count * sizeof(char *) > STACK_BUDGET_BYTES)
		return call_function(attempt);
	return execute_switched_off(attempt);
}

static long execute_traced(struct attempt *attempt)
{
	char **own = find_variable(attempt->environment, PRELOAD_VARIABLE);
	char **room;
	size_t bytes;
	long result;

	count_variables(attempt);
	attempt->own_preload = own ? text_after(*own, PRELOAD_VARIABLE) : NULL;
	bytes = (attempt->count + 3) * sizeof(*room) + SESSION_TEXT_BYTES +
		sizeof(PRELOAD_VARIABLE) + attempt->path_bytes + DESCRIPTOR_PATH_BYTES +
		(own ? strlen(*own) : 0);
	if (bytes <= STACK_BUDGET_BYTES)
		return execute_with(attempt, __builtin_alloca(bytes));
	room = sys_allocate(bytes);
	if (!room) {
		pool_report(TROUBLE_EXEC);
		return call_function(attempt);
	}
	result = execute_with(attempt, room);
	sys_free(room, bytes);
	return result;
}

/* Asks the recorder, which also puts its reason for a no in the trace. */
static bool recorder_wants(struct attempt *attempt)
{
	const struct exec_form *form = attempt->form;
	const uint64_t *arguments = attempt->arguments;
	long program = open_program(form->folder < 0 ? AT_FDCWD : (int)arguments[form->folder],
				    form->path < 0 ? "" : (const char *)arguments[form->path]);
	struct reply reply = { 0 };

	if (program == -ENOENT)
		return false;
	/* Under ldd nothing of the program runs, and the loader would list this library. */
	if (!is_sound(attempt->environment) ||
	    find_variable(attempt->environment, "LD_TRACE_LOADED_OBJECTS=") ||
	    (pool->wants_farewells && !preload_is_inherited(attempt->environment))) {
		sys(SYS_close, program);
		return false;
	}
	/* A session in the environment is another weft's, which then has the program to itself. */
	if (program >= 0 && sandbox_allows_tracing() &&
	    !find_variable(attempt->environment, SESSION_VARIABLE))
		attempt->socket = errand_connect();
	if (attempt->socket < 0 ||
	    !errand_ask(attempt->socket, (struct request){ .kind = REQUEST_EXEC }, (int)program,
			&reply, &attempt->library))
		pool_report(TROUBLE_EXEC);
	sys(SYS_close, program);
	attempt->path_bytes = reply.bytes;
	return reply.value;
}

static long execute(enum exec_way way, uint64_t *arguments)
{
	struct attempt attempt = {
		.function = functions[way],
		.arguments = arguments,
		.form = &forms[way],
		.environment = (char **)arguments[forms[way].environment],
		.socket = -1,
		.library = -1,
	};
	long result =
		recorder_wants(&attempt) ? execute_traced(&attempt) : execute_untraced(&attempt);

	sys(SYS_close, attempt.socket);
	sys(SYS_close, attempt.library);
	return result;
}

/* All six argument registers may be in use, so each way has a function that knows which it is. */
#define STAND_IN(way)                                                                          \
	static long stand_in_##way(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, \
				   uint64_t f)                                                 \
	{                                                                                      \
		return execute(way, (uint64_t[]){ a, b, c, d, e, f });                         \
	}

STAND_IN(BY_EXECVE)
STAND_IN(BY_EXECVEAT)
STAND_IN(BY_FEXECVE)
STAND_IN(BY_SYSCALL_EXECVE)
STAND_IN(BY_SYSCALL_EXECVEAT)

void exec_follow(struct arch_call *call, enum exec_way way)
{
	static any_function *const stand_ins[EXEC_WAYS] = {
		[BY_EXECVE] = stand_in_BY_EXECVE,
		[BY_EXECVEAT] = stand_in_BY_EXECVEAT,
		[BY_FEXECVE] = stand_in_BY_FEXECVE,
		[BY_SYSCALL_EXECVE] = stand_in_BY_SYSCALL_EXECVE,
		[BY_SYSCALL_EXECVEAT] = stand_in_BY_SYSCALL_EXECVEAT,
	};

	if (!pool_is_drained())
		return;
	lane_emit(raw_code(RAW_EXEC, 0), call->sp - 1, NULL);
	functions[way] = (any_function *)call->resume;
	call->resume = (uintptr_t)stand_ins[way];
}
