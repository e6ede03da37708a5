#!/usr/bin/env bats
# A git repository is one thing to revert, redo, keep and gc: it stays sound, with the user's work.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

setup() {
    common_setup
    user_sh 'echo one >a; echo one >b; echo one >c'
    make_repository
    user_sh 'git config --global maintenance.auto false
        git branch old; git tag v1; git pack-refs --all
        echo two >c; git commit -qam second'
    START=$(g rev-parse HEAD)
}

TWO_COMMITS='echo agent >a; git commit -qam "agent 1"; echo agent >new; git add new; git commit -qm "agent 2"'
USER_COMMIT='echo mine >b; git commit -qm mine b'
PRUNE='git reflog expire --expire-unreachable=now --all; git gc -q --prune=now'

g() {
    as_user git --no-optional-locks "$@"
}

# is_sound [REPOSITORY]
is_sound() {
    g -C "${1:-.}" fsck --no-dangling
    g -C "${1:-.}" status >/dev/null
}

# git_state [REPOSITORY]: HEAD, the refs, the stash, the index, and any operation under way.
git_state() {
    user_sh 'cd "$1"
        git symbolic-ref -q HEAD || git rev-parse HEAD
        git for-each-ref | grep -v refs/agentuser/
        git stash list --format="%H %gs"
        git ls-files --stage
        git worktree list
        ls "$(git rev-parse --git-dir)" | grep -E "^(MERGE_HEAD|rebase-|modules)" || true' "${1:-.}"
}

files_state() {
    find . -name .git -prune -o -printf '%M %p\n' -type f -exec cksum {} + | sort
}

# note NAME takes down the state, and is_as NAME compares with it.
note() {
    { git_state && files_state; } >"$WORK/state.$1"
}

is_as() {
    is_sound
    note now
    diff -u "$WORK/state.$1" "$WORK/state.now" >&2
}

# undo STATUS revert|redo [ARGUMENT...]
undo() {
    run as_user agentuser "$2" --yes "${@:3}"
    assert_status "$1"
    is_sound
}

# round_trip AGENT_SCRIPT [USER_SCRIPT]: the user's script is one that changes no state.
round_trip() {
    note before
    agent_sh "$1"
    note after
    refused cmp -s "$WORK"/state.{before,after}
    user_sh "${2:-true}"
    undo 0 revert
    is_as before
    undo 0 redo
    is_as after
    undo 0 revert
    is_as before
}

# is_at REVISION COMMIT
is_at() {
    assert_equal "$(g rev-parse "$1")" "$2"
}

# The user's stash, staged change and unstaged edit.
work_in_progress() {
    user_sh 'echo stashed >b; git stash -q; echo staged >b; git add b; echo unstaged >b'
}

# What the agent did goes back

@test "commits go back, though the user has run git status" {
    round_trip "$TWO_COMMITS" 'touch a b; git status'
}

@test "so does an amended commit, with the user's staged change that it took in" {
    work_in_progress
    round_trip 'git commit -q --amend -m agent' 'git status'
}

@test "branches and tags that were made and deleted go back, though the user has packed the refs" {
    round_trip "git checkout -qb feat; $TWO_COMMITS; git branch -D old; git tag -d v1; git tag -am note v2" \
        'git pack-refs --all'
}

@test "commits go back though the user has run git gc" {
    round_trip "$TWO_COMMITS" 'git gc -q'
}

@test "the user's stash and edits come back from the agent's stash commands" {
    work_in_progress
    round_trip 'git stash drop -q; git stash -q; echo agent >a; git stash -q' 'git status'
}

@test "the user's stash and pop make no conflict" {
    round_trip 'echo agent >a' 'git stash -q; git stash pop -q'
}

@test "a rebase goes back" {
    user_sh "git checkout -q old; $USER_COMMIT"
    round_trip 'git rebase -q main' 'git status'
}

@test "a rebase that stopped at a conflict goes back, and can go on after a redo" {
    user_sh 'git checkout -q old; echo mine >c; git commit -qam mine'
    round_trip 'git rebase main || test -d .git/rebase-merge' 'git status'
    undo 0 redo
    user_sh 'echo both >c; git add c; GIT_EDITOR=true git rebase --continue'
    is_at old~ "$START"
}

