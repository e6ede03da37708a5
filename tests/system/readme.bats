#!/usr/bin/env bats
# What the README shows.

load helpers

@test "the README's transcript is what the commands print" {
    user_sh 'mkdir src; touch Makefile notes.txt src/main.c'
    sed -n '/^```console/,/^```$/ { /^```/!p }' "$SOURCE/README.md" >"$WORK/shown"
    grep -q 'rm -rf' "$WORK/shown"
    sed -n 's/^\$ //p' "$WORK/shown" | while IFS= read -r command; do
        echo "$ $command"
        as_user script -qec "$command" /dev/null </dev/null | tr -d '\r' | sed /Landlock/d
    done >"$WORK/printed"
    diff -u <(sed -E 's/[0-9a-f]{8}/ID/' "$WORK/shown") <(sed -E 's/[0-9a-f]{8}/ID/' "$WORK/printed")
}
