#!/usr/bin/env bats
# revert --merge, --patch and --turn.
# variants: auto
# shellcheck disable=SC2016 # for the user's and the agent's shells

load helpers
load terminal

revert() {
    as_user agentuser revert --yes "$@"
}

# The lines of a file that are no plain numbers.
words() {
    grep -v '^[0-9]*$' "${1:-f}" | xargs
}

# The lines that `diff` adds and removes.
patch_lines() {
    as_user agentuser diff "$@" | grep '^[-+][^-+]' | xargs
}

# pick KEYS [OPTION...]: answers `revert -p` with each word.
pick() {
    user_sh 'set -f; printf "%s\n" $1 | agentuser revert -p "${@:2}"' "$@"
}

assert_nothing_left() {
    assert_equal "$(as_user agentuser files --json | jq -c '[.files[].path]')" '[]'
}

@test "a conflict that would merge says so, and --merge keeps the user's lines, mode and xattrs" {
    user_sh 'seq 9 >f'
    agent_sh 'sed -i "5s/.*/agent/; 8d" f'
    user_sh 'sed -i "4s/.*/above/; 6s/.*/below/" f; chmod 640 f; setfattr -n user.note -v mine f'
    remember "$PROJECT"
    run revert
    assert_status 1
    assert_output_has 'changed since (--force overrides that); --merge would'
    assert_equal "$(revert --json | jq -r '.files[0].merge')" possible
    assert_unchanged
    assert_equal "$(revert --merge --json | jq -r '.files[0].merge')" merged
    assert_equal "$(xargs <f) $(stat -c %a f) $(getfattr --only-values -n user.note f)" \
        '1 2 3 above 5 below 7 8 9 640 mine'
    assert_nothing_left
    revert --force
    assert_equal "$(words)" 'above below'
    as_user agentuser redo --yes
    assert_equal "$(xargs <f)" '1 2 3 above agent below 7 9'
    assert_equal "$(patch_lines)" '-5 +agent -8'
    refused revert
    revert --merge
    assert_equal "$(words)" 'above below'
}

@test "an overlap leaves the file whole and shows the lines, and binary files are never merged" {
    user_sh 'seq 9 | tee f g >db.bin; printf "\0" >>db.bin
        sqlite3 a.db "create table t(x)"'
    agent_sh 'sed -i "1s/.*/one/; 5s/.*/agent/" f g db.bin; sqlite3 a.db "insert into t values(1)"'
    user_sh 'sed -i "5s/.*/user\x1b/" f; sed -i 9s/.*/user/ g db.bin
        sqlite3 a.db "insert into t values(2)"; cp f db.bin a.db ~'
    run revert --merge
    assert_status 1
    assert_output_has $'  at line 5:\n    before | 5\n    agent  | agent\n    since  | user\\x1b'
    assert_output_has 'db.bin: it was changed since (--force overrides that); it cannot be merged'
    for name in f db.bin a.db; do cmp $name "$USER_HOME/$name"; done
    assert_equal "$(words g)" user
    assert_equal "$(revert --merge --json -- f | jq -c '.files[0].overlaps[] | [.line, .agent]')" \
        '[5,"agent\n"]'
}

@test "line ends, a missing last newline, byte order marks and encodings survive" {
    user_sh 'printf "\xef\xbb\xbfa\r\nb\r\nc" >dos; printf "\xe9\nb\nc" >latin
        printf "\xef\xbb\xbf\xc4\x8a\nb\nc\n" | iconv -f utf-8 -t utf-16le >wide'
    agent_sh 'sed -i "s/a/A/; s/c/C/" dos; LC_ALL=C sed -i "s/b/\xfc/" latin; sed -i s/b/B/ wide'
    user_sh 'printf "\r\nd" >>dos; printf "\n\xe0\n" >>latin; sed -i s/c/U/ wide'
    revert --merge
    cmp dos <(printf '\xef\xbb\xbfa\r\nb\r\nc\r\nd')
    cmp latin <(printf '\xe9\nb\nc\n\xe0\n')
    cmp wide <(printf '\xff\xfe\x0a\x01\n\0b\0\n\0U\0\n\0')
}

@test "the user's edit between two of the agent's is kept, and so is one to a new file" {
    user_sh 'seq 9 >f'
    start_agent
    step 'sed -i 1s/.*/one/ f; mkdir d; echo agent >d/new'
    as_user agentuser files
    user_sh 'sed -i 2s/.*/user/ f; echo user >>d/new'
    step 'sed -i 3s/.*/two/ f'
    stop_agent
    revert --merge
    assert_equal "$(xargs <f) $(<d/new)" '1 user 3 4 5 6 7 8 9 user'
    as_user agentuser redo --yes
    assert_equal "$(words) $(words d/new)" 'one user two agent user'
}

