#!/usr/bin/env bats
# The build's check of layers.mk, on a small tree of its own.

load helpers

# The Makefile and the check are the real ones. `high` may use `low`.
small_tree() {
    mkdir -p "$WORK"/tree/{agentuser/{low,high/deep},packaging,tests/fuzz}
    cd "$WORK/tree" || return
    cp "$SOURCE/Makefile" .
    cp "$SOURCE/tests/check-layers" tests
    touch packaging/rules.mk tests/fuzz/rules.mk
    # shellcheck disable=SC2016
    printf '%s\n' '$(call part,low)' '$(call part,high,low)' >layers.mk
    module low/a a
    module high/deep/b b a
    echo '#include "low/a.h"' >>agentuser/high/deep/b.h
    check
}

# module PATH FUNCTION [CALLED]: the call is declared on the spot, so that no include shows it.
module() {
    echo "void $2(void);" >"agentuser/$1.h"
    printf '#include "%s.h"\n%s\nvoid %s(void) { %s }\n' \
        "$1" "${3:+void $3(void);}" "$2" "${3:+$3();}" >"agentuser/$1.c"
}

check() {
    make -s SANITIZE= check-layers
}

# fails_with TEXT
fails_with() {
    run check
    assert_status 2
    assert_output_has "$1"
}

@test "the build refuses an upward call that no program reaches" {
    small_tree
    module low/unused unused b
    fails_with "agentuser/low/unused uses b, but agentuser/low may not use agentuser/high"
}

@test "the build refuses an upward include" {
    small_tree
    echo '#include "high/deep/b.h"' >agentuser/low/types.h
    fails_with "agentuser/low/types includes high/deep/b.h, but"
}

@test "the build refuses a circle of calls and includes within one part" {
    small_tree
    module low/c c a
    module low/d d c
    check
    echo '#include "low/d.h"' >>agentuser/low/a.h
    fails_with "in a circle"
    assert_output_has agentuser/low/c
}

@test "the build refuses a file in no part, and a function that is defined twice" {
    small_tree
    mkdir agentuser/stray
    module stray/e a
    fails_with "agentuser/stray/e.c is in no part"
    assert_output_has "a is defined in both"
}

@test "a part cannot use one that comes after it" {
    small_tree
    sed -i 's/part,low)/part,low,high)/' layers.mk
    fails_with "low uses high, which is not before it"
}
