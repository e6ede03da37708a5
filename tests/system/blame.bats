#!/usr/bin/env bats
# Who changed a path, and who wrote each line.
# variants: auto basic
# shellcheck disable=SC2016 # scripts for other shells

load helpers

# act NAME SCRIPT: a context of that name runs the script.
act() {
    as_user agentuser run --method "$METHOD" -q --name "$1" -- sh -ec "$2"
}

me() {
    as_user sh -ec "$1"
}

# blames FILE EXPECTED: the lines that are not the user's, each as TEXT=NAME.TURN or TEXT=AUTHOR.
blames() {
    local found
    found=$(as_user agentuser blame --json "$1" | jq -r '[.lines[] | select(.author != "user") |
        "\(.text)=\(if .name then "\(.name).\(.turn)" else .author end)"] | join(" ")')
    [[ $found == "$2" ]] || { echo "blame $1: \"$found\", not \"$2\"" && false; }
}

# lists EXPECTED PATH...
lists() {
    local found
    found=$(as_user agentuser list --json -- "${@:2}" | jq -r '[.contexts[].name] | join(" ")')
    [[ $found == "$1" ]] || { echo "list ${*:2}: \"$found\", not \"$1\"" && false; }
}

make_repository() {
    me 'git init -q -b main; git config user.name U; git config user.email u@example.org
        seq 20 >f; git add f; git commit -qm base'
}

@test "each line has its context and turn, and the user's lines have none" {
    me 'seq 20 >f'
    act p 'sed -i s/^2$/two/ f; agentuser checkpoint >/dev/null; echo end >>f'
    me 'sed -i "1i top" f; sed -i s/^5$/mine/ f'
    act q 'sed -i s/^9$/nine/ f; echo new >g'
    act r 'cat f >/dev/null; : >>f; touch h'
    me 'sed -i s/^10$/ten/ f'
    blames f 'two=p.1 nine=q.1 end=p.2'
    blames g 'new=q.1'
    lists 'p q' f
    lists 'q r' g h
    lists 'p q r' .
    lists '' nothing
    run as_user agentuser blame -- f
    [[ ${lines[0]} == '-          1  top' && ${lines[2]} == 'p turn 1   3  two' ]]
    run as_user agentuser list -- f
    [[ ${lines[1]} == p\ *ended*\ 1..2\ * ]]
    run as_user agentuser-tag get f
    assert_status 1
    assert_output_has 'changed by q, p (see agentuser list -- f'
    me 'sed -i "s/$/\r/" f'
    blames f 'two=p.1 nine=q.1 end=p.2'
}

@test "lines are followed through the agent's renames" {
    me 'mkdir d; seq 20 >d/f'
    act p 'sed -i.bak s/^2$/two/ d/f'
    act q 'sed -i s/^4$/four/ d/f; mv d/f d/g; sed -i s/^6$/six/ d/g'
    act r 'mv d e'
    act s 'cp e/g h; rm e/g'
    blames h 'two=p.1 four=q.1 six=q.1'
    blames e/f.bak ''
    lists 'p q r s' h
    lists 'p q r s' e
    lists 'p q' d/f
    act swapper 'mv h t; mv e/f.bak h; mv t e/f.bak'
    blames h ''
    blames e/f.bak 'two=p.1 four=q.1 six=q.1'
    as_user agentuser revert -y swapper
    blames h 'two=p.1 four=q.1 six=q.1'
    run act asker 'agentuser blame h'
    assert_output_has 'blame is for use outside a context'
}

@test "lines are followed through the user's renames" {
    make_repository
    act p 'sed -i s/^2$/two/ f'
    me 'mkdir d; git mv f d/g'
    blames d/g 'two=p.1'
    lists p d
    act q 'sed -i s/^4$/four/ d/g'
    me 'mv d/g h; sed -i s/^6$/mine/ h; seq 100 120 >other'
    blames h 'two=p.1 four=q.1'
    lists 'p q' h
    lists '' other
}

@test "lines keep their authors through commits, checkouts and stashes" {
    make_repository
    me 'git checkout -qb topic'
    act p 'sed -i s/^2$/two/ f'
    me 'git commit -qam two; git checkout -q main'
    blames f ''
    act q 'sed -i s/^9$/nine/ f'
    me 'git stash -q'
    act r 'sed -i s/^15$/fifteen/ f'
    me 'git commit -qam fifteen; git merge -q --no-edit topic; git stash pop -q'
    blames f 'two=p.1 nine=q.1 fifteen=r.1'
}

