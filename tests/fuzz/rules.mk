# `make sanitized`: weft, the units and the fuzzers, by clang with ASan and UBSan.

# -O1 would take four times as long to build, which the tests do not win back.
SANITIZED_CFLAGS := -O0 -gline-tables-only -fsanitize=address,undefined \
	-fsanitize-coverage=inline-8bit-counters,pc-table
SANITIZED_CC ?= clang

# Telling libFuzzer of each comparison is slow, and helps only where input is parsed.
FUZZ_PARSERS := cmd/% format/catalog.% format/shape.% user/base/units.% user/filter/condition.% \
	user/filter/trigger.% user/output/ftrace/config.% user/remote/% user/timeline/uftrace/% \
	user/values/spec.% user/capture/pairing.% user/capture/python/%
ifneq ($(findstring sanitize-coverage,$(CFLAGS)),)
$(addprefix $(BUILD)/obj/,$(FUZZ_PARSERS)): COMPILE += -fsanitize-coverage=trace-cmp
$(BUILD)/pic/%.o: COMPILE += -fno-sanitize-coverage=inline-8bit-counters,pc-table
endif

FUZZ_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,$(wildcard tests/fuzz/*.c))
FUZZ_WRAPS := exit fclose fopen message_log_to tgkill tick_span_advance tick_span_now

# libFuzzer has a main(), and weft's stands beside the table of commands.
$(BUILD)/obj/cmd/no_main.o: $(BUILD)/obj/cmd/main.c.o
	objcopy --localize-symbol=main $< $@

$(BUILD)/fuzz: $(FUZZ_OBJECTS) $(subst /main.c.o,/no_main.o,$(COMMAND_OBJECTS)) $(BUILD)/core.a
	$(call tell,LINK)
	$(LINK) -fsanitize=fuzzer $(FUZZ_WRAPS:%=-Wl,--wrap=%) -o $@ $^ $(LIBRARIES)

.PHONY: sanitized
sanitized:
	$(MAKE) $(ON_ALL_CORES) CC='$(SANITIZED_CC)' CFLAGS='$(SANITIZED_CFLAGS)' LTO= \
		BUILD=$(BUILD)/sanitized all units $(BUILD)/sanitized/fuzz

-include $(FUZZ_OBJECTS:.o=.d)
