# Builds build/weft and build/libweft.so. `make help` lists the targets and the variables.

VERSION := 0.1

.PHONY: all clean help
all:

WILL_BUILD := $(filter-out clean features help uninstall,$(or $(MAKECMDGOALS),all))

# CROSS_COMPILE is the prefix of another architecture's tools. Its libraries are those of Debian's
# multiarch packages, or those that scripts/sysroot has unpacked into SYSROOT.
ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ifeq ($(ARCH),)
$(error cannot run the compiler '$(CC)'; run scripts/install-deps, or name another with CC=)
else ifeq ($(wildcard arch/$(ARCH)/rules.mk),)
$(error weft does not run on '$(ARCH)', which $(CC) builds for)
endif
ifdef SYSROOT
override CC += --sysroot=$(abspath $(SYSROOT))
endif
SYSTEM_HEADERS := $(SYSROOT)/usr/include/$(ARCH)-linux-gnu $(SYSROOT)/usr/include

CFLAGS ?= -O2 -g

include mk/folder.mk mk/features.mk arch/$(ARCH)/rules.mk

WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
LANGUAGE := -std=gnu11 -fsigned-char -D_GNU_SOURCE -DWEFT_VERSION='"$(VERSION)"' -I. -Iarch \
	-Iarch/$(ARCH) -isystem $(BUILD)/generated
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

# For weft alone: the library is as the hooks' assembly expects it, whatever is asked for.
ifeq ($(LTO),1)
LTO_FLAGS := $(if $(findstring Clang,$(COMPILER_VERSION)),-flto=thin,-flto=auto)
endif
LINK = $(CC) $(CFLAGS) $(LTO_FLAGS) $(LDFLAGS)

# Loading these as shared libraries doubles the time that weft takes to start, but some
# distributions have no archives.
ARCHIVES := $(foreach feature,$(BUILT),$($(feature).archives)) capstone iberty
archive = $(if $(filter /%,$(shell $(CC) -print-file-name=lib$(1).a)),-l:lib$(1).a,-l$(1))
LIBRARIES = $(foreach name,$(ARCHIVES),$(call archive,$(name))) $(SHARED_LIBRARIES)
SHARED_LIBRARIES := -ldw -lelf -lzstd -lz -lm -pthread

CORE_SOURCES := $(filter-out $(LEFT_OUT), \
	$(wildcard format/*.c user/*/*.c user/*/*/*.c arch/$(ARCH)/*.c))
COMMAND_SOURCES := $(wildcard cmd/*.c)
INPROC_SOURCES := $(wildcard inproc/*.c inproc/*/*.c arch/$(ARCH)/inproc/*.[cS])

CORE_OBJECTS := $(CORE_SOURCES:%=$(BUILD)/obj/%.o)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%=$(BUILD)/obj/%.o)
INPROC_OBJECTS := $(INPROC_SOURCES:%=$(BUILD)/pic/%.o)

# The library runs between any two functions of the program, so it touches no vector register and
# calls nothing, not even memcpy. It starts before every other object and is never unloaded.
INPROC_CFLAGS := -fPIC -fvisibility=hidden -ftls-model=initial-exec -ffreestanding \
	$(ARCH_INPROC_CFLAGS) -fno-stack-protector -U_FORTIFY_SOURCE -fno-sanitize=all -fno-lto
INPROC_LDFLAGS := -shared -nostartfiles -Wl,-z,now,-z,initfirst,-z,nodelete,-z,defs \
	$(ARCH_INPROC_LDFLAGS) -Wl,--version-script=inproc/exports.map

# A compiler goes by its version, so cc, gcc and `ccache gcc` are one. Warnings change no object.
COMPILE_STAMP := $(BUILD)/stamps/compile
LINK_STAMP := $(BUILD)/stamps/link
COMPILED_WITH := $(VERSION) $(ARCH) $(COMPILER_VERSION) $(filter -%,$(CC)) $(CPPFLAGS) $(CFLAGS) \
	$(LTO_FLAGS) $(INPROC_CFLAGS)
LINKED_WITH := $(LDFLAGS) $(ARCHIVES) $(SHARED_LIBRARIES) $(INPROC_LDFLAGS) $(CORE_SOURCES) \
	$(COMMAND_SOURCES) $(INPROC_SOURCES)
FEATURE_TABLE := $(BUILD)/generated/features.inc
$(eval $(call stamp,$(COMPILE_STAMP),COMPILED_WITH))
$(eval $(call stamp,$(LINK_STAMP),LINKED_WITH))
$(eval $(call stamp,$(FEATURE_TABLE),FEATURE_ROWS,$$(if $$(SILENT),,echo Features: && $$(show_features))))

all: $(FEATURE_TABLE) $(BUILD)/weft $(BUILD)/libweft.so

$(BUILD)/weft: $(COMMAND_OBJECTS) $(BUILD)/core.a
	$(call tell,LINK)
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/core.a: $(CORE_OBJECTS) $(LINK_STAMP)
	$(call tell,AR)
	$(RM) $@
	$(AR) qcs $@ $(CORE_OBJECTS)

$(BUILD)/libweft.so: $(INPROC_OBJECTS) $(LINK_STAMP) inproc/exports.map
	$(call tell,LINK)
	$(CC) $(INPROC_LDFLAGS) -o $@ $(INPROC_OBJECTS)

# Pairing two counters in a vector register only slows these loops.
$(BUILD)/obj/user/analysis/%.o: COMPILE += -fno-tree-slp-vectorize

$(BUILD)/obj/%.o: % $(COMPILE_STAMP)
	$(call tell,CC,$<)
	@mkdir -p $(@D)
	$(COMPILE) $(LTO_FLAGS) -c -o $@ $<

$(BUILD)/obj/user/base/features.c.o tidy/user/base/features.c: $(FEATURE_TABLE)
$(BUILD)/obj/user/values/prototypes.c.o: $(wildcard user/values/*.protos arch/$(ARCH)/*.protos)
$(BUILD)/obj/user/output/dump/svg.c.o: user/output/dump/flame.js user/output/dump/flame.css

# The optimiser does not see the symbols that a file's own assembly defines, as EMBED's does.
ifdef LTO_FLAGS
WITH_ASSEMBLY := $(shell grep -lE '^(EMBED|__asm__)' $(CORE_SOURCES) $(COMMAND_SOURCES))
$(WITH_ASSEMBLY:%=$(BUILD)/obj/%.o): private LTO_FLAGS :=
endif

$(BUILD)/pic/%.o: % $(COMPILE_STAMP)
	$(call tell,CC,$<)
	@mkdir -p $(@D)
	$(COMPILE) $(INPROC_CFLAGS) -c -o $@ $<

help:
	@cat mk/help.txt

include bpf/rules.mk user/output/page/rules.mk man/rules.mk mk/install.mk
-include $(wildcard tests/rules.mk bench/rules.mk)
-include $(CORE_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d) $(INPROC_OBJECTS:.o=.d)
