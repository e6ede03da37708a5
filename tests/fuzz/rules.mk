# The fuzzers: one program for each tests/fuzz/*.c. tests/fuzz/run builds and runs them.

FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/*.c))

fuzz: ## fuzz each parser for SECONDS (60) under ASan and UBSan; ONLY="plan ini" picks
	tests/fuzz/run --seconds $(or $(SECONDS),60) $(ONLY)

fuzzers: $(FUZZERS)

$(FUZZERS): $(BUILD)/fuzzers/%: $(BUILD)/tests/fuzz/%.o $(call archives,$(PARTS))
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(call libraries,$(PARTS))

.PHONY: fuzz fuzzers
