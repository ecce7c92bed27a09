# `make test`, `make lint` and `make format`. docs/testing.md says how to run parts of them.

UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(filter %_test.c,$(UNIT_SOURCES)))
UNIT_HELPERS := $(patsubst %,$(BUILD)/obj/%.o,$(filter-out %_test.c,$(UNIT_SOURCES)))

# An archive, so that a test links only the helpers that it uses.
$(BUILD)/unit/helpers.a: $(UNIT_HELPERS)
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) qcs $@ $^

$(UNIT_PROGRAMS): $(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.c.o $(BUILD)/unit/helpers.a \
		$(BUILD)/core.a
	$(call tell,LINK)
	$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

# It stands in for a few of the catalog's functions, and the first definition wins.
$(BUILD)/unit/pairing_test: override LDFLAGS += -Wl,--allow-multiple-definition

.PHONY: units test
units: $(UNIT_PROGRAMS)

# What the tests need in order to run aarch64's build in a guest.
CROSS := aarch64-linux-gnu
CROSS_MAKE = $(MAKE) $(ON_ALL_CORES) CROSS_COMPILE=$(CROSS)- SYSROOT=$(BUILD)/sysroot \
	BUILD=$(BUILD)/aarch64 CFLAGS=-O2

.PHONY: cross
cross: $(BUILD)/sysroot/complete
	+$(CROSS_MAKE) all

$(BUILD)/sysroot/complete: scripts/sysroot scripts/install-deps
	scripts/sysroot $(CROSS) $(@D) busybox libstdc++6 libunwind8 libunwind-14

test: $(if $(wildcard $(BUILD)/aarch64/weft),cross)
	$(MAKE) $(ON_ALL_CORES) all units
	if tests/run --list $(TESTS) | grep -qE '^(sanitized|fuzz)/'; then \
		$(MAKE) --no-print-directory sanitized; fi
	BUILD=$(BUILD) tests/run $(TESTS)

.PHONY: soak
soak: all
	SOAK=yes JOBS=1 BUILD=$(BUILD) tests/run --verbose ^soak/

# For a make that this one starts, unless the user has chosen a number of jobs.
ON_ALL_CORES = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

find_files = $(patsubst ./%,%,$(shell find . \( -name .git -o -name 'build*' -type d \) -prune \
	-o -type f \( $(1) \) -print | sort))
C_FILES = $(call find_files,-name '*.[ch]' -o -name '*.cpp')
JS_FILES = $(call find_files,-name '*.js')
SHELL_FILES = $(filter-out %.py,$(call find_files,-name '*.sh' -o -perm -u+x))
PYTHON_FILES = $(call find_files,-name '*.py')
PYTHON_SOURCES = $(filter-out tests/%,$(PYTHON_FILES))
RUFF = $(firstword $(wildcard $(shell scripts/install-conda --folder)/ruff/bin/ruff) ruff)

.PHONY: format lint lint-arch lint-format lint-js lint-layers lint-python lint-shell lint-tidy
format:
	clang-format -i $(C_FILES)
	$(if $(PYTHON_FILES),$(RUFF) format --quiet $(PYTHON_FILES))

lint:
	$(MAKE) $(ON_ALL_CORES) --keep-going --output-sync lint-arch lint-format lint-js lint-layers \
		lint-python lint-shell lint-tidy

lint-arch:
	@scripts/check-portable

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-layers:
	@scripts/check-layers

lint-python:
	@$(if $(PYTHON_FILES),$(RUFF) format --quiet --diff $(PYTHON_FILES))
	@$(if $(PYTHON_FILES),$(RUFF) check --quiet $(PYTHON_FILES))
	@$(if $(PYTHON_SOURCES),mypy --no-error-summary $(PYTHON_SOURCES))

# A node that is not Debian's would not find the modules of Debian's eslint.
lint-js:
	@NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 $(JS_FILES) tests/lint_css.cjs
	@tsc --noEmit --allowJs --checkJs --strict --target es2019 --lib es2019,dom $(JS_FILES)
	@NODE_PATH=/usr/share/nodejs node tests/lint_css.cjs $(call find_files,-name '*.css')

lint-shell:
	@$(if $(SHELL_FILES),shellcheck --external-sources $(SHELL_FILES))

lint-tidy:
	@$(MAKE) --no-print-directory $(addprefix tidy/,$(filter-out %.h,$(C_FILES)))

# `make tidy/format/writer.c` checks one file. The programs that get traced are not weft's own
# code, and each turns on the extensions that it needs.
TIDY_FLAGS = $(LANGUAGE) $(WARNINGS)
tidy/tests/scenarios/%.c tidy/tests/programs/%.c tidy/bench/%.c tidy/examples/%.c: \
	TIDY_FLAGS = -Wall -Wextra -Wno-unknown-attributes -Iinclude -Itests/scenarios \
	-isystem /usr/share/duktape
tidy/tests/programs/python/layouts.c: TIDY_FLAGS += -I. -isystem /usr/include/python3.11
tidy/%.cpp: TIDY_FLAGS = -std=c++20 -fsized-deallocation -Wall -Wextra -Wno-unknown-attributes -Itests/scenarios
tidy/tests/scenarios/aarch64_% tidy/tests/programs/aarch64_%: TIDY_FLAGS += --target=$(CROSS) -march=armv8.3-a+sve
tidy/arch/aarch64/%: TIDY_FLAGS = --target=$(CROSS) -Iarch/aarch64 $(LANGUAGE) $(WARNINGS)

# How far the analyser follows each function's paths. Its own 225000 takes several times as long.
TIDY_STEPS := 30000
tidy/%: %
	@clang-tidy --quiet $< -- -fno-caret-diagnostics $(TIDY_FLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)

include examples/rules.mk tests/fuzz/rules.mk
-include $(UNIT_SOURCES:%=$(BUILD)/obj/%.d)
