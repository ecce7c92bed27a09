/* The flight recorder's snapshots: who asks for one, when it is taken, and the thread that saves
 * it. */
#pragma once

#include "user/capture/destination.h"
#include "user/capture/roster.h"

struct snapshots;

struct snapshots *snapshots_create(struct roster *roster, struct destination *destination);

/* The signal that asks weft for one, or 0; and the line that tells the user so. */
int snapshots_signal(const struct record_options *options);
void snapshots_announce(const struct record_options *options, pid_t front);

/*
 * Asks for a snapshot of the events up to @time_ns. Any thread of the recorder may, at any time.
 * @snapshots is a struct snapshots, as in a round, or NULL without --flight; then nothing happens.
 * @reason ends the sentence "a snapshot was taken", as in "at a call of abort".
 */
void snapshots_request(void *snapshots, uint64_t time_ns, const char *reason);

/* The same for the user's own request, which is not rationed. */
void snapshots_demand(struct snapshots *snapshots, uint64_t time_ns, const char *reason);

/* A process has ended with this status, as from waitpid. @snapshots may be NULL. */
void snapshots_note_end(struct snapshots *snapshots, pid_t pid, int wait_status);

/* Takes those that the last round and roll call have reached. @snapshots may be NULL. */
void snapshots_serve(struct snapshots *snapshots);
bool snapshots_are_asked_for(const struct snapshots *snapshots);

/* Call before the last round, and after all tasks have ended. The second waits for every file. */
void snapshots_prepare_last(struct snapshots *snapshots);
void snapshots_finish(struct snapshots *snapshots);