@test "the user's merge is unresolved again once the agent's resolution is taken back" {
    user_sh 'git checkout -q old; echo mine >c; git commit -qam mine; git merge main || test -f .git/MERGE_HEAD'
    round_trip 'echo both >c; git add c' 'git status'
}

@test "commits go back in a context whose earlier work was kept" {
    agent_sh 'git reset -q --soft HEAD~; git reset -q --soft ORIG_HEAD; git status'
    label=$(as_user agentuser list --all --json | jq -r '.contexts[0].context')
    as_user agentuser keep
    as_user agentuser run --context "$label" -- sh -c 'git checkout -qb feat; echo agent >a; git commit -qam agent'
    user_sh 'git gc -q'
    undo 0 revert
    assert_equal "$(g symbolic-ref HEAD)" refs/heads/main
    assert_equal "$(g status --porcelain)" ''
}

@test "the user's commit comes back in a repository that the agent made and later reset" {
    agent_sh 'git clone -q . copy'
    label=$(as_user agentuser list --all --json | jq -r '.contexts[0].context')
    user_sh "cd copy; $USER_COMMIT"
    mine=$(g -C copy rev-parse HEAD)
    as_user agentuser run --context "$label" -- git -C copy reset -q --hard HEAD~
    undo 1 revert
    is_sound copy
    assert_equal "$(g -C copy rev-parse HEAD)" "$mine"
    assert_equal "$(g -C copy status --porcelain)" ''
}

@test "a branch of the agent's goes back to the user's commit on it" {
    agent_sh "git checkout -qb feat; $TWO_COMMITS"
    label=$(as_user agentuser list --all --json | jq -r '.contexts[0].context')
    user_sh "$USER_COMMIT"
    mine=$(g rev-parse HEAD)
    as_user agentuser run --context "$label" -- sh -c 'echo later >c; git commit -qam later'
    undo 0 revert
    assert_equal "$(g symbolic-ref HEAD)" refs/heads/feat
    is_at feat "$mine"
}

@test "a merge that the user has aborted does not come back in part" {
    user_sh 'git checkout -q old; echo mine >c; git commit -qam mine; git merge main || test -f .git/MERGE_HEAD'
    agent_sh 'git checkout --ours c; git add c'
    user_sh 'git merge --abort'
    undo 1 revert
    assert_equal "$(g status --porcelain)" ''
}

@test "the agent's stash of the user's edit keeps a ref while that file is a conflict" {
    user_sh 'echo mine >a'
    agent_sh 'git stash -q'
    user_sh 'echo later >>a'
    undo 1 revert
    assert_equal "$(g show "$(g for-each-ref --format='%(refname)' refs/agentuser):a")" mine
}

@test "a branch comes back again after the user packed it and a redo deleted it" {
    user_sh 'git branch topic'
    agent_sh 'git branch -D topic'
    undo 0 revert
    user_sh 'git pack-refs --all'
    undo 0 redo
    refused g rev-parse -q --verify topic
    undo 0 revert
    is_at topic "$START"
}

@test "the user's commit on a detached HEAD keeps a ref, though they went on from the agent's reset" {
    agent_sh 'git checkout -q --detach'
    user_sh "$USER_COMMIT"
    local mine
    mine=$(g rev-parse HEAD)
    agent_sh --continue 'git reset -q --hard HEAD~'
    user_sh 'echo later >c; git commit -qam later'
    agent_sh --continue 'git tag late'
    undo 0 revert
    [[ $(g for-each-ref --contains "$mine") ]]
}

@test "the user's edit comes back that the agent checked out over, also after a redo" {
    agent_sh 'echo agent >a; echo agent >new'
    user_sh 'echo mine >a; echo mine >new'
    agent_sh --continue 'git checkout a; rm new'
    for _ in 1 2; do
        undo 0 revert
        assert_equal "$(cat a new)" $'mine\nmine'
        undo 0 redo
    done
}

@test "a name that git has since parted from a hard link is no conflict" {
    user_sh 'ln a twin'
    agent_sh 'echo agent >a'
    user_sh 'ln twin ../third; git checkout a'
    as_user agentuser checkpoint
    agent_sh --continue 'echo again >twin'
    undo 0 revert --to 1
    assert_equal "$(cat a twin)" $'one\nagent'
}