@test "a merge follows the agent's renames, the user's and another context's" {
    user_sh 'for name in a b c; do seq -f "$name%g" 9 >$name; done; mkdir d'
    agent_sh --name first 'sed -i 1s/.*/agent/ a b c; mv a a2'
    user_sh 'sed -i 9s/.*/user/ a2; mv b d/b2; echo user >>d/b2'
    agent_sh 'mv c c2; sed -i 9s/.*/later/ c2'
    revert first --merge
    assert_equal "$(echo ./* d/*) $(sed -sn '1p;$p' a d/b2 c2 | xargs)" \
        './a ./c2 ./d d/b2 a1 user b1 user c1 later'
    assert_equal "$(as_user agentuser files first --json | jq -c '[.files[].path]')" '[]'
    as_user agentuser redo first --yes
    assert_equal "$(sed -sn '1p;$p' a2 d/b2 c2 | xargs)" 'agent user agent user agent later'
    revert first --merge
    assert_equal "$(sed -sn '1p;$p' a d/b2 c2 | xargs)" 'a1 user b1 user c1 later'
}

@test "a store with no copy of the agent's version says why it cannot merge" {
    user_sh 'seq 9 >f'
    agent_sh 'sed -i 1s/.*/agent/ f'
    user_sh 'sed -i 9s/.*/user/ f; rm -r ~/.local/state/agentuser/contexts/*/{left,sums}'
    run revert --merge
    assert_status 1
    assert_output_has 'no copy was kept'
    assert_equal "$(words)" 'agent user'
}

@test "a terminal is offered the merge" {
    user_sh 'seq 9 >f'
    agent_sh 'sed -i 1s/.*/agent/ f'
    user_sh 'sed -i 9s/.*/user/ f'
    open_terminal
    enter 'agentuser revert; echo status $?'
    shows 'Merge 1 file'
    enter y
    shows 'Revert 1 change'
    enter y
    shows 'status 0'
    close_terminal
    assert_equal "$(words)" user
}

@test "--patch takes the hunks that are picked, and the rest can follow" {
    user_sh 'seq 60 >f; echo old >gone'
    agent_sh 'sed -i "1s/.*/a/; 3s/.*/b/; 20s/.*/c/; 40s/.*/d/; 60s/.*/e/" f
        rm gone; mkdir new; touch new/{1,2}'
    user_sh 'sed -i 21s/.*/user/ f'
    run pick 'q'
    assert_output_has 'nothing was picked'
    run pick '? s n y j J K k y /^.e y g4 n n s y n'
    assert_status 0
    assert_output_has 'e - edit this hunk'
    assert_equal "$(words) $(echo ./* new/*)" 'a user d ./f ./new new/2'
    assert_equal "$(patch_lines -- f)" '-1 +a -40 +d'
    pick 'd y n'
    assert_equal "$(words) $(<gone)" 'a user d old'
    revert
    assert_equal "$(words) $(echo ./*) $(wc -l <f)" 'user ./f ./gone 60'
    assert_nothing_left
    for _ in 1 2 3; do as_user agentuser redo --yes; done
    assert_equal "$(words) $(echo ./* new/*)" 'a b c user d e ./f ./new new/1 new/2'
}

@test "--patch has a hunk edited by the user's own editor, outside the project" {
    user_sh 'printf "1\n2\n3" >f'
    make_repository
    agent_sh 'printf "1\nx\ny\n3" >f; chmod +x f'
    user_sh 'git config core.editor false
        echo "pwd >~/where; sed -i s/^+y/\ y/ \"\$1\"" >~/good; echo "sed -i /^+y/d \"\$1\"" >~/bad'
    run user_sh 'printf "n\ne\nn\n" | EDITOR="sh ~/bad" agentuser revert -p'
    assert_output_has 'does not apply'
    user_sh 'printf "n\ne\n" | EDITOR="sh ~/good" agentuser revert -p'
    cmp f <(printf '1\n2\ny\n3')
    [[ -x f && $(<"$USER_HOME/where") != "$PROJECT"* ]]
    revert
    cmp f <(printf '1\n2\n3')
    [[ ! -x f ]]
}

@test "turns go back one by one while the agent lives, with their files, directories and renames" {
    user_sh 'seq 9 | tee f r >old; mkdir dir; echo in >dir/in'
    start_agent
    step 'sed -i 1s/.*/one/ f r; echo 1 >first; agentuser checkpoint'
    step 'sed -i 2s/.*/two/ f; mkdir -p n/m; echo 2 >n/m/x; rm old; mv r r2; mv dir dir2
        agentuser checkpoint'
    step 'sed -i 3s/.*/three/ f r2; mv first first2'
    revert --turn 2 --merge
    assert_equal "$(words) $(words r) $(echo ./*)" 'one three one three ./dir ./f ./first2 ./old ./r'
    assert_equal "$(patch_lines -- f)" '-1 +one -3 +three'
    assert_equal "$(patch_lines --turn 2 -- f)" '-2 +two'
    run revert --turn 2
    assert_status 0
    assert_output_has 'nothing to revert'
    step 'echo four >>f'
    revert --turn 1 --merge
    assert_equal "$(words) $(words r) $(echo ./*)" 'three four three ./dir ./f ./old ./r'
    revert --turn 3..4 --merge
    stop_agent
    assert_equal "$(cat f r old)" "$(seq 9 && seq 9 && seq 9)"
    assert_nothing_left
}

