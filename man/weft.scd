# DESCRIPTION

weft shows what a C, C++, Rust or Python program did: every call, nested and timed,
with its arguments, its library calls and the kernel beneath. It takes the command
line of *uftrace*(1), and reads the folders that uftrace records.

A program that is built with *-pg* or *-finstrument-functions* is traced as it is.
Any other is patched in memory, and needs no rebuild.

Options may stand before or after the command. They end at the program's name, or
at *--*. A name without a slash is looked for on *PATH*, and then in the current
folder. *weft* _COMMAND_ *--help* shows the manual of a command, with the options
that it takes, and *-h* only lists those.

# EXAMPLES

Run a program, then show its calls:

```
weft ./program
```

Keep a trace in _weft.data_, and look at it in three ways:

```
weft record ./program
weft replay -F parse -t 10us
weft report
weft graph
```

Find out what this machine allows:

```
weft doctor
```

# NAMING FUNCTIONS

A _FUNC_ is a name, such as *parse* or *json::parser::parse*, or an extended regular
expression, such as *^json\_*. With *--match=glob* it is a wildcard pattern.
*FUNC@MODULE* keeps to the files whose names start so, and *.@libz* is all of
that library. One option may hold several, between semicolons.

# EXIT STATUS

*record* and *live* exit with the program's status, or with 128 plus its signal. A
command that reads a trace exits with 0 if it could, even in part, and otherwise
with 1. Whatever a trace lacks is said on standard error.

# ENVIRONMENT

*TMPDIR*
	holds the traces that are not kept

*PAGER*
	shows long output on a terminal; *less* by default

*NO\_COLOR*
	turns colour off

*DEBUGINFOD\_URLS*
	names servers to ask for the symbols of stripped files

*WEFT\_DATA*
	names the trace to read in place of _weft.data_

*FTRACE*, *FTRACE\_PROGRAM*
	steer _libweft.so_ when *LD\_PRELOAD* alone loads it; see _docs/ftrace.md_

*WEFT\_TOKEN*
	is the secret that *record --host* and *recv* share

# FILES

_weft.data_
	the trace, unless *-d* names another

_PREFIX/lib/weft/libweft.so_
	what weft loads into a program

_PREFIX/include/weft.h_
	scopes, marks and counters, for a program's source

_PREFIX/share/doc/weft_
	the reference pages, under _docs_, and scripts, under _examples_