@test "a redo that git keeps from finishing makes way for the revert before" {
    agent_sh 'echo agent >a; git commit -qam agent'
    user_sh 'echo mine >a'
    undo 0 revert --force --work-tree
    undo 0 revert
    user_sh "$USER_COMMIT"
    undo 1 redo
    assert_output_has 'an earlier revert remains'
    undo 1 redo
    assert_equal "$(cat a)" mine
}

@test "a redo parts a hard link again that git had parted" {
    user_sh 'ln a twin'
    round_trip 'echo agent >twin; git checkout a'
}

@test "HEAD is detached again as its branch moves, though the user has packed the refs" {
    user_sh 'git checkout -q --detach'
    round_trip "git checkout -q main; $TWO_COMMITS" 'git pack-refs --all'
}

@test "what the user staged during a run comes back from the agent's commit -a" {
    start_agent
    step 'echo agent >a; git commit -qam "agent 1"'
    user_sh 'sleep 0.1; echo mine >b; git add b'
    step 'echo agent >c; git commit -qam "agent 2"'
    undo 0 revert
    is_at HEAD "$START"
    assert_equal "$(g status --porcelain)" 'M  b'
}

@test "the user's edit comes back from under a rename whose old name is taken" {
    agent_sh 'echo agent >a'
    user_sh 'echo mine >a'
    agent_sh --continue 'mv b a'
    user_sh 'echo later >b'
    undo 1 revert
    assert_equal "$(cat a b)" $'mine\nlater'
    undo 0 revert --force -- b
    assert_equal "$(cat a b)" $'mine\none'
}

@test "an object of the agent's that both have added again is no conflict" {
    start_agent
    step 'echo same >a; git add a'
    user_sh 'sleep 0.1; echo same >b; git add b'
    step 'echo same >c; git add c'
    undo 0 revert
}

@test "a staged change stays if the redo cannot bring back the commit that had it" {
    user_sh 'echo staged >b; git add b'
    agent_sh 'git commit -qm agent'
    undo 0 revert
    user_sh "$PRUNE"
    undo 1 redo
    assert_equal "$(g status --porcelain)" 'M  b'
}

@test "the user's file comes back in directories that the agent made and then removed" {
    agent_sh 'mkdir -p d/e; echo agent >d/e/f'
    user_sh 'echo mine >d/e/f; echo mine >d/e/g'
    agent_sh --continue 'rm -r d'
    undo 0 revert
    assert_equal "$(cat d/e/f d/e/g)" $'mine\nmine'
    undo 0 redo
    [[ ! -e d ]]
}

@test "--force over a later change stops at the user's version from in between" {
    agent_sh 'echo agent >a'
    user_sh 'echo mine >a'
    agent_sh --continue 'echo again >a'
    user_sh 'echo later >a'
    undo 0 revert --force
    assert_equal "$(cat a)" mine
    undo 0 revert --force
    assert_equal "$(cat a)" one
}

@test "the user's older stash entry stays when the one that the agent dropped has been pruned" {
    user_sh 'echo older >a; git stash -q; echo newer >a; git stash -q'
    agent_sh 'git stash drop -q'
    user_sh "$PRUNE"
    undo 1 revert
    assert_equal "$(g show stash:a)" older
}

@test "an old staged change does not come back over the user's commit between two runs" {
    user_sh 'echo staged >b; git add b'
    agent_sh 'git reset -q'
    user_sh "$USER_COMMIT"
    agent_sh --continue 'git tag late'
    undo 0 revert
    assert_output_has 'keeps the staged change to b'
    assert_equal "$(g status --porcelain)" ''
}

@test "keep does not drop a version of the user's that --force displaced" {
    agent_sh 'echo agent >a; echo agent >b'
    user_sh 'echo mine >a'
    undo 0 revert --force -- a
    run as_user agentuser keep
    [[ $output == *"redo can still bring back your version of a"* ]]
    undo 0 redo
    assert_equal "$(cat a b)" $'mine\nagent'
}

@test "--work-tree leaves a clone of the agent's whole, and says so" {
    agent_sh 'git clone -q . copy; echo agent >a'
    undo 0 revert --work-tree
    [[ $output == *"left all of copy"* ]]
    assert_equal "$(cat a)" one
    assert_equal "$(g -C copy status --porcelain)" ''
}

