# `make bench`, and the workloads that bench/run asks for, as $(BUILD)/bench/MODE/WORKLOAD.

.PHONY: bench
bench: all
	BUILD=$(BUILD) bench/run $(BENCH)

# Always gcc at -O2, whatever builds weft, so that figures can be compared.
BENCH_FLAGS = -O2 -g -pthread $$(bash -c 'source tests/modes.sh; mode_flags $(notdir $(@D))')
DUKTAPE := /usr/share/duktape

$(BUILD)/bench/%/duk: BENCH_INPUTS = -I$(DUKTAPE) $(DUKTAPE)/duktape.c -lm
$(BUILD)/bench/%/sql: BENCH_INPUTS = -lsqlite3
$(BUILD)/bench/%/annotated: BENCH_INPUTS = -Iinclude

define bench_rule
$$(BUILD)/bench/%/$(basename $(notdir $(1))): $(1) $(2)
	@mkdir -p $$(@D)
	$(if $(filter %.cpp,$(1)),g++,gcc) $$(BENCH_FLAGS) -o $$@ $$< $$(BENCH_INPUTS)
endef
$(foreach source,fib.c threads.c,$(eval $(call bench_rule,bench/$(source),bench/fib.h)))
$(foreach source,annotated.c crowd.c duk.c json.cpp probed.c sql.c strings.c switches.c syscalls.c,\
	$(eval $(call bench_rule,bench/$(source))))

$(BUILD)/bench/no_mcount.so: bench/no_mcount.c
	@mkdir -p $(@D)
	gcc -O2 -shared -fPIC -o $@ $<

UNTUNED := $(BUILD)/bench/untuned
.PHONY: untuned-workloads
untuned-workloads: $(addprefix $(UNTUNED)/,regex jobs disasm words)

$(UNTUNED)/regex: bench/untuned/regex.cpp
	@mkdir -p $(@D)
	g++ -O2 -g -pg -o $@ $<
$(UNTUNED)/jobs: bench/untuned/jobs.c
	@mkdir -p $(@D)
	gcc -O2 -g -pg -pthread -o $@ $<
$(UNTUNED)/disasm: bench/untuned/disasm.c
	@mkdir -p $(@D)
	gcc -O2 -g -o $@ $< -l:libcapstone.a
$(UNTUNED)/words: bench/untuned/words.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -O -g -o $@ $<
