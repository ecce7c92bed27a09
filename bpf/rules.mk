# Each bpf/NAME.bpf.c becomes "bpf/NAME.skel.h", which embeds it as struct NAME_bpf. So only the
# build needs clang and bpftool.

BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g $(WARNINGS) -Wno-unused-parameter -I. \
	-Ivmlinux -Ivmlinux/$(ARCH) -ffreestanding $(addprefix -idirafter ,$(SYSTEM_HEADERS))

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
SKELETONS := $(BPF_SOURCES:%.bpf.c=$(BUILD)/generated/%.skel.h)

# Linking it leaves out the DWARF.
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(COMPILE_STAMP)
	$(call tell,BPF,$<)
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.whole $<
	$(BPFTOOL) gen object $@ $@.whole

# The analyser does not know that libbpf frees what a skeleton hands it.
$(SKELETONS): $(BUILD)/generated/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@.draft
	@sed -i -e '1i // NOLINTBEGIN' -e '$$a // NOLINTEND' $@.draft
	@mv $@.draft $@

SKELETON_USERS := $(shell grep -l '\.skel\.h"' $(bpf.sources))
$(SKELETON_USERS:%=$(BUILD)/obj/%.o) $(SKELETON_USERS:%=tidy/%): $(SKELETONS)
tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)

SYSCALL_NAMES := $(BUILD)/generated/syscall_names.inc
# Some numbers are given by way of other macros.
$(SYSCALL_NAMES): $(COMPILE_STAMP) bpf/rules.mk
	@mkdir -p $(@D)
	$(CC) -dM -E -include asm/unistd.h - </dev/null | \
		sed -En '/__NR_(syscalls|arch_specific_syscall) /d; s/^#define (__NR_([a-z0-9_]*)) .*/[\1] = "\2",/p' >$@
$(BUILD)/obj/user/capture/kernel/syscall_names.c.o tidy/user/capture/kernel/syscall_names.c: \
	$(SYSCALL_NAMES)

-include $(BPF_SOURCES:%.c=$(BUILD)/%.d)
