/*
 * The drainer: the process that starts the program and records it. It leaves the terminal's
 * session, so that job control cannot stop it while the program fills the pool. The front, which
 * the user started, stays behind to stand for the program; the two talk over a socket pair.
 */
#pragma once

#include "user/capture/destination.h"
#include "user/capture/launch.h"

enum notice_kind {
	/* To the front. */
	NOTICE_STARTED, /* value: the program's pid */
	NOTICE_STOPPED, /* value: the job-control signal that stopped it */
	NOTICE_EXITED, /* value: the status for weft to exit with */
	NOTICE_FINISHED, /* the file is complete */

	/* To the drainer. */
	NOTICE_SIGNAL, /* value: a signal that the front got; sender: from whom */
};

struct notice {
	enum notice_kind kind;
	int value;
	pid_t sender;
};

void notice_send(int channel, enum notice_kind kind, int value, pid_t sender);

/* Leaves all inherited descriptors but standard error to the program, to close when it likes. */
void give_up_standard_streams(void);

/* Call with every signal blocked. */
void drainer_main(const struct record_options *options, struct destination *destination,
		  const struct inheritance *inheritance, int channel) __attribute__((noreturn));
