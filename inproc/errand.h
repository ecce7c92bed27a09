/* Errands to the recorder: see format/request.h. Nothing here waits for one that has gone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "format/request.h"

#pragma GCC visibility push(hidden)

/* Takes the value of SESSION_VARIABLE. Returns false if it is malformed. */
bool errand_set_session(const char *value);

/* Writes that variable, naming @fd, for the next image. */
#define SESSION_TEXT_BYTES \
	(sizeof(SESSION_VARIABLE) + SESSION_NAME_DIGITS + SESSION_NUMBER_DIGITS * (size_t)2)
void errand_put_session(char *out, int fd);

/* Returns a socket for the caller to close, or a negative errno. */
int errand_connect(void);

/* Sends @fd along unless it is negative. */
bool errand_send(int socket, const void *bytes, size_t size, int fd);

/* With @fd, stores there the descriptor that came along, or -1. */
bool errand_receive(int socket, void *bytes, size_t size, int *fd);

/* Sends a request and receives its reply. */
bool errand_ask(int socket, struct request request, int fd, struct reply *reply, int *reply_fd);

/* Returns whether it is the right one. */
bool errand_receive_secret(int socket);

#pragma GCC visibility pop
