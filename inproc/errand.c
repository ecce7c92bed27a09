/* The socket to the recorder. */
#include "inproc/errand.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "inproc/bytes.h"
#include "inproc/pool.h"
#include "inproc/system.h"

#define PATIENCE_SECONDS 10

union descriptor_message {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

static char session_name[SESSION_NAME_DIGITS + 1];
static uint32_t secret;

bool errand_set_session(const char *value)
{
	uint32_t inherited_fd;

	if (strlen(value) != SESSION_NAME_DIGITS + 2 * SESSION_NUMBER_DIGITS)
		return false;
	memcpy(session_name, value, SESSION_NAME_DIGITS);
	value += SESSION_NAME_DIGITS;
	secret = read_hex(value, SESSION_NUMBER_DIGITS);
	inherited_fd = read_hex(value + SESSION_NUMBER_DIGITS, SESSION_NUMBER_DIGITS);
	if (inherited_fd)
		sys(SYS_close, inherited_fd);
	return true;
}

void errand_put_session(char *out, int fd)
{
	out = put_text(put_text(out, SESSION_VARIABLE), session_name);
	out = put_number(out, secret, 16, SESSION_NUMBER_DIGITS);
	put_number(out, fd, 16, SESSION_NUMBER_DIGITS);
}

int errand_connect(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	long socket, result;

	if (pool && !pool_is_drained())
		return -ECONNREFUSED;
	socket = sys(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (socket < 0)
		return (int)socket;
	memcpy(address.sun_path + 1, session_name, SESSION_NAME_DIGITS);
	result = sys(SYS_connect, socket, (long)&address,
		     offsetof(struct sockaddr_un, sun_path) + 1 + SESSION_NAME_DIGITS);
	/* A recorder that is still draining has had the name all along. */
	if (result == 0 && (!pool || pool_is_drained()))
		return (int)socket;
	sys(SYS_close, socket);
	return result < 0 ? (int)result : -ECONNREFUSED;
}

/* A plan may take long to make, so this gives up only on a recorder that has stopped draining. */
static bool await(int socket, short events)
{
	for (;;) {
		struct pollfd ready = { .fd = socket, .events = events };
		struct timespec left = { .tv_sec = PATIENCE_SECONDS };
		uint64_t ticks = pool ? pool->recent_ticks : 0;
		long result;

		do {
			result = sys(SYS_ppoll, (long)&ready, 1, (long)&left);
		} while (result == -EINTR);
		if (result != 0)
			return result > 0;
		if (!pool || ticks == __atomic_load_n(&pool->recent_ticks, __ATOMIC_RELAXED))
			return false;
	}
}

/* Moves all of the message's one buffer. Its descriptor goes with the first piece. */
static bool transfer(int socket, struct msghdr *message, bool sending)
{
	struct iovec *left = message->msg_iov;

	while (left->iov_len) {
		long done = sending ? sys(SYS_sendmsg, socket, (long)message, MSG_NOSIGNAL) :
				      sys(SYS_recvmsg, socket, (long)message, MSG_CMSG_CLOEXEC);

		if (done == -EAGAIN && await(socket, sending ? POLLOUT : POLLIN))
			continue;
		if (done <= 0)
			return false;
		left->iov_base = (char *)left->iov_base + done;
		left->iov_len -= done;
		message->msg_control = NULL;
		message->msg_controllen = 0;
	}
	return true;
}

bool errand_send(int socket, const void *bytes, size_t size, int fd)
{
	union descriptor_message control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
							 .cmsg_level = SOL_SOCKET,
							 .cmsg_type = SCM_RIGHTS } };
	struct iovec buffer = { (void *)bytes, size };
	struct msghdr message = { .msg_iov = &buffer, .msg_iovlen = 1 };

	if (fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return transfer(socket, &message, true);
}

bool errand_receive(int socket, void *bytes, size_t size, int *fd)
{
	union descriptor_message control = { 0 };
	struct iovec buffer = { bytes, size };
	struct msghdr message = { .msg_iov = &buffer, .msg_iovlen = 1 };
	bool received;

	if (!fd)
		return transfer(socket, &message, false);
	message.msg_control = &control;
	message.msg_controllen = sizeof(control);
	received = transfer(socket, &message, false);
	*fd = -1;
	if (control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return received;
}

bool errand_ask(int socket, struct request request, int fd, struct reply *reply, int *reply_fd)
{
	return errand_send(socket, &request, sizeof(request), fd) &&
	       errand_receive(socket, reply, sizeof(*reply), reply_fd);
}

bool errand_receive_secret(int socket)
{
	uint32_t told = ~secret;

	return errand_receive(socket, &told, sizeof(told), NULL) && told == secret;
}
