# The benchmarks of `blame` and `list -- PATH`. A part of tests/bench/run.
#
# CONTEXTS=100  takes that many in place of 1,000.
# LARGE=2       makes that many contexts of 50,000 files in place of 10.
# shellcheck shell=bash disable=SC2016 # backquotes are for Markdown

# asking WHAT FILE: the rows of both commands. The peer is the target itself.
asking() {
    local round
    for ((round = 0; round < 2 * ROUNDS; round++)); do
        clock "blame $1" agentuser blame "$2"
        clock "list $1" agentuser list -- "$2"
        clock target sleep 0.2
    done
    row "\`blame\`, $1" "blame $1" target '`sleep 0.2`' 1
    row "\`list -- FILE\`, $1" "list $1" target '`sleep 0.2`' 1
}

# first_question WHAT
first_question() {
    clock "first $1" agentuser blame busy
    clock target sleep 0.2
    row "the first \`blame\` after $1" "first $1" target '`sleep 0.2`'
}

# Each context changes a line of one file of 1,000 lines, and each hundredth one of another.
blaming() {
    local count=${CONTEXTS:-1000} large=${LARGE:-10} i stores=$HOME_DIR/.local/state/agentuser/contexts
    enter_project
    seq -f 'line %.0f of a source file of the usual width' 1000 | tee busy >quiet
    for ((i = 0; i < count; i++)); do
        # shellcheck disable=SC2046 # a file's name, or none
        agentuser run -q -- sed -i "$((i % 1000 + 1))s/line/run $i/" busy $( ((i % 100)) || echo quiet)
    done
    first_question "$(with_commas "$count") runs"
    (($(agentuser blame busy | grep -c ' turn 1 ') == (count < 1000 ? count : 1000))) ||
        give_up 'blame has lost lines'
    asking 'one in 100 changed the file' quiet
    asking 'all changed the file' busy

    plant "$HOME_DIR/fifty" 50000
    agentuser run -q --read "$HOME_DIR/fifty" -- cp -r "$HOME_DIR/fifty" many
    local model
    model=$stores/$(agentuser list --json -- many/0/0.txt | jq -r '.contexts[0].context')
    rm "$model/edits"
    first_question 'a run that made 50,000 files'
    for ((i = 1; i < large; i++)); do
        cp -a "$model" "$stores/$(</proc/sys/kernel/random/uuid)"
    done
    asking "one in 100, and $large more have 50,000 files" quiet
    asking "all, and $large more have 50,000 files" busy
    leave_project
}
