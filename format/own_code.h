/*
 * How libweft.so tells the BPF programs where it lies, so that its system calls and page faults are
 * not taken for the program's: it calls getpid with this, its address and its size as arguments.
 */
#pragma once

#define OWN_CODE_GREETING 0x7765667420617421
