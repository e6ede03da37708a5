#!/usr/bin/env bats
# After a revert or a redo, the user's next build gives the code that is there.
# variants: auto acl basic auto@overlay
# shellcheck disable=SC2016,SC2154 # scripts for other shells; bats sets $output

load helpers

# put PATH: a file of the user's, from standard input.
put() {
    user_sh 'mkdir -p "$(dirname "$1")"; cat >"$1"' "$1"
}

# The program prints "old old", from main.c and word.h, after a word from each other source.
setup() {
    common_setup
    put word.h <<<'#define WORD "old"'
    put main.c <<<$'#include <stdio.h>\n#include "word.h"\nint main(void) { puts("old " WORD); }'
    put Makefile <<'END'
FROM = .
VPATH = $(FROM)
app: $(patsubst $(FROM)/%.c,%.o,$(wildcard $(FROM)/*.c)) ; $(CC) -o $@ $^
main.o: word.h
END
}

# add_source PATH WORD
add_source() {
    put "$1" <<<"#include <stdio.h>
        __attribute__((constructor)) static void say(void) { printf(\"$2 \"); }"
}

# assert_builds TEXT [DIRECTORY]: after the user's make there, the program prints that.
assert_builds() {
    user_sh 'mkdir -p "$1"; make -s -C "$1" -f "$PWD/Makefile" ${2:+"FROM=$PWD"}' "${2:-.}" "${2-}"
    assert_equal "$(as_user "${2:-.}/app")" "$1"
}

revert() {
    as_user agentuser revert --yes "$@"
}

redo() {
    as_user agentuser redo --yes "$@"
}

# For where the user has built over the agent's products, which are then left.
despite_conflicts() {
    run "$@"
    assert_status 1
}

times_of() {
    stat -c '%n %y' "$@"
}

@test "the agent built" {
    assert_builds 'old old'
    agent_sh 'sed -i s/old/new/ main.c; make -s; test "$(./app)" = "new old"'
    revert
    redo
    assert_builds 'new old'
    revert
    assert_builds 'old old'
    redo
    assert_builds 'new old'
}

@test "the user built the agent's version, however it was written" {
    local edit
    assert_builds 'old old'
    for edit in 'sed -i s/old/new/ main.c' 'text=$(<main.c); echo "${text/old/new}" >main.c' \
        'sed s/old/new/ main.c >draft; rm main.c; cp draft main.c; rm draft'; do
        agent_sh "$edit"
        assert_builds 'new old'
        revert
        assert_builds 'old old'
        redo
        assert_builds 'new old'
        revert
        assert_builds 'old old'
    done
}

@test "the user built with the agent's header" {
    assert_builds 'old old'
    agent_sh 'sed -i s/old/new/ word.h'
    assert_builds 'old new'
    local before
    before=$(times_of main.c Makefile)
    revert
    assert_builds 'old old'
    redo
    assert_builds 'old new'
    assert_equal "$(times_of main.c Makefile)" "$before"
}

@test "the user built a version that the agent then replaced" {
    start_agent
    step 'sed -i s/old/first/ main.c'
    assert_builds 'first old'
    step 'sed -i s/first/second/ main.c'
    stop_agent
    revert
    assert_builds 'old old'
}

@test "the user built between two contexts, and reverts both" {
    agent_sh --name first 'sed -i s/old/first/ main.c; echo "#define WORD \"first\"" >word.h'
    assert_builds 'first first'
    agent_sh --name second 'sed -i s/first/second/ main.c; echo "#define WORD \"second\"" >word.h'
    revert second
    revert first -- word.h
    assert_builds 'first old'
    revert first
    assert_builds 'old old'
}

@test "both built, and the user changed another source" {
    assert_builds 'old old'
    agent_sh 'sed -i s/old/new/ main.c; make -s'
    add_source mine.c mine
    assert_builds 'mine new old'
    despite_conflicts revert
    assert_builds 'mine old old'
    redo
    assert_builds 'mine new old'
}

@test "products that were stale before the agent built are stale again" {
    assert_builds 'old old'
    as_user sed -i s/old/mine/ word.h
    agent_sh 'make -s; ./app'
    revert
    assert_builds 'old mine'
}

@test "the build directory is outside the project" {
    assert_builds 'old old' ../out
    agent_sh 'sed -i s/old/new/ main.c word.h'
    assert_builds 'new new' ../out
    revert -- word.h
    assert_builds 'new old' ../out
    revert
    assert_builds 'old old' ../out
    redo
    assert_builds 'new old' ../out
    redo
    assert_builds 'new new' ../out
}

@test "the agent built in a directory of its own, and the user in another" {
    assert_builds 'old old' debug
    assert_builds 'old old' release
    agent_sh 'sed -i s/old/new/ word.h; make -s -C debug -f ../Makefile FROM=..'
    assert_builds 'old new' release
    revert
    assert_builds 'old old' debug
    assert_builds 'old old' release
}

@test "a partial revert takes only a source, or only the products" {
    assert_builds 'old old'
    agent_sh 'sed -i s/old/new/ main.c word.h; make -s'
    revert -- app main.o
    assert_builds 'new new'
    revert -- main.c
    assert_builds 'old new'
    redo
    assert_builds 'new new'
    agent_sh 'sed -i s/new/newer/ word.h; make -s'
    revert -- word.h
    assert_builds 'new new'
}

@test "a revert to a checkpoint, while the agent lives and has built" {
    start_agent
    step 'sed -i s/old/first/ main.c; make -s'
    as_user agentuser checkpoint
    step 'sed -i s/first/second/ main.c; make -s'
    revert --to 1 -- main.c
    assert_equal "$(step 'make -s; ./app')" 'first old'
}

@test "a source that the agent deleted is linked again" {
    add_source extra.c extra
    assert_builds 'extra old old'
    agent_sh 'rm extra.c'
    as_user rm app
    assert_builds 'old old'
    revert
    assert_builds 'extra old old'
}

@test "a source that the agent renamed is linked under its old name" {
    add_source extra.c extra
    assert_builds 'extra old old'
    agent_sh 'mv extra.c other.c; sed -i s/extra/other/ other.c'
    assert_builds 'other old old'
    revert
    assert_builds 'extra old old'
    redo
    assert_builds 'other old old'
}

@test "a header that the agent renamed over another" {
    put next.h <<<'#define WORD "next"'
    agent_sh 'mv next.h word.h'
    assert_builds 'old next'
    revert
    assert_builds 'old old'
    redo
    assert_builds 'old next'
}

# generate RULE: word.h is made from word.in by that rule.
generate() {
    put word.in <<<'#define WORD "old"'
    user_sh 'rm word.h; echo "$1 ; cp \$< \$@" >>Makefile' "$1"
    assert_builds 'old old'
}

@test "a generated header is made again from the source that the user edited" {
    local rule
    as_user cp Makefile plain
    for rule in 'word.h: word.in' '%.h: %.in' 'other.h word.h: $(FROM)/word.in'; do
        as_user cp plain Makefile
        generate "$rule"
        agent_sh 'sed -i s/old/new/ word.in; make -s'
        as_user sed -i s/new/mine/ word.in
        despite_conflicts revert
        assert_builds 'old mine'
    done
}

@test "a generated header that the agent edited by hand" {
    local rule
    as_user cp Makefile plain
    for rule in 'word.h: word.in' '%.h: %.in'; do
        as_user cp plain Makefile
        generate "$rule"
        agent_sh 'sed -i s/old/new/ word.h'
        assert_builds 'old new'
        revert
        assert_builds 'old old'
    done
}

@test "a source is no product for being named before a colon" {
    put rules <<'END'
main.c: word.h
main.c: FLAGS = -O; -g
%.c: %.template ; cp $< $@
%.h: force ; @:
END
    user_sh 'cat rules >>Makefile; touch -d "1 minute ago" main.c'
    assert_builds 'old old'
    agent_sh 'sed -i s/old/new/ main.c'
    assert_builds 'new old'
    revert
    assert_builds 'old old'
    agent_sh 'sed -i s/old/new/ word.h'
    assert_builds 'old new'
    revert
    assert_builds 'old old'
}

@test "old times come back where nothing has read the agent's version" {
    add_source extra.c extra
    assert_builds 'extra old old'
    as_user touch -d '1 minute ago' ./*
    local before edits='rm main.c'
    before=$(times_of ./*)
    # Without the view the agent owns what it writes, and our own reading of that may show.
    has_view && edits='sed -i s/old/new/ main.c; echo "#error" >word.h'
    agent_sh "$edits; rm extra.c"
    as_user agentuser diff >/dev/null
    revert
    assert_equal "$(times_of ./*)" "$before"
    as_user make -q
}

@test "--keep-times gives the old times even after a build" {
    local before left
    assert_builds 'old old'
    before=$(times_of main.c word.h)
    agent_sh 'sed -i s/old/new/ main.c word.h'
    left=$(times_of main.c word.h)
    assert_builds 'new new'
    revert --keep-times
    assert_equal "$(times_of main.c word.h)" "$before"
    as_user make -q
    as_user make -sB
    redo --keep-times
    assert_equal "$(times_of main.c word.h)" "$left"
}

assert_cargo_builds() {
    assert_equal "$(as_user cargo run -q --offline)" "$1"
}

@test "cargo gives the right code, whoever built" {
    put Cargo.toml <<<'package = {name = "app", version = "1.0.0", edition = "2021"}'
    put src/main.rs <<<'mod word; fn main() { println!("old {}", word::WORD) }'
    put src/word.rs <<<'pub const WORD: &str = "old";'
    assert_cargo_builds 'old old'
    agent_sh 'sed -i s/old/new/ src/word.rs'
    assert_cargo_builds 'old new'
    revert
    assert_cargo_builds 'old old'
    redo
    assert_cargo_builds 'old new'
    agent_sh 'sed -i s/old/new/ src/main.rs; cargo build -q --offline'
    as_user sed -i s/new/mine/ src/word.rs
    assert_cargo_builds 'new mine'
    despite_conflicts revert
    assert_cargo_builds 'old mine'
    redo
    assert_cargo_builds 'new mine'
}

@test "cargo runs a build script again, and heeds the old options" {
    put Cargo.toml <<<'package = {name = "app", version = "1.0.0", edition = "2021"}'
    put build.rs <<<'fn main() {
        let word = std::fs::read_to_string("word").unwrap();
        println!("cargo:rerun-if-changed=word\ncargo:rustc-env=WORD={word}") }'
    put word <<<old
    put src/main.rs <<<'fn main() { println!("{} {}", env!("WORD"), cfg!(debug_assertions)) }'
    assert_cargo_builds 'old true'
    agent_sh 'echo new >word; echo "profile.dev.debug-assertions = false" >>Cargo.toml'
    assert_cargo_builds 'new false'
    revert -- word
    assert_cargo_builds 'old false'
    revert
    assert_cargo_builds 'old true'
}

@test "another user's file that the group may write goes back, with a new time" {
    install -o peer -g crew -m 664 /dev/null shared
    agent_sh 'echo agent >>shared'
    as_user agentuser revert --yes
    [[ ! -s shared ]]
    as_user agentuser redo --yes
    assert_equal "$(<shared)" agent
}