@test "a turn's commit goes back unless it has been built on" {
    user_sh 'seq 9 >f'
    make_repository
    agent_sh 'for n in 1 2 3; do
        sed -i "${n}s/.*/turn$n/" f; git commit -qam turn$n; agentuser checkpoint; done'
    revert --turn 3
    assert_equal "$(user_sh 'git log --format=%s; git status -s' | xargs)" 'turn2 turn1 first'
    run revert --turn 1 --merge
    assert_output_has 'what the agent committed stays'
    assert_equal "$(user_sh 'git fsck --no-dangling; git log --format=%s; git status -s' | xargs)" \
        'turn2 turn1 first M f'
    assert_equal "$(words)" turn2
    as_user agentuser redo --yes
    as_user agentuser redo --yes
    assert_equal "$(user_sh 'git log --format=%s; git status -s' | xargs)" 'turn3 turn2 turn1 first'
    revert --turn 3
    revert --turn 2
    assert_equal "$(user_sh 'git log --format=%s; git status -s' | xargs)" 'turn1 first'
    revert
    assert_equal "$(user_sh 'git fsck --no-dangling; git log --format=%s; git status -s')" first
}

@test "a merge that is killed at any step is completed by the next, and redo takes it back" {
    local step code=0
    user_sh 'seq 9 | tee f >r'
    agent_sh 'sed -i 1s/.*/one/ f r; mv r r2; agentuser checkpoint; sed -i 2s/.*/two/ f r2'
    user_sh 'echo user | tee -a f >>r2'
    become tester
    for ((step = 1; code == 0; step++)); do
        inject agentuser:creating $step kill "${BECOME[@]}" agentuser revert --yes --merge --turn 1 \
            </dev/null 3>&- || code=$?
        revert --merge --turn 1
        assert_equal "$step $(words) $(words r) $(echo ./*)" "$step two user two user ./f ./r"
        as_user agentuser redo --yes
        assert_equal "$step $(words) $(words r2) $(echo ./*)" "$step one two user one two user ./f ./r2"
    done
    ((code == 3 && step > 8))
}

@test "reverting a turn whose lines nobody else touched equals replaying all other edits" {
    local seed n turn story
    for seed in ${SEEDS:-1 2 3 4}; do
        story=$PROJECT/story$seed
        as_user "$SOURCE/tests/tools/random-turns" "$seed" "$story"
        as_user cp "$story/start" f
        start_agent
        for n in {1..8}; do
            case $(<"$story/$n.who") in
            turn) step "cp $story/$n.text f.new; mv f.new f; agentuser checkpoint"
                as_user agentuser files "$CONTEXT" ;;
            user) as_user cp "$story/$n.text" f ;;
            other) agent -- cp "$story/$n.text" f ;;
            esac
        done
        stop_agent
        for turn in $(<"$story/order"); do
            echo "seed $seed, turn $turn"
            revert "$CONTEXT" --merge --turn "$turn"
            diff f "$story/without.$turn"
            as_user agentuser redo "$CONTEXT" --yes
            diff f "$story/8.text"
        done
        for turn in $(<"$story/order"); do revert "$CONTEXT" --merge --turn "$turn"; done
        diff f "$story/others"
        assert_equal "$(patch_lines "$CONTEXT")" ''
    done
}

@test "--patch offers the hunks beside an overlap, which stays" {
    user_sh 'seq 30 >f'
    agent_sh 'sed -i "1s/.*/a/; 15s/.*/b/; 30s/.*/c/" f'
    user_sh 'sed -i "s/b/b-user/; 20s/.*/user/" f'
    run revert --merge
    assert_output_has 'revert -p offers'
    run pick 'y n'
    assert_output_has $'these lines stay, as someone else has changed them too:\n  at line 15:'
    assert_equal "$(words)" 'b-user user c'
    pick y
    assert_equal "$(<f)" "$(seq 30 | sed '15s/.*/b-user/; 20s/.*/user/')"
    run pick y
    assert_status 1
    run revert
    assert_status 1
    assert_equal "$(words)" 'b-user user'
    as_user agentuser redo --yes
    run as_user agentuser redo --yes
    assert_output_has 'with the same options'
    assert_equal "$(words)" 'a b-user user c'
}
