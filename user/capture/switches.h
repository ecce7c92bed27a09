/*
 * A program may switch tracing on and off by weft.h. That makes its threads take turns in the
 * recorder, so only a program that says it will pays for it.
 */
#pragma once

#include "user/capture/roster.h"

/* If a target has said so, puts every task under a filter that heeds switches, and returns true. */
bool switches_expect(struct roster *roster, struct catalog *catalog);
