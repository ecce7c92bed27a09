/* Turns a folder that uftrace recorded into a trace. Nothing in the folder is trusted. */
#pragma once

#include <stdbool.h>

/* Says what is wrong and returns false if it cannot be done. @path is for messages. */
bool uftrace_import(int folder_fd, const char *path, int trace_fd);