@test "what an agent brings back, moves or checks out is not its own" {
    make_repository
    me 'git checkout -qb topic; sed -i s/^5$/mine/ f; git commit -qam mine; git checkout -q main'
    act p 'git merge -q topic; agentuser checkpoint >/dev/null; echo end >>f'
    blames f 'mine=git end=p.2'
    act stasher 'sed -i s/^9$/nine/ f; agentuser checkpoint; git stash -q; git stash pop -q'
    blames f 'mine=git nine=stasher.1 end=p.2'
    act copier 'cp f f.new; agentuser checkpoint >/dev/null; mv f.new f'
    blames f 'mine=git nine=stasher.1 end=p.2'
    me 'printf "%s\n" "the first line of mine" "the second line of mine" 1 2 3 4 5 >g'
    act q 'sed -i 3d g'
    act r 'sed -i "2a 1" g'
    act s '{ tail -n +3 g; head -n 2 g; } >t; mv t g'
    blames g ''
}

@test "a revert takes lines away, a redo gives them back, and whoever writes them anew has them" {
    me 'seq 20 >f'
    act p 'sed -i s/^2$/two/ f'
    act q 'sed -i s/^9$/nine/ f; echo new >g'
    as_user agentuser revert -y q
    blames f 'two=p.1'
    as_user agentuser redo -y q
    blames f 'two=p.1 nine=q.1'
    blames g 'new=q.1'
    as_user agentuser revert -y q
    as_user agentuser revert -y p
    me 'sed -i s/^2$/two/ f'
    blames f ''
    act r 'sed -i s/^9$/nine/ f; echo new >g'
    blames f 'nine=r.1'
    blames g 'new=r.1'
    run as_user agentuser list -- g
    [[ ${lines[1]} == q\ *reverted* ]]
}

@test "a merge takes out one turn's lines, and a redo gives them back to it" {
    me 'seq 20 >f'
    act p 'sed -i s/^2$/two/ f; agentuser checkpoint; sed -i s/^9$/nine/ f; agentuser checkpoint
        sed -i s/^15$/fifteen/ f'
    me 'sed -i s/^5$/mine/ f'
    act q 'echo end >>f; mv f g'
    as_user agentuser revert -y --merge --turn 2 p
    blames g 'two=p.1 fifteen=p.3 end=q.1'
    as_user agentuser redo -y p
    blames g 'two=p.1 nine=p.2 fifteen=p.3 end=q.1'
    as_user agentuser revert -y --merge p
    me 'sed -i s/^12$/later/ g'
    blames g 'end=q.1'
    as_user agentuser redo -y --force p
    blames g 'two=p.1 nine=p.2 fifteen=p.3 end=q.1'
}

@test "blame outlasts keep, and ends with gc" {
    me 'seq 2000 >f'
    act p 'sed -i s/^2$/two/ f'
    as_user agentuser keep p
    me 'sed -i s/^5$/mine/ f'
    blames f 'two=p.1'
    run as_user agentuser list -- f
    [[ ${lines[1]} == p\ *kept* ]]
    as_user agentuser gc
    blames f ''
}

@test "a live context is seen, and a damaged cache is made anew" {
    me 'seq 5 >f'
    as_user agentuser create --method "$METHOD" --name p
    as_user agentuser run -q --context p -- sed -i 's/^2$/two/' f
    blames f 'two=p.1'
    as_user agentuser run -q --context p -- sed -i 's/^4$/four/' f
    [[ $(as_user agentuser blame f | grep -c '^p turn') == 2 ]]
    [[ $(as_user agentuser list --json -- f | jq -r '.contexts[].state') == live ]]
    as_user agentuser destroy p
    lists p f
    me 'truncate -s -9 "${XDG_STATE_HOME:-$HOME/.local/state}"/agentuser/contexts/*/edits'
    lists p f
}

@test "where a version is lacking, blame says so" {
    me 'seq 3 >f'
    act p 'echo four >>f'
    me 'rm "${XDG_STATE_HOME:-$HOME/.local/state}"/agentuser/contexts/*/saved/*'
    act q 'echo five >>f'
    blames f '1=unknown 2=unknown 3=unknown four=unknown five=q.1'
    run as_user agentuser blame f
    assert_output_has 'cannot tell who wrote 4 lines: a version is lacking in the history of p'
}

@test "blame shows control characters as text, and refuses what has no lines" {
    me 'printf "\ta\\\\n\033[2J" >f; printf "a\0" >binary; : >empty'
    run as_user agentuser blame f
    [[ $output == $'-  1  \ta\\n\\x1b[2J' ]]
    blames empty ''
    for file in binary . missing; do
        run as_user agentuser blame "$file"
        assert_status 1
        assert_output_has 'agentuser list -- PATH'
    done
    run as_user agentuser blame f empty
    assert_status 2
}
