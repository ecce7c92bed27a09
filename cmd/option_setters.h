/* The ways to read an option's value. struct option_row has their contract. */
#pragma once

#include "cmd/options.h"

typedef const char *option_setter(void *member, const struct option_row *row, const char *text);

option_setter set_nothing;
option_setter set_flag;
option_setter set_text;
option_setter set_choice;
option_setter set_color;
option_setter set_format;
option_setter set_leaks;
option_setter set_count;
option_setter set_sample_rate;
option_setter set_duration;
option_setter set_long_duration;
option_setter set_file_size;
option_setter set_budget;
option_setter set_flight_size;
option_setter set_port;
option_setter add_pattern;
option_setter add_slow;
option_setter set_trace;
option_setter add_signal;
option_setter add_watch;
option_setter add_prototypes;
option_setter add_tids;
option_setter set_range;
option_setter set_diff_policy;
