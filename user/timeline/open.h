/* Finds the trace that a reading command is given: a file of weft's, or a folder of uftrace's. */
#pragma once

#define USUAL_TRACE "weft.data"
#define USUAL_FOLDER "uftrace.data"

/* The first of those two, unless only the second exists. */
const char *usual_trace(void);

/* A folder is converted into a file with no name. Says what is wrong and returns -1 on failure. */
int open_trace(const char *path);
