/* Brings seized threads to a stop at which their system calls can go on. */
#pragma once

#include "user/capture/inject/hold.h"

void stop_ask(struct held_thread *threads, size_t count);

/* Takes a stop. Returns false if the thread has gone. It may be running again, towards another. */
bool stop_note(struct held_thread *thread, int code);
