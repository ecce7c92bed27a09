/* Brings the in-process engine into a process that is running, and takes it out again. */
#pragma once

#include "user/capture/inject/library.h"
#include "user/capture/nap.h"
#include "user/capture/server.h"
#include "user/plan/switches.h"

struct injector {
	struct library library;
	const struct server *server; /* not needed for leaving */
	nap_fn *nap; /* likewise */
	void *context;
	uint64_t longest_pause_ns;
	uint64_t waited_ns; /* in vain, for threads that can load the library */
};

/* One process. Starts as zeroes. */
struct injection {
	struct tracee tracee;
	struct survey survey;
	struct residence residence;
	size_t patch_count;
};

/* These return NULL, or what stands in the way. */

/* Checks and plans. It stops nothing and changes nothing. */
const char *injection_prepare(struct injector *injector, struct injection *injection, pid_t pid);

/* Loads the library if it is not there, and patches. */
const char *injection_enter(struct injector *injector, struct injection *injection);

void injection_free(struct injection *injection);

/*
 * Restores the code of a process whose recorder has stopped draining, or has died. Unless that
 * @is_final, new patches are to follow, and so none stays.
 */
const char *injector_leave(struct injector *injector, pid_t pid, bool is_final);

/* The same for good. It says what fails. */
void injector_leave_or_tell(struct injector *injector, pid_t pid);

/* The same for a process and its workers, when the drainer has died. */
void injector_clean_up(pid_t pid);

/* Restores what it can of @detours, whose switches are thrown. The recording goes on. */
void injector_undo(struct injector *injector, pid_t pid, const detour_list *detours);

/* Whether a recorder is draining what the process records. */
bool injector_is_recorded(const struct tracee *tracee, const struct residence *residence);

/* Lets the threads go, and keeps count of the pause. */
void injector_release(struct injector *injector, struct hold *hold);
