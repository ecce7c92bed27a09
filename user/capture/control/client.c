/* Finds the recorders of a process, and puts a request to those that can be trusted. */
#include "user/capture/control/client.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/capture/procfs.h"

#define PATIENCE_MS 10000

struct errand {
	pid_t pid;
	pid_list lineage; /* it and its ancestors */
	char *packet;
	size_t size;
};

static void write_request(struct errand *errand, const typed_change_list *changes,
			  enum pattern_syntax syntax)
{
	struct control_request request = { (uint32_t)errand->pid, syntax };
	FILE *packet = open_memstream(&errand->packet, &errand->size);

	if (!packet)
		die_of_no_memory();
	fwrite(&request, sizeof(request), 1, packet);
	array_for_each(change, changes)
		fprintf(packet, "%c%s%c", change->letter, change->text, '\0');
	fclose(packet);
}

/* @numbers are the rest of a recorder's name. */
static bool may_record(const struct errand *errand, const char *numbers)
{
	char *rest;
	long first = strtol(numbers, &rest, 10), front = *rest ? strtol(rest + 1, NULL, 10) : 0;

	array_for_each(pid, &errand->lineage)
		if (*pid == first || *pid == front)
			return true;
	return false;
}

/* It neither waits for a stranger nor tells one anything. Returns -1 for those. */
static int connect_if_trusted(const struct errand *errand, const char *name)
{
	int line = abstract_connect(name, SOCK_SEQPACKET);
	struct ucred peer;

	if (line < 0)
		return -1;
	if (abstract_peer(line, &peer) &&
	    (!peer.uid || peer.uid == geteuid() || control_is_owner(peer.uid, errand->pid)))
		return line;
	close(line);
	return -1;
}

static enum control_verdict ask(const struct errand *errand, int line)
{
	static char reply[CONTROL_PACKET_BYTES];
	struct pollfd answer = { .fd = line, .events = POLLIN };
	ssize_t size = 0;

	if (errand->size > CONTROL_PACKET_BYTES) {
		say("the options are longer than the %d bytes that one change may have",
		    CONTROL_PACKET_BYTES);
		return CONTROL_REFUSED;
	}
	if (send(line, errand->packet, errand->size, MSG_NOSIGNAL) > 0 &&
	    poll(&answer, 1, PATIENCE_MS) > 0)
		size = recv(line, reply, sizeof(reply) - 1, 0);
	if (size <= 0) {
		say("the recorder of %d did not answer: it is stopped, or has just ended",
		    errand->pid);
		return CONTROL_REFUSED;
	}
	reply[size] = '\0';
	for (char *rest = reply + 1, *text; (text = strsep(&rest, "\n")) && *text;)
		say("%s", text);
	return *reply == CONTROL_DONE || *reply == CONTROL_NOT_MINE ?
		       (enum control_verdict) * reply :
		       CONTROL_REFUSED;
}

typedef ARRAY(char *) name_list;

/* A recorder's open connections are listed under its name too. */
static void list_recorders(const struct errand *errand, name_list *names)
{
	FILE *sockets = fopen("/proc/net/unix", "re");
	char *prefix = control_name_prefix(), *line = NULL;
	size_t capacity = 0;

	while (sockets && getline(&line, &capacity, sockets) > 0) {
		char *name = strstr(line, " @");
		bool is_new = true;

		if (!name || strncmp(name += 2, prefix, strlen(prefix)) != 0 ||
		    !may_record(errand, name + strlen(prefix)))
			continue;
		name[strcspn(name, "\n")] = '\0';
		array_for_each(known, names)
			is_new &= strcmp(*known, name) != 0;
		if (is_new)
			array_push(names, must_strdup(name));
	}
	if (sockets)
		fclose(sockets);
	free(line);
	free(prefix);
}

enum control_verdict control_ask(pid_t pid, const typed_change_list *changes,
				 enum pattern_syntax syntax)
{
	struct errand errand = { .pid = procfs_id(pid, "Tgid:") };
	enum control_verdict verdict = CONTROL_NOT_MINE;
	name_list names = { 0 };

	for (pid = errand.pid; pid; pid = procfs_id(pid, "PPid:"))
		array_push(&errand.lineage, pid);
	write_request(&errand, changes, syntax);
	list_recorders(&errand, &names);
	array_for_each(name, &names) {
		int line = connect_if_trusted(&errand, *name);
		enum control_verdict one = line < 0 ? CONTROL_NOT_MINE : ask(&errand, line);

		if (one != CONTROL_NOT_MINE && verdict != CONTROL_REFUSED)
			verdict = one;
		if (line >= 0)
			close(line);
		free(*name);
	}
	array_free(&names);
	array_free(&errand.lineage);
	free(errand.packet);
	return verdict;
}
