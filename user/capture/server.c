/* Answers targets: gives them the pool, plans for their modules, and a way into the next image. */
#include "user/capture/server.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/bytes.h"
#include "user/base/message.h"
#include "user/capture/abstract_socket.h"
#include "user/capture/farewell.h"
#include "user/capture/keeper.h"
#include "user/capture/procfs.h"
#include "user/capture/python/functions.h"
#include "user/capture/uprobe/fill_in.h"

#define LIBRARY_NAME "libweft.so"

struct caller {
	struct server *server;
	struct ucred peer;
	int socket;
};

union descriptor_message {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* The library lies beside the command where it is built, and in ../lib/weft from a bin. */
bool server_find_library(struct server *server)
{
	char *command = realpath("/proc/self/exe", NULL);

	if (!command) {
		say("cannot find %s without /proc: %s", LIBRARY_NAME, strerror(errno));
		return false;
	}
	*strrchr(command, '/') = '\0';
	if (!server->library_path)
		server->library_path = must_format("%s/%s", command, LIBRARY_NAME);
	if (access(server->library_path, F_OK) && !strcmp(basename(command), "bin")) {
		free(server->library_path);
		*strrchr(command, '/') = '\0';
		server->library_path = must_format("%s/lib/weft/%s", command, LIBRARY_NAME);
	}
	free(command);
	server->library_fd = open(server->library_path, O_RDONLY | O_CLOEXEC);
	if (server->library_fd < 0)
		say("cannot open %s: %s; build or install weft again", server->library_path,
		    strerror(errno));
	return server->library_fd >= 0;
}

bool server_open(struct server *server, int pool_fd)
{
	uint8_t random[SESSION_NAME_DIGITS / 2];

	*server = (struct server){ .socket = -1,
				   .pool_fd = pool_fd,
				   .library_path = server->library_path,
				   .farewells = { -1, -1 } };
	if (!server_find_library(server))
		return false;
	if (!getentropy(random, sizeof(random)) &&
	    !getentropy(&server->secret, sizeof(server->secret))) {
		for (size_t at = 0; at < sizeof(random); at++)
			snprintf(server->name + 2 * at, 3, "%02x", random[at]);
		server->socket = abstract_listen(server->name, SOCK_STREAM);
	}
	if (server->socket < 0)
		say("cannot make a socket for the program to call: %s", strerror(errno));
	return server->socket >= 0;
}

struct move {
	struct server *server;
	int network;
};

static void *listen_there(void *argument)
{
	const struct move *move = argument;
	int fd = setns(move->network, CLONE_NEWNET) ?
			 -1 :
			 abstract_listen(move->server->name, SOCK_STREAM);

	if (fd >= 0) {
		close(move->server->socket);
		move->server->socket = fd;
	}
	return NULL;
}

/* A socket stays in the namespace where it was made, and a thread need not come back. */
void server_move_to(struct server *server, pid_t pid)
{
	struct move move = { server, procfs_open(pid, "ns/net", O_RDONLY) };
	pthread_t thread;

	if (procfs_is_in_other_namespace(pid, "net") &&
	    !pthread_create(&thread, NULL, listen_there, &move))
		pthread_join(thread, NULL);
	close(move.network);
}

/* Stores in @fd the descriptor that came along, or -1. */
static bool receive_request(const struct caller *caller, struct request *request, int *fd)
{
	union descriptor_message control = { 0 };
	struct iovec buffer = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &buffer,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(*fd)) };
	ssize_t size = recvmsg(caller->socket, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC);

	*fd = -1;
	if (control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return size == sizeof(*request);
}

static bool send_reply(const struct caller *caller, uint32_t value, const void *bytes, size_t size,
		       int fd)
{
	union descriptor_message control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
							 .cmsg_level = SOL_SOCKET,
							 .cmsg_type = SCM_RIGHTS } };
	struct reply reply = { value, size };
	struct iovec pieces[] = { { &reply, sizeof(reply) }, { (void *)bytes, size } };
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces) };
	ssize_t sent;

	if (fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	sent = sendmsg(caller->socket, &message, MSG_NOSIGNAL);
	return sent == (ssize_t)(sizeof(reply) + size);
}

static bool send_plans(const struct caller *caller, size_t count)
{
	struct request_module *modules = must_calloc_scratch(count, sizeof(*modules));
	struct plan *plans = must_calloc_scratch(count, sizeof(*plans));
	size_t bytes = count * sizeof(*modules);
	bool sent = !count || recv(caller->socket, modules, bytes, MSG_WAITALL) == (ssize_t)bytes;

	if (sent) {
		uint32_t layout = catalog_plan(caller->server->catalog, modules, count, plans);

		for (size_t at = 0; at < count; at++)
			if (plans[at].uprobes)
				fill_in_request(caller->server->fill_in, caller->peer.pid,
						plans[at].uprobes);
		sent = send_reply(caller, layout, NULL, 0, -1);
	}
	for (size_t at = 0; sent && at < count; at++)
		if (modules[at].is_new)
			sent = send_reply(caller, 0, plans[at].bytes, plans[at].size, -1);
	free(plans);
	free(modules);
	return sent;
}