@test "a local clone goes whole, though git has replaced the files that it shared" {
    user_sh 'git gc -q'
    round_trip "git clone -q . copy; $TWO_COMMITS; git gc -q"
}

@test "a merge that stopped at a conflict goes back" {
    user_sh 'git checkout -q old; echo mine >c; git commit -qam mine'
    round_trip 'git merge main || test -f .git/MERGE_HEAD' 'git status'
}

@test "commits that the agent reset away and pruned come back" {
    work_in_progress
    round_trip "git stash clear; git reset -q --hard HEAD~; $PRUNE; ! git cat-file -e $START"
}

@test "rm -rf .git goes back" {
    work_in_progress
    note before
    agent_sh 'rm -rf .git || true'
    [[ ! -e .git/objects ]]
    undo 0 revert
    is_as before
    as_user agentuser redo --yes
    undo 0 revert
    is_as before
}

@test "contexts that are reverted newest first have no conflict" {
    note before
    agent_sh --name first "$TWO_COMMITS"
    note between
    agent_sh --name second 'echo again >a; git commit -qam again; git gc -q'
    undo 0 revert second
    is_as between
    undo 0 revert first
    is_as before
}

@test "an older context's revert leaves a newer one's commit" {
    agent_sh --name first "$TWO_COMMITS"
    agent_sh --name second 'echo later >b; git commit -qam later'
    tip=$(g rev-parse main)
    undo 1 revert first
    is_at main "$tip"
}

# What the user did stays

@test "the user's commit on top stays, even by force, and the files go back" {
    agent_sh "$TWO_COMMITS"
    user_sh "$USER_COMMIT"
    mine=$(g rev-parse HEAD)
    undo 1 revert
    is_at main "$mine"
    assert_equal "$(cat a b)" $'one\nmine'
    [[ ! -e new ]]
    undo 1 revert --force
    is_at main "$mine"
    run as_user agentuser redo --yes
    is_sound
    is_at main "$mine"
    assert_equal "$(g status --porcelain)" ''
}

@test "the user's branch at the agent's commit stays whole" {
    agent_sh "$TWO_COMMITS"
    user_sh 'git branch attempt'
    tip=$(g rev-parse HEAD)
    undo 0 revert
    is_at main "$START"
    is_at attempt "$tip"
    assert_equal "$(g show attempt:new)" agent
}

@test "HEAD stays on the branch that the user switched to" {
    agent_sh "git checkout -qb feat; $TWO_COMMITS"
    user_sh 'git checkout -qb mine'
    tip=$(g rev-parse HEAD)
    undo 0 revert
    assert_equal "$(g symbolic-ref HEAD)" refs/heads/mine
    is_at mine "$tip"
    assert_equal "$(cat a)" one
}

@test "the user's later stash entry stays" {
    agent_sh 'echo agent >a; git stash -q'
    user_sh 'echo mine >b; git stash -q'
    mine=$(g rev-parse stash)
    for command in revert redo revert; do
        run as_user agentuser $command --yes
        is_sound
        [[ $(g stash list --format=%H) == *"$mine"* ]]
    done
    assert_equal "$(g show "$mine:b")" mine
}

@test "staged changes are judged path by path" {
    agent_sh 'echo agent >a; git add a'
    user_sh 'echo mine >b; git add b'
    undo 0 revert
    assert_equal "$(g status --porcelain)" 'M  b'
    undo 0 redo
    assert_equal "$(g status --porcelain)" $'M  a\nM  b'
    user_sh 'echo mine >a; git add a'
    undo 1 revert
    assert_equal "$(g show :a :b)" $'mine\nmine'
}

@test "the user's staged change stays when the agent's commits go back" {
    agent_sh "$TWO_COMMITS"
    user_sh 'echo mine >b; git add b'
    undo 0 revert
    is_at main "$START"
    assert_equal "$(g status --porcelain)" 'M  b'
}

@test "what the user committed after the agent's gc stays" {
    agent_sh 'git gc -q'
    user_sh "$USER_COMMIT; git branch later; git gc -q"
    note mine
    for command in revert redo; do
        run as_user agentuser $command --yes
        is_as mine
    done
}

