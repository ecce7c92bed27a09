/* What the two ends of a connection share: the token, addresses and the socket's settings. */
#include "user/remote/wire.h"

#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/message.h"
#include "user/base/utf8.h"

#define SHORTEST_TOKEN 12

static bool set_token(struct remote_options *options, const char *text, const char *origin)
{
	size_t length;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	while (isspace((unsigned char)*text))
		text++;
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		length--;
	if (length < SHORTEST_TOKEN || length >= TOKEN_BYTES) {
		say("the token in %s must have %d to %d characters; make one with "
		    "`head -c 24 /dev/urandom | base64`",
		    origin, SHORTEST_TOKEN, TOKEN_BYTES - 1);
		return false;
	}
	memcpy(options->token, text, length);
	return true;
}

static bool read_token(struct remote_options *options)
{
	FILE *file = fopen(options->token_path, "re");
	char text[2 * TOKEN_BYTES] = "";
	bool failed = !file || (!fread(text, 1, sizeof(text) - 1, file) && ferror(file));

	if (failed)
		say("cannot read the token in %s: %s", options->token_path, strerror(errno));
	if (file)
		fclose(file);
	return !failed && set_token(options, text, options->token_path);
}

bool remote_load_token(struct remote_options *options)
{
	char *variable = getenv(TOKEN_VARIABLE);
	bool loaded = options->token_path ? read_token(options) :
					    !variable || !*variable ||
						    set_token(options, variable, TOKEN_VARIABLE);

	/* /proc shows the strings that a process started with, set or not. */
	if (variable)
		explicit_bzero(variable, strlen(variable));
	unsetenv(TOKEN_VARIABLE);
	return loaded;
}

void wire_keep_alive(int socket)
{
	static const int settings[][3] = {
		{ SOL_SOCKET, SO_KEEPALIVE, 1 },    { IPPROTO_TCP, TCP_KEEPIDLE, 30 }, /* seconds */
		{ IPPROTO_TCP, TCP_KEEPINTVL, 10 }, { IPPROTO_TCP, TCP_KEEPCNT, 6 },
		{ IPPROTO_TCP, TCP_NODELAY, 1 },
	};

	for (size_t at = 0; at < COUNT_OF(settings); at++)
		setsockopt(socket, settings[at][0], settings[at][1], &settings[at][2], sizeof(int));
}

struct addrinfo *wire_resolve(const char *host, uint32_t port)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	char *service = must_format("%u", port ?: USUAL_PORT);
	size_t length = strlen(host);
	bool is_bracketed = *host == '[' && host[length - 1] == ']';
	char *bare = must_format("%.*s", (int)length - 2 * is_bracketed, host + is_bracketed);
	struct addrinfo *addresses = NULL;
	int error = getaddrinfo(bare, service, &hints, &addresses);

	if (error)
		say("cannot find the host %s: %s%s", host, gai_strerror(error),
		    strchr(host, ':') ? "; the port is given by --port" : "");
	free(bare);
	free(service);
	return error ? NULL : addresses;
}

char *wire_address_text(const char *host, uint32_t port)
{
	return must_format(strchr(host, ':') && *host != '[' ? "[%s]:%u" : "%s:%u", host,
			   port ?: USUAL_PORT);
}
