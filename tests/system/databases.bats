#!/usr/bin/env bats
# Files that are in use, and databases: each goes back whole, or is left whole and named.
# variants: auto acl basic
# shellcheck disable=SC2016,SC2154 # scripts for other shells; bats sets $output

load helpers
load terminal

teardown() {
    [[ -z ${HOLDER-} ]] || let_go
    [[ ! -S $USER_HOME/tmux ]] || close_terminal
    common_teardown
}

# hold USER PYTHON: runs that, and stays until let_go. Sets HOLDER to its pid.
hold() {
    become "$1"
    rm -f "$WORK/held"
    "${BECOME[@]}" python3 -c "import ctypes, os, sqlite3, time
$2
print('held', flush=True); time.sleep(600)" >"$WORK/held" 3>&- &
    HOLDER=$!
    eventually test -s "$WORK/held"
}

let_go() {
    kill -KILL "$HOLDER"
    wait "$HOLDER" || true
    HOLDER=
}

# CRASH DATABASE SQL: runs the statements, and ends without closing the connection.
CRASH=(python3 -c 'import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.executescript(sys.argv[2])
os._exit(0)')
SPILL='pragma cache_size = 1; begin; update t set n = n + 100; create table big as
    with recursive c (i) as (select 1 union select i + 1 from c limit 300) select zeroblob(2000) from c'

# make_database [MODE]: its name tells nothing.
make_database() {
    as_user sqlite3 data "pragma journal_mode = ${1:-wal}; create table t (n); insert into t values (1)"
}

# assert_sum N [DATABASE]: reads a copy, so that no log is played back.
assert_sum() {
    local copy
    copy=$(mktemp -d "$WORK/copy.XXXXXX")
    cp "${2:-data}"* "$copy"
    assert_equal "$(sqlite3 "$copy/${2:-data}" 'pragma integrity_check; select sum(n) from t' | xargs)" "ok $1"
}

# conflicts [OPTION...]: reverts, and gives the like of "a in_use, b whole".
conflicts() {
    as_user agentuser "${VERB:-revert}" --yes --json "$@" |
        jq -r '[.files[] | select(.conflict) | "\(.path | sub(".*/project/"; "")) \(.conflict)"] | join(", ")'
}

@test "a file that is open for writing is left even by force, and its program is named" {
    user_sh 'echo old | tee held read other'
    agent_sh 'echo new | tee held read other made'
    hold tester 'files = open("held", "a"), open("made", "r+"), open("read")'
    assert_equal "$(conflicts --dry-run)" 'held in_use, made in_use'
    run as_user agentuser revert --yes --force
    assert_status 1
    assert_output_has "left held: python3 (pid $HOLDER) has it open for writing"
    assert_equal "$(cat held made read other | xargs)" 'new new old old'
    let_go
    as_user agentuser revert --yes
    assert_equal "$(cat held)" old
    hold tester 'file = open("held", "a")'
    assert_equal "$(VERB=redo conflicts)" 'held in_use'
}

@test "the files in use are found among thousands" {
    agent_sh 'seq -w 6000 | xargs touch'
    hold tester 'files = [open(name, "a") for name in ("0001", "3000", "6000")]'
    assert_equal "$(conflicts)" '0001 in_use, 3000 in_use, 6000 in_use'
    assert_equal "$(echo *)" '0001 3000 6000'
}

@test "a shared mapping counts after its descriptor is closed" {
    user_sh 'echo old >file'
    agent_sh 'echo new >file'
    hold tester 'fd = os.open("file", os.O_RDWR)
ctypes.CDLL(None).mmap(None, ctypes.c_size_t(4), 3, 1, fd, ctypes.c_long(0)); os.close(fd)'
    run as_user agentuser revert --yes
    assert_status 1
    assert_output_has "python3 (pid $HOLDER)"
    assert_equal "$(cat file)" new
}

@test "another user's writer is noticed, and so is another context's" {
    user_sh 'echo old | tee one two; chmod 666 one; chmod 755 ~ .'
    agent_sh --name first 'echo new | tee one two'
    hold peer 'file = open("one", "a")'
    start_agent
    step 'exec 7>>two; sleep 600 >/dev/null 2>&1 &'
    run as_user agentuser revert --yes --force first
    assert_status 1
    assert_output_has 'left one: a program of another user or context'
    assert_output_has 'left two: a program of another user or context'
    assert_equal "$(cat one two | xargs)" 'new new'
}

@test "the file that takes the command's own output is left, and says why" {
    agent_sh 'echo agent | tee log other'
    refused user_sh 'agentuser revert --yes --force >>log 2>&1; true'
    grep -q 'left log: this command has it open' log
    [[ $(head -n 1 log) == agent && ! -e other ]]
}

@test "a live agent's own open file is reverted and redone, unless the user writes it too" {
    user_sh 'echo old >log'
    start_agent
    step 'exec 7>>log; echo new >&7; sleep 600 >/dev/null 2>&1 &'
    assert_equal "$(conflicts --dry-run)" ''
    as_user agentuser revert --yes
    assert_equal "$(cat log)" old
    as_user agentuser redo --yes
    assert_equal "$(xargs <log)" 'old new'
    hold tester 'file = open("log", "a")'
    assert_equal "$(conflicts)" 'log in_use'
}

@test "looking for writers and databases moves no access time" {
    make_database
    agent -- "${CRASH[@]}" data 'insert into t values (2)'
    touch -a -d 2001-02-03 data-wal .
    as_user agentuser revert --dry-run
    assert_equal "$(stat -c %x data-wal . | cut -c 1-4 | xargs)" '2001 2001'
}

@test "a database goes back with the log that the agent left, and comes again with it" {
    make_database
    remember --content .
    agent -- "${CRASH[@]}" data 'insert into t values (2); pragma wal_checkpoint; insert into t values (4)'
    as_user agentuser revert --yes -- data-shm
    assert_unchanged
    as_user agentuser redo --yes
    assert_sum 7
}

@test "the user's later log holds the database, and force and redo take it along" {
    make_database
    agent_sh 'sqlite3 data "insert into t values (2)"; touch other'
    as_user "${CRASH[@]}" data 'insert into t values (4)'
    assert_equal "$(conflicts)" 'data whole, data-shm whole, data-wal changed_since'
    assert_sum 7
    [[ ! -e other ]]
    as_user agentuser revert --yes --force
    assert_equal "$(ls)" data
    assert_sum 1
    as_user agentuser redo --yes
    assert_sum 7
    refused as_user agentuser revert --yes
    assert_sum 7
}

@test "a log that the journal never saw does too, and a second revert does not bring it back" {
    make_database delete
    user_sh 'cp data ~/next; sqlite3 ~/next "pragma journal_mode = wal; insert into t values (2)"; mv ~/next .'
    agent_sh 'cat next >data'
    as_user "${CRASH[@]}" data 'insert into t values (4)'
    cp -a "$USER_HOME/.local/state" "$WORK/state"
    assert_equal "$(conflicts)" 'data whole, data-shm whole, data-wal changed_since'
    assert_equal "$(conflicts --force --dry-run)" ''
    diff -r --no-dereference -x index "$USER_HOME/.local/state" "$WORK/state"
    as_user agentuser revert --yes --force
    as_user agentuser revert --yes
    assert_equal "$(echo data*)" data
    assert_sum 1
    as_user agentuser redo --yes
    assert_sum 7
}

@test "the agent's log, which the user's program has since played back, is a conflict" {
    make_database
    agent -- "${CRASH[@]}" data 'insert into t values (2)'
    as_user sqlite3 data 'insert into t values (4)'
    assert_equal "$(conflicts)" 'data changed_since'
    assert_sum 7
    as_user agentuser revert --yes --force
    assert_sum 1
    as_user agentuser redo --yes
    assert_sum 7
}

@test "after such a revert, what the user writes is no concern of the context's" {
    make_database
    agent -- "${CRASH[@]}" data 'insert into t values (2)'
    as_user sqlite3 data 'insert into t values (4)'
    as_user agentuser revert --yes --force
    as_user "${CRASH[@]}" data 'insert into t values (8)'
    as_user agentuser revert --yes --force
    assert_sum 9
}

@test "a redo is held by a log that the user wrote after the revert" {
    make_database delete
    as_user sqlite3 data 'pragma journal_mode = wal'
    agent_sh 'sqlite3 data "create table u (n); insert into t values (2)"'
    as_user agentuser revert --yes
    as_user "${CRASH[@]}" data 'insert into t values (4)'
    refused as_user agentuser redo --yes
    assert_sum 5
    as_user agentuser redo --yes --force
    assert_equal "$(ls)" data
    assert_sum 3
}

@test "a hot journal goes with its database, the agent's or the user's" {
    make_database delete
    remember --content .
    agent -- "${CRASH[@]}" data "$SPILL"
    [[ -s data-journal ]]
    as_user agentuser revert --yes -- data-journal
    assert_unchanged
    agent_sh 'sqlite3 data "insert into t values (2)"'
    as_user "${CRASH[@]}" data "$SPILL"
    assert_equal "$(conflicts)" 'data changed_since, data-journal changed_since'
    as_user agentuser revert --yes --force
    assert_unchanged
    as_user agentuser redo --yes
    assert_sum 3
}

@test "a database that the agent made or renamed stays whole once the user has written to it" {
    make_database
    agent_sh 'mv data moved; mkdir new; cp moved new/made'
    as_user "${CRASH[@]}" moved 'insert into t values (2)'
    as_user "${CRASH[@]}" new/made 'insert into t values (4)'
    remember --content .
    refused as_user agentuser revert --yes
    assert_unchanged
    as_user agentuser revert --yes --force
    assert_equal "$(ls)" data
    assert_sum 1
    as_user agentuser redo --yes
    assert_sum 3 moved
    cd new
    assert_sum 5 made
}

@test "a log from before the run stays, and fits the database that comes back" {
    make_database
    as_user "${CRASH[@]}" data 'insert into t values (2)'
    agent_sh 'rm data'
    as_user agentuser revert --yes
    assert_sum 3
}

@test "a log that was saved later than its database is never put beside it" {
    make_database
    start_agent
    step 'sqlite3 data "create table u (n); insert into t values (2)"'
    as_user "${CRASH[@]}" data 'insert into u values (1); insert into t values (4)'
    step 'sqlite3 data "insert into t values (8)"'
    stop_agent
    run as_user agentuser revert --yes
    assert_status 1
    assert_output_has 'does not fit the rest'
    assert_sum 15
}

@test "keeping one file of a database keeps the others" {
    make_database
    agent -- "${CRASH[@]}" data 'insert into t values (2); pragma wal_checkpoint; insert into t values (4)'
    as_user agentuser keep -- data
    assert_equal "$(as_user agentuser files --json | jq '.files | length')" 0
    as_user agentuser revert --yes
    assert_sum 7
}

@test "an idle connection holds a database, also another user's" {
    make_database
    user_sh 'chmod 666 data; chmod 755 ~; chmod 777 .'
    agent_sh 'sqlite3 data "insert into t values (2)"'
    for user in tester peer; do
        hold $user 'c = sqlite3.connect("data"); c.execute("select * from t").fetchall()'
        run as_user agentuser revert --yes --force
        assert_status 1
        assert_output_has "left data: python3 (pid $HOLDER) has its SQLite database open"
        assert_sum 3
        let_go
    done
}

@test "a live agent's connection holds a database, with or without a log" {
    for mode in delete wal; do
        rm -f data*
        make_database $mode
        start_agent
        step 'mkfifo ~/{in,out}; sqlite3 data 0<>~/in 1<>~/out 2>&1 &'
        step 'touch other; echo "insert into t values (2); select 0;" >~/in; head -n 1 ~/out'
        run as_user agentuser revert --yes --force
        assert_status 1
        [[ $output == *'left data'*': the agent'*'has its SQLite database open'* && ! -e other ]]
        assert_sum 3
        stop_agent
        as_user agentuser revert --yes
        assert_sum 1
    done
}

@test "a user who only read the database gets no conflict" {
    make_database
    for option in -readonly -bail; do
        agent_sh 'sqlite3 data "insert into t values (2)"'
        assert_equal "$(as_user sqlite3 $option data 'select sum(n) from t')" 3
        as_user agentuser revert --yes
        assert_sum 1
    done
}

@test "an agent that only read the database has no claim on the user's later log" {
    make_database
    agent_sh 'sqlite3 -readonly data "select * from t"'
    [[ -e data-wal ]]
    as_user "${CRASH[@]}" data 'insert into t values (2)'
    as_user agentuser revert --yes --force
    assert_sum 3
}

@test "the log of a database that no-undo exempts stays with it" {
    make_database
    user_sh 'printf "[paths]\nno-undo = data\n" >~/own.ini'
    agent --profile "$USER_HOME/own.ini" -- "${CRASH[@]}" data \
        'insert into t values (2); pragma wal_checkpoint; insert into t values (4)'
    as_user agentuser revert --yes
    assert_sum 7
}

@test "what the user does while the question waits is heeded" {
    make_database
    agent_sh 'sqlite3 data "insert into t values (2)"; echo new >file'
    open_terminal
    enter 'agentuser revert'
    shows 'Revert 2 changes'
    as_user "${CRASH[@]}" data 'insert into t values (4)'
    hold tester 'file = open("file", "a")'
    enter y
    shows 'left data: its database was changed just now'
    shows 'left file: python3'
    assert_sum 7
}

@test "files that only have a database's names are judged one by one" {
    agent_sh 'echo agent | tee travel travel-journal CURRENT LOG'
    user_sh 'echo mine | tee -a travel-journal LOG'
    assert_equal "$(conflicts)" 'LOG changed_since, travel-journal changed_since'
    assert_equal "$(echo *)" 'LOG travel-journal'
}

@test "each other kind of database is known by its names and its first bytes" {
    local head start other
    while read -r head start other; do
        agent_sh "mkdir d; cd d; printf '$start' >$head; echo agent | tee $other notes.cnf" </dev/null
        as_user agentuser revert --yes -- "d/$other"
        assert_equal "$head: $(ls d)" "$head: notes.cnf"
        as_user agentuser revert --yes
    done <<'END'
a.duckdb checksumDUCK a.duckdb.wal
store 0123456789abcdef\xde\xc0\xef\xbe store-lock
data.mdb x lock.mdb
CURRENT MANIFEST-000005 000007.sst
ibdata1 x undo_001
appendonly.aof.manifest x appendonly.aof.1.incr.aof
END
}

@test "a directory that is a database goes back whole, but not once it was used again" {
    user_sh 'mkdir -p pg/{base/1,pg_wal}; cd pg; echo 15 >PG_VERSION
        echo old | tee base/1/{7,8} pg_wal/1 pg_hba.conf'
    agent_sh 'cd pg; echo new | tee base/1/7 pg_wal/{1,2} pg_hba.conf'
    as_user agentuser revert --yes -- pg/base/1/7
    assert_equal "$(cat pg/base/1/7 pg/pg_wal/* pg/pg_hba.conf | xargs)" 'old old new'
    as_user agentuser redo --yes
    hold tester 'file = open("pg/base/1/8", "a")'
    assert_equal "$(conflicts)" 'pg/base/1/7 in_use, pg/pg_wal/1 in_use, pg/pg_wal/2 in_use'
    let_go
    user_sh 'echo mine >pg/base/1/8'
    remember --content pg
    run as_user agentuser revert --yes --force
    assert_status 1
    assert_output_has 'its PostgreSQL database was changed since (base/1/8)'
    assert_unchanged
}

@test "a directory database that the agent made goes only by force, with the user's files in it" {
    agent_sh 'mkdir level; cd level; echo MANIFEST-000002 >CURRENT; echo a | tee MANIFEST-000002 000003.log'
    user_sh 'echo mine >level/000005.ldb'
    remember --content level
    refused as_user agentuser revert --yes
    assert_unchanged
    as_user agentuser revert --yes --force
    [[ ! -e level ]]
    as_user agentuser redo --yes
    assert_unchanged
}