/* Opens the path that follows as the caller would, but never with rights that it does not have. */
static int open_for(const struct caller *caller, size_t length)
{
	char name[PATH_MAX] = { 0 };
	struct stat about;
	char *path;
	int fd = -1;

	if (length >= sizeof(name) || recv(caller->socket, name, length, MSG_WAITALL) < 0)
		return -1;
	path = must_format("/proc/%d/%s/%s", caller->peer.pid, *name == '/' ? "root" : "cwd", name);
	if (caller->peer.uid == geteuid() && !stat(path, &about) && S_ISREG(about.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		catalog_add_gap(caller->server->catalog,
				"%s is not traced: it cannot be opened again", name);
	free(path);
	return fd;
}

static bool send_pool(const struct caller *caller, bool same_ids)
{
	const struct server *server = caller->server;
	int lent = server->keeper ? keeper_lend_pool(server->pool_fd) : -1;
	bool sent = send_reply(caller, same_ids, &server->secret, sizeof(server->secret),
			       lent < 0 ? server->pool_fd : lent);

	if (lent >= 0)
		close(lent);
	return sent;
}

static bool answer_python(const struct caller *caller, const struct request *request)
{
	struct catalog *catalog = caller->server->catalog;
	char text[PYTHON_PAYLOAD_BYTES + 1] = "";
	struct bytes reply = { 0 };
	bool sent;

	if (!request->value || request->value > PYTHON_PAYLOAD_BYTES ||
	    recv(caller->socket, text, request->value, MSG_WAITALL) != request->value)
		return false;
	if (request->kind == REQUEST_PYTHON_WANTS)
		return send_reply(caller, python_wants(catalog, text, request->value), NULL, 0, -1);
	python_welcome(catalog, request->detail, text, &reply);
	sent = send_reply(caller, 0, reply.data, reply.size, -1);
	bytes_free(&reply);
	return sent;
}

/* Takes over @fd. Returns whether to go on. */
static bool answer(const struct caller *caller, const struct request *request, int fd)
{
	const struct server *server = caller->server;

	if (request->kind == REQUEST_MODULE) {
		if (fd < 0)
			fd = open_for(caller, request->value);
		return send_reply(caller, fd < 0 ? 0 : catalog_add_module(server->catalog, fd),
				  NULL, 0, -1);
	}
	if (request->kind == REQUEST_EXEC && fd >= 0)
		return send_reply(caller, catalog_may_enter(server->catalog, fd),
				  server->library_path, strlen(server->library_path),
				  server->library_fd);
	if (fd >= 0)
		close(fd);
	if (request->kind == REQUEST_JOIN)
		return send_pool(caller, request->value == (uint32_t)caller->peer.pid);
	if (request->kind == REQUEST_PLANS && request->value <= REQUEST_MODULE_LIMIT)
		return send_plans(caller, request->value);
	if (request->kind == REQUEST_PYTHON || request->kind == REQUEST_PYTHON_WANTS)
		return answer_python(caller, request);
	if (request->kind == REQUEST_FAREWELL)
		farewell_send(server->farewells[1], (struct farewell){ .pid = caller->peer.pid,
								       .socket = caller->socket });
	if (request->kind != REQUEST_FAILED)
		return false;
	catalog_plan_failed(server->catalog, request->value, (int)request->detail);
	return true;
}

/* Anyone can see the socket's name. Another user's process must be one that the program made. */
static bool is_welcome(struct caller *caller)
{
	return abstract_peer(caller->socket, &caller->peer) &&
	       (caller->peer.uid == geteuid() ||
		(caller->server->keeper && caller->peer.pid == caller->server->keeper) ||
		procfs_descends_from(caller->peer.pid, caller->server->keeper ?: getpid()));
}

static void *serve(void *argument)
{
	struct caller *caller = argument;
	struct request request;
	int fd = -1;

	if (is_welcome(caller))
		while (receive_request(caller, &request, &fd) && answer(caller, &request, fd))
			continue;
	close(caller->socket);
	free(caller);
	return NULL;
}

void server_accept(struct server *server)
{
	int socket;

	while ((socket = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
		struct caller *caller = must_calloc(1, sizeof(*caller));
		pthread_t thread;

		*caller = (struct caller){ .server = server, .socket = socket };
		if (pthread_create(&thread, NULL, serve, caller) == 0)
			pthread_detach(thread);
		else
			serve(caller);
	}
}