@test "a redo leaves the commit that the user made after the revert" {
    agent_sh "$TWO_COMMITS"
    undo 0 revert
    user_sh "$USER_COMMIT"
    mine=$(g rev-parse HEAD)
    undo 1 redo
    is_at main "$mine"
}

@test "a ref whose objects the user pruned is left, with a conflict" {
    user_sh "git checkout -qb gone; $USER_COMMIT; git checkout -q main"
    agent_sh 'git branch -D gone; echo agent >a'
    user_sh "$PRUNE"
    undo 1 revert
    assert_output_has gone
    refused g show-ref --verify -q refs/heads/gone
    assert_equal "$(cat a)" one
}

# During a run

@test "a live revert takes back the commits, and the agent can go on" {
    note before
    start_agent
    step "$TWO_COMMITS"
    as_user agentuser files >/dev/null
    user_sh 'git status'
    undo 0 revert
    is_as before
    step "$TWO_COMMITS"
    stop_agent
    is_sound
    is_at main~2 "$START"
}

@test "the user's branch, stash and staging during a run stay" {
    start_agent
    step 'echo agent >a; git commit -qam "agent 1"'
    as_user agentuser files >/dev/null
    user_sh 'git branch mine old; echo stashed >b; git stash -q; echo staged >b; git add b'
    stash=$(g rev-parse stash)
    step 'echo more >a; git commit -qm "agent 2" a; git gc -q'
    stop_agent
    undo 0 revert
    is_at main "$START"
    is_at mine "$(g rev-parse old)"
    is_at stash "$stash"
    assert_equal "$(g status --porcelain)" 'M  b'
}

