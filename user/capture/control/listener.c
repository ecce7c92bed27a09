/* Takes requests, checks who makes them, and has each carried out between two rounds. */
#include "user/capture/control/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/capture/control/protocol.h"
#include "user/capture/control/refilter.h"

/* Callers that say nothing are pushed out by newer ones. */
#define MOST_CALLERS 32

struct caller {
	int line; /* -1 once it has been dealt with */
	struct control_request *request; /* NULL until that has come */
	size_t size;
	uint64_t asked_ns;
};

struct listener {
	struct source source;
	struct drain *drain;
	const struct record_options *options;
	struct live_filter filter;
	pid_t first;
	pid_t front;
	int socket;
	ARRAY(struct caller) callers;
};

static void hang_up(struct caller *caller)
{
	close(caller->line);
	free(caller->request);
	*caller = (struct caller){ .line = -1 };
}

static void answer(struct caller *caller, enum control_verdict verdict, const char *lines)
{
	char *reply = must_format("%c%.*s", verdict, CONTROL_PACKET_BYTES / 2, lines);

	send(caller->line, reply, strlen(reply), MSG_NOSIGNAL);
	free(reply);
	hang_up(caller);
}

static bool records(const struct listener *listener, pid_t pid)
{
	array_for_each(lane, &listener->drain->roster.lanes)
		if ((*lane)->start.pid == (uint32_t)pid)
			return true;
	return pid == listener->first || pid == listener->front;
}

/* A change holds for the whole recording. Its own user could end it anyway. */
static bool may_control(const struct listener *listener, uid_t user)
{
	if (!user || user == geteuid())
		return true;
	array_for_each(lane, &listener->drain->roster.lanes)
		if (!control_is_owner(user, (pid_t)(*lane)->start.pid))
			return false;
	return control_is_owner(user, listener->first) &&
	       (listener->drain->roster.lanes.count || !kill(listener->first, 0));
}

static void hear(const struct listener *listener, struct caller *caller)
{
	struct control_request *request = must_calloc(CONTROL_PACKET_BYTES + 1, 1);
	ssize_t size = recv(caller->line, request, CONTROL_PACKET_BYTES, 0);
	struct ucred peer;

	if (size < 0 && errno == EAGAIN) {
		free(request);
		return;
	}
	*caller = (struct caller){ caller->line, request, (size_t)size, monotonic_ns() };
	if (size <= (ssize_t)sizeof(*request) || !abstract_peer(caller->line, &peer))
		hang_up(caller);
	else if (!records(listener, (pid_t)request->pid))
		answer(caller, CONTROL_NOT_MINE, "");
	else if (!may_control(listener, peer.uid))
		answer(caller, CONTROL_REFUSED,
		       "only root, or the owner of all that it records, may change this recording");
	else if (listener->options->sample_hz)
		answer(caller, CONTROL_REFUSED,
		       "a recording of samples cannot be changed; filter it when reading");
}

static void carry_out(struct listener *listener, struct caller *caller)
{
	struct pollfd patience = { .fd = caller->line, .events = POLLRDHUP };
	bool changed;
	char *lines = NULL;
	size_t size;
	FILE *said;

	/* It has told its user that there was no answer. */
	if (poll(&patience, 1, 0) > 0 || !(said = open_memstream(&lines, &size))) {
		hang_up(caller);
		return;
	}
	message_divert(said);
	changed = refilter(listener->drain, &listener->filter, caller->request, caller->size);
	message_divert(NULL);
	fclose(said);
	answer(caller, changed ? CONTROL_DONE : CONTROL_REFUSED, lines);
	free(lines);
}

static bool poll_listener(struct source *source, struct roster *roster)
{
	struct listener *listener = (struct listener *)source;
	size_t kept = 0, crowd;
	bool hurry = false;

	for (int line, count = 0;
	     count < MOST_CALLERS &&
	     (line = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;
	     count++)
		array_push(&listener->callers, (struct caller){ .line = line });
	crowd = listener->callers.count;
	array_for_each(caller, &listener->callers) {
		if (!caller->request)
			hear(listener, caller);
		/* Whatever came before the request is judged by the old filter. */
		if (caller->request && caller->asked_ns <= roster->round->span.start_ns)
			carry_out(listener, caller);
		if (crowd-- > MOST_CALLERS && caller->line >= 0 && !caller->request)
			hang_up(caller);
		hurry |= caller->request != NULL;
		if (caller->line >= 0)
			listener->callers.items[kept++] = *caller;
	}
	listener->callers.count = kept;
	return hurry;
}

static void destroy_listener(struct source *source)
{
	struct listener *listener = (struct listener *)source;

	close(listener->socket);
	array_for_each(caller, &listener->callers)
		answer(caller, CONTROL_REFUSED, "the recording has just ended");
	array_free(&listener->callers);
	free(listener);
}

/* Returns -1 on failure. */
static int open_socket(pid_t first, pid_t front)
{
	char *prefix = control_name_prefix(), *name;
	uint64_t random;
	int listening;

	arc4random_buf(&random, sizeof(random));
	name = must_format("%s%d-%d-%016" PRIx64, prefix, first, front, random);
	listening = abstract_listen(name, SOCK_SEQPACKET);
	free(name);
	free(prefix);
	return listening;
}

void control_listen(struct drain *drain, const struct record_options *options, pid_t first)
{
	int listening = open_socket(first, getppid());
	struct listener *listener;

	if (listening < 0) {
		say("this recording cannot be changed by weft -p: %s", strerror(errno));
		return;
	}
	listener = must_calloc(1, sizeof(*listener));
	*listener = (struct listener){
		.source = { .poll = poll_listener, .destroy = destroy_listener },
		.drain = drain,
		.options = options,
		.filter.options = options->filter,
		.first = first,
		.front = getppid(),
		.socket = listening,
	};
	drain_add_source(drain, &listener->source);
}
