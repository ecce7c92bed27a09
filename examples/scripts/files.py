"""Lists the files that a program opened, or tried to, and from where.

weft record -S files.py ./program
"""
# uftrace-option: -A ^(f?open|openat|opendir)(64)?$ -R ^(f?open|openat|opendir)(64)?$

from collections import defaultdict
from typing import Any

FAILURE = {
    **dict.fromkeys(["open", "open64", "openat", "openat64"], -1),
    **dict.fromkeys(["fopen", "fopen64", "opendir"], 0),
}

names: dict[int, dict[int, str]] = defaultdict(dict)  # by thread and depth
paths: dict[int, str] = {}


def uftrace_entry(ctx: dict[str, Any]) -> None:
    names[ctx["tid"]][ctx["depth"]] = ctx["name"]
    if ctx["name"] in FAILURE and "args" in ctx:
        paths[ctx["tid"]] = ctx["args"][1 if ctx["name"].startswith("openat") else 0]


def uftrace_exit(ctx: dict[str, Any]) -> None:
    if ctx["name"] not in FAILURE or ctx["tid"] not in paths:
        return
    outcome = "failed" if ctx.get("retval") == FAILURE[ctx["name"]] else "opened"
    caller = names[ctx["tid"]].get(ctx["depth"] - 1, "?")
    print(outcome, repr(paths.pop(ctx["tid"])), "in", caller)