@test "the user's commit between two of the agent's stays reachable, by a ref that is named" {
    start_agent
    step 'echo agent >a; git commit -qam "agent 1"'
    user_sh "$USER_COMMIT"
    mine=$(g rev-parse HEAD)
    step 'echo more >a; git commit -qam "agent 2"'
    stop_agent
    for force in '' --force; do
        run as_user agentuser revert --yes $force
        said+=$output
        is_sound
        holder=$(g for-each-ref --contains "$mine" --count 1 --format '%(refname)')
        [[ $holder == refs/heads/main || $holder == refs/agentuser/* && $said == *"$holder"* ]]
    done
}

@test "the user's commit that only the agent's branch holds gets a ref, which is named" {
    user_sh "git checkout -q --detach; $USER_COMMIT"
    mine=$(g rev-parse HEAD)
    user_sh 'git checkout -q main'
    agent_sh "git branch found $mine"
    undo 0 revert
    refused g show-ref --verify -q refs/heads/found
    holder=$(g for-each-ref --contains "$mine" --format '%(refname)')
    [[ $holder == refs/agentuser/* ]]
    assert_output_has "$holder"
}

# Other repositories

@test "the agent's clone goes whole, though the user has run git status in it" {
    round_trip 'git clone -q . copy; cd copy; echo agent >a; git commit -qam agent' \
        'touch copy/b; git -C copy status'
    undo 0 redo
    is_sound copy
    assert_equal "$(g -C copy log -1 --format=%s)" agent
}

@test "a clone stays whole once the user has committed in it" {
    agent_sh 'git clone -q . copy; echo agent >a'
    user_sh "cd copy; $USER_COMMIT"
    inner=$(git_state copy)
    undo 1 revert
    is_sound copy
    assert_equal "$(git_state copy)" "$inner"
    assert_equal "$(g -C copy status --porcelain)" ''
    assert_equal "$(cat a)" one
}

@test "the agent's linked work tree goes whole" {
    round_trip "git worktree add -q tree; cd tree; $TWO_COMMITS" 'git -C tree status'
    undo 0 redo
    is_sound tree
}

@test "a linked work tree stays whole, with its branch, once the user has staged a change in it" {
    agent_sh "git worktree add -q tree; cd tree; $TWO_COMMITS"
    user_sh 'cd tree; echo mine >b; git add b'
    tip=$(g rev-parse refs/heads/tree)
    undo 1 revert
    is_sound tree
    assert_equal "$(g -C tree rev-parse HEAD)" "$tip"
    assert_equal "$(g -C tree status --porcelain)" 'M  b'
}

ADD_SUBMODULE='git -c protocol.file.allow=always submodule add -q "$PWD" sub
    git add -A; git commit -qm sub; test -f sub/.git'

@test "the agent's submodule goes whole" {
    round_trip "$ADD_SUBMODULE" 'git status; git -C sub status'
    undo 0 redo
    is_sound sub
}

@test "a submodule stays whole once the user has committed in it" {
    agent_sh "$ADD_SUBMODULE"
    user_sh "cd sub; $USER_COMMIT"
    inner=$(git_state sub)
    undo 1 revert
    is_sound sub
    assert_equal "$(git_state sub)" "$inner"
    assert_equal "$(g -C sub status --porcelain)" ''
}

@test "commits in the user's submodule go back" {
    user_sh "$ADD_SUBMODULE"
    inner=$(git_state sub)
    round_trip "(cd sub; $TWO_COMMITS); git commit -qam bump" 'git status; git -C sub gc -q'
    is_sound sub
    assert_equal "$(git_state sub)" "$inner"
}

@test "commits that were made from the user's linked work tree go back" {
    user_sh 'git worktree add -q ../tree'
    cd ../tree
    note before
    agent_sh "$TWO_COMMITS"
    user_sh 'touch a; git status'
    undo 0 revert
    is_as before
    is_sound "$PROJECT"
}

# Parts

@test "--work-tree leaves git's state alone" {
    files=$(files_state)
    agent_sh "git checkout -qb feat; $TWO_COMMITS"
    state=$(git_state)
    undo 0 revert --work-tree
    assert_equal "$(git_state)" "$state"
    assert_equal "$(files_state)" "$files"
}

@test "--to takes back only the later commits" {
    note before
    agent_sh "$TWO_COMMITS"
    as_user agentuser checkpoint
    note marked
    agent_sh --continue 'git checkout -qb feat; echo later >a; git commit -qam later; git gc -q'
    user_sh 'git status'
    undo 0 revert --to 1
    is_as marked
    undo 0 revert
    is_as before
}

@test "a path in the work tree is reverted without git's state" {
    agent_sh "$TWO_COMMITS"
    undo 0 revert -- a
    assert_equal "$(g status --porcelain)" ' M a'
    is_at main~2 "$START"
}

@test "no path inside .git can be reverted so as to break the repository" {
    agent_sh "git checkout -qb feat; $TWO_COMMITS"
    user_sh 'git branch attempt'
    for path in .git/objects .git/refs/heads/feat .git/index .git/HEAD .git/logs .git; do
        run as_user agentuser revert --yes -- $path
        is_sound
        g rev-parse --verify HEAD
        assert_equal "$(g show attempt:new)" agent
    done
    assert_equal "$(cat a)" agent
}

# keep and gc

@test "keep and gc leave all as it is" {
    work_in_progress
    agent_sh "$TWO_COMMITS; git gc -q"
    user_sh "$USER_COMMIT"
    note kept
    as_user agentuser keep
    undo 0 revert
    as_user agentuser gc
    is_as kept
}

@test "a revert after a keep of some of .git leaves it sound" {
    for path in refs/heads/main index; do
        agent_sh "echo $path >a; git commit -qam agent"
        run as_user agentuser keep -- .git/$path
        run as_user agentuser revert --yes
        is_sound
        g log -p >/dev/null
    done
}

@test "the repository needs nothing from a store that gc has removed" {
    agent_sh "$TWO_COMMITS; git gc -q"
    user_sh 'git branch attempt'
    undo 0 revert
    note reverted
    find "$USER_HOME/.local/state/agentuser" -name journal -exec touch -d '40 days ago' {} +
    as_user agentuser gc
    assert_equal "$(as_user agentuser list --all --json | jq -c .contexts)" '[]'
    is_as reverted
}

# What is said

@test "the preview speaks git, and lists no objects" {
    agent_sh "$TWO_COMMITS; git branch feat"
    note after
    as_user agentuser revert --dry-run >"$WORK/preview"
    run cat "$WORK/preview"
    assert_output_has 'git       main goes back 2 commits'
    assert_output_has 'git       branch feat is deleted'
    assert_output_lacks .git/objects
    is_as after
}

@test "the JSON has each ref's move, and its conflict" {
    agent_sh "$TWO_COMMITS; git branch feat"
    tip=$(g rev-parse HEAD)
    user_sh 'git branch -f feat old'
    as_user agentuser revert --yes --json >"$WORK/json" || assert_equal $? 1
    jq -e --arg from "$tip" --arg to "$START" --arg top "$PROJECT" '
        (.git[] | select(.ref | endswith("main"))) as $main |
        (.git[] | select(.ref | endswith("feat"))) as $feat |
        $main.from == $from and $main.to == $to and $main.conflict == null and
        ($main.repository | startswith($top)) and ($main.text | contains("2 commits")) and
        $feat.conflict != null and any(.files[]; .path == $top + "/a")' "$WORK/json"
}

@test "the agent's objects stay, and are no longer listed" {
    agent_sh "$TWO_COMMITS"
    tip=$(g rev-parse HEAD)
    undo 0 revert
    assert_equal "$(g show "$tip:new")" agent
    assert_equal "$(as_user agentuser files --json | jq -c .files)" '[]'
}

# What the agent planted does not run

# Has the repository here run a script at each chance. The script notes its reason in a file that
# only the user can write.
PLANT='top=$(git rev-parse --absolute-git-dir)
    printf "#!/bin/sh\necho \${1:-} \${0##*/} >>/home/tester/ran\nexit 0\n" >"$top/planted"
    chmod +x "$top/planted"
    mkdir -p "$top/hooks" "$top/info"
    for hook in reference-transaction post-index-change post-checkout pre-auto-gc post-rewrite; do
        cp "$top/planted" "$top/hooks/$hook"
    done
    echo "* filter=x diff=x merge=x" >"$top/info/attributes"
    cat >>"$top/config" <<END
[core]
    fsmonitor = $top/planted fsmonitor
    pager = $top/planted pager
    alternateRefsCommand = $top/planted alternates
[filter "x"]
    clean = "$top/planted filter; cat"
    smudge = "$top/planted filter; cat"
[diff "x"]
    textconv = $top/planted textconv
    command = $top/planted diff
[merge "x"]
    driver = $top/planted merge
[pager]
    for-each-ref = $top/planted pager
    rev-list = $top/planted pager
[alias]
    planted = !$top/planted alias
END'

# plain_git_runs_it REPOSITORY
plain_git_runs_it() {
    user_sh 'set +e; cd "$1"; touch a; git status; git branch probe; git branch -d probe; git planted
        git hash-object a; script -qec "git log -1" /dev/null; true' "$1" </dev/null >/dev/null 2>&1
    run cat "$USER_HOME/ran"
    for reason in reference-transaction fsmonitor filter alias pager; do
        assert_output_has $reason
    done
    rm "$USER_HOME/ran"
}

# runs_nothing COMMAND...: on a terminal, where git would start a pager.
runs_nothing() {
    for command; do
        as_user PAGER=cat script -qec "agentuser $command" /dev/null </dev/null ||
            assert_equal $? 1
        [[ ! -e $USER_HOME/ran ]] || complain "agentuser $command ran:" "$(cat "$USER_HOME/ran")"
    done
}

# nothing_planted_runs REPOSITORY: the latest context has planted it.
nothing_planted_runs() {
    local branch=$1/.git/refs/heads/feat
    plain_git_runs_it "$1"
    as_user agentuser checkpoint
    agent_sh --continue "cd $1; git checkout -qb feat; $TWO_COMMITS; echo more >b; git stash -q"
    runs_nothing files diff list 'revert --dry-run' 'revert --yes --to 1'
    [[ ! -e $branch ]]
    runs_nothing 'redo --yes'
    [[ -e $branch ]]
    runs_nothing 'revert --yes --force'
    [[ ! -e $branch ]]
    runs_nothing 'redo --yes' keep gc
}

@test "nothing runs that the agent planted in a repository of its making" {
    METHOD=acl # With the view, all that would wait for keep.
    agent_sh "git clone -q --no-hardlinks . copy; cd copy; $PLANT"
    nothing_planted_runs copy
}

@test "nor in the user's, if it was allowed to write the config and the hooks" {
    agent_sh --write .git/config --write .git/hooks "$PLANT"
    nothing_planted_runs .
}
