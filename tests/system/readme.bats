#!/usr/bin/env bats
# What the README shows. Its first transcript needs Claude Code, and is in real-agents.bats.

load helpers

@test "the README's transcript is what the commands print" {
    user_sh 'mkdir src; touch Makefile notes.txt src/main.c'
    sed -n '/^## Undo/,$p' "$SOURCE/README.md" | sed -n '/^```console/,/^```$/ { /^```/!p }' >"$WORK/shown"
    grep -q 'rm -rf' "$WORK/shown"
    sed -n 's/^\$ //p' "$WORK/shown" | while IFS= read -r command; do
        echo "$ $command"
        as_user script -qec "$command" /dev/null </dev/null | tr -d '\r' | sed /Landlock/d
    done >"$WORK/printed"
    diff -u <(sed -E 's/[0-9a-f]{8}/ID/' "$WORK/shown") <(sed -E 's/[0-9a-f]{8}/ID/' "$WORK/printed")
}
