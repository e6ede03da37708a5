# The benchmarks of commands after many past contexts. A part of tests/bench/run.
#
# CONTEXTS=1000  takes that many in place of 10,000.
# shellcheck shell=bash disable=SC2016 # backquotes are for Markdown

# make_past STATE COUNT COMMAND...: records of that many contexts that ran the command in the project.
# One is real, and the others are copies of its store.
make_past() {
    XDG_STATE_HOME=$1 agentuser run -q -- "${@:3}"
    python3 - "$1/agentuser/contexts" "$2" <<'END'
import pathlib, sys, uuid
stores = pathlib.Path(sys.argv[1])
model = next(stores.glob("*-*"))
parts = [(part.relative_to(model), part.read_bytes() if part.is_file() else None)
         for part in sorted(model.rglob("*"))]
for _ in range(int(sys.argv[2]) - 1):
    copy = stores / str(uuid.uuid4())
    copy.mkdir(0o700)
    for name, content in parts:
        (copy / name).mkdir(0o700) if content is None else (copy / name).write_bytes(content)
END
}

# after_many WORK TARGET DIRECTORY ARGUMENT...: a row for a command, with the records in ../many and
# with those in ../few. An @ stands for the digits of the latest context.
after_many() {
    local round state words=("${@:4}")
    local -A digits
    for state in many few; do
        digits[$state]=$(XDG_STATE_HOME=$PWD/../$state agentuser files --json | jq -r '.context[:8]')
    done
    for ((round = 0; round < 10 * ROUNDS; round++)); do
        for state in many few; do
            clock "$1 $state" env -C "$3" "XDG_STATE_HOME=$PWD/../$state" agentuser \
                "${words[@]/@/${digits[$state]}}"
        done
    done
    row "$1" "$1 many" "$1 few" 'after 10' "$2"
}

# The past contexts changed nothing, and the latest made a file.
listing() {
    local count=${CONTEXTS:-10000} state
    enter_project
    mkdir below
    make_past "$PWD/../many" $((count - 1)) true
    make_past "$PWD/../few" 9 true
    for state in many few; do
        XDG_STATE_HOME=$PWD/../$state agentuser run -q -- sh -c "echo text >$state"
        clock "first $state" env "XDG_STATE_HOME=$PWD/../$state" agentuser list
    done
    row 'the first `list` of records that no command has seen' 'first many' 'first few' 'of 10'
    after_many "\`list\` after $(with_commas "$count") contexts" 5 . list
    after_many '`files`' '' . files
    after_many '`files` in a subdirectory' '' below files
    after_many '`diff`' '' . diff
    after_many '`revert --dry-run`' '' . revert --dry-run
    after_many '`files` by the digits that a run prints' '' . files @
    after_many '`run -- true`' '' . run -- true
    leave_project
}

# Each past context has a file to take back, and so a row.
listing_changes() {
    local count=${CONTEXTS:-10000} state round
    enter_project
    make_past "$PWD/../many" "$count" sh -c 'echo text >many'
    make_past "$PWD/../few" 10 sh -c 'echo text >few'
    for ((round = 0; round <= ROUNDS; round++)); do
        for state in many few; do
            clock "$((round > 0)) $state" env "XDG_STATE_HOME=$PWD/../$state" agentuser list
        done
    done
    row "\`list\` of $(with_commas "$count") contexts with a change each" '1 many' '1 few' 'of 10'
    leave_project
}
