# This architecture's share of the build.

# Returns come back into the stubs from anywhere, so the library's own pages must not be guarded.
ARCH_INPROC_CFLAGS := -mgeneral-regs-only -mno-outline-atomics -mbranch-protection=none

# Only this linker lets an unwind table hold addresses, as that of the stubs does.
ARCH_INPROC_LDFLAGS := -fuse-ld=bfd -Wl,-z,max-page-size=65536
