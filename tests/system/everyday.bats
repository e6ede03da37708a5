#!/usr/bin/env bats
# Real tools do their usual work under the default profile, and a revert takes it all back.
# variants: auto acl
# shellcheck disable=SC2016 # scripts for other shells

load helpers

teardown() {
    [[ -z ${READER-} ]] || stop_reader || true
    common_teardown
}

# put FILE: the user's file, with the standard input as its text.
put() {
    user_sh 'mkdir -p "$(dirname "$1")"; cat >"$1"' "$1"
}

assert_reverts() {
    refused assert_unchanged 2>/dev/null
    assert_equal "$(find . ! -user tester -o ! -group tester)" ""
    as_user agentuser revert --yes
    assert_unchanged
}

@test "npm ci replaces the user's node_modules, runs an install script, and the tests pass" {
    put ../double/package.json <<<'{"name": "double", "version": "1.0.0", "bin": "cli.js",
        "scripts": {"postinstall": "echo built >built"}}'
    put ../double/index.js <<<'module.exports = n => 2 * n'
    put ../double/cli.js <<<$'#!/usr/bin/env node\nconsole.log(require(".")(process.argv[2]))'
    put package.json <<<'{"name": "app", "scripts": {"test": "node --test && double 21"}}'
    put test/double.js <<<'require("assert").equal(require("double")(2), 4)'
    put .npmrc <<<$'offline=true\naudit=false\nfund=false\nupdate-notifier=false'
    user_sh 'npm pack --silent ../double; npm install --silent --ignore-scripts ./double-1.0.0.tgz
        touch node_modules/double/stale'
    remember --content .
    run agent_sh 'npm ci; npm test'
    assert_status 0
    assert_equal "${lines[-1]} $(<node_modules/double/built)" "42 built"
    [[ ! -e node_modules/double/stale ]]
    assert_equal "$(as_user node_modules/.bin/double 4)" 8
    assert_reverts
}

@test "a Python venv with a local package works for the agent, and then for the user" {
    put greet/pyproject.toml <<<'project = {name = "greet", version = "1", scripts = {greet = "greet:main"}}'
    put greet/greet.py <<<'def main(): print("hello")'
    remember --content .
    run agent_sh 'python3 -m venv --system-site-packages .venv; . .venv/bin/activate
        pip install -q --no-index --no-build-isolation ./greet; greet'
    assert_status 0
    assert_equal "${lines[-1]} $(as_user .venv/bin/greet)" "hello hello"
    assert_reverts
}

@test "cargo rebuilds and tests on top of the user's build" {
    put Cargo.toml <<<'package = {name = "app", version = "1.0.0", edition = "2021"}'
    put src/main.rs <<<'fn main() { println!("old") } #[test] fn runs() { main() }'
    as_user cargo build -q --offline
    remember --content .
    run agent_sh 'sed -i s/old/new/ src/main.rs; cargo test -q --offline; cargo run -q --offline'
    assert_status 0
    assert_output_has "1 passed"
    assert_output_lacks warning
    assert_equal "${lines[-1]}" new
    assert_reverts
    assert_equal "$(as_user cargo run -q --offline)" old
}

@test "go builds in a repository, and the program knows the account" {
    put go.mod <<<$'module app\ngo 1.18'
    put main.go <<<'package main
        import ("fmt"; "os/user")
        func main() { me, _ := user.Current(); fmt.Println(me.Username) }'
    make_repository
    remember --content .
    run agent_sh 'gofmt -w .; CGO_ENABLED=0 go build; go version -m app; test "$(./app)" = "$(id -un)"'
    assert_status 0
    assert_output_has "vcs.revision=$(as_user git rev-parse HEAD)"
    assert_reverts
}

@test "autotools configure, build, check, install and pack a project" {
    put configure.ac <<<'AC_INIT([hello], [1]) AM_INIT_AUTOMAKE([foreign]) AC_PROG_CC
        AC_CONFIG_HEADERS([config.h]) AC_CONFIG_FILES([Makefile]) AC_OUTPUT'
    put Makefile.am <<<$'bin_PROGRAMS = hello\nTESTS = hello'
    put hello.c <<<$'#include <stdio.h>\n#include "config.h"\nint main(void) { puts(PACKAGE_STRING); }'
    remember --content .
    run agent_sh 'autoreconf -i; ./configure -q --prefix "$PWD/usr"; make -s check install dist'
    assert_status 0
    assert_output_has "PASS: hello"
    assert_equal "$(as_user usr/bin/hello)" "hello 1"
    tar -tf hello-1.tar.gz hello-1/configure
    assert_reverts
}

# The files, and what git makes of its directory. The agent's objects outlast a revert.
project_state() {
    dump --content . | grep -v '^\./\.git/objects/'
    user_sh 'git rev-list --objects --all --reflog --indexed-objects | sort'
}

@test "git stashes, rebases through a conflict and collects garbage" {
    put file <<<base
    make_repository
    user_sh 'git branch topic; echo main >file; git commit -qam main; git gc -q; git switch -q topic
        echo topic >file; git commit -qam topic; echo draft >>file; echo notes >untracked'
    project_state >"$WORK/before"
    agent_sh 'git stash -qu
        git rebase main && exit 1
        printf "%s\n" main "" topic >file; git add file; GIT_EDITOR=true git rebase --continue
        git stash pop -q; git reflog expire --expire=now --all; git gc -q --prune=now'
    assert_equal "$(as_user git log --format=%s | xargs)" "topic main first"
    assert_equal "$(cat file untracked | xargs)" "main topic draft notes"
    assert_equal "$(as_user git count-objects)" "0 objects, 0 kilobytes"
    as_user git fsck --strict
    refused cmp -s "$WORK/before" <(project_state)
    assert_equal "$(find . ! -user tester -o ! -group tester)" ""
    as_user agentuser revert --yes
    project_state | diff -u "$WORK/before" -
    as_user git fsck --strict
}

make_database() {
    as_user sqlite3 db 'pragma journal_mode = wal; create table t (n); insert into t values (1)'
}

# The agent's sqlite3 stays connected until `agent_sql .quit`.
start_agents_sqlite() {
    start_agent
    step 'mkfifo ~/{in,out}; sqlite3 -bail db 0<>~/in 1<>~/out 2>&1 &'
}

# agent_sql STATEMENT: prints the sum of the table after it.
agent_sql() {
    step "echo '$1; select sum(n) from t;' >~/in; head -n 1 ~/out"
}

stop_agents_sqlite() {
    step 'echo .quit >~/in; while test -e db-wal; do sleep 0.02; done'
    stop_agent
}

start_reader() {
    become tester
    coproc READER { "${BECOME[@]}" sqlite3 db 2>&1 3>&-; }
}

reader_sum() {
    local sum
    echo 'select sum(n) from t;' >&"${READER[1]}"
    read -r -t "$COMMAND_TIME_LIMIT" -u "${READER[0]}" sum
    assert_equal "$sum" "$1"
}

stop_reader() {
    local pid=$READER_PID
    echo .quit >&"${READER[1]}"
    wait "$pid"
}

@test "the user reads a database in WAL mode while the agent writes it, and cannot write into its transaction" {
    make_database
    remember --content .
    start_agents_sqlite
    assert_equal "$(agent_sql 'insert into t values (2)')" 3
    [[ -s db-wal ]]
    assert_equal "$(agent_sql 'begin; insert into t values (4)')" 7
    assert_equal "$(as_user sqlite3 db 'select sum(n) from t')" 3
    run as_user sqlite3 db 'begin immediate'
    # With ACL grants the log is the account's until it is handed back.
    assert_output_has "$([[ $METHOD == acl ]] && echo 'readonly database' || echo 'is locked')"
    agent_sql commit
    stop_agents_sqlite
    assert_equal "$(as_user sqlite3 db 'pragma integrity_check; select sum(n) from t' | xargs)" "ok 7"
    assert_reverts
}

@test "the agent writes a database in WAL mode that the user has open" {
    make_database
    start_agents_sqlite
    start_reader
    reader_sum 1
    assert_equal "$(agent_sql 'insert into t values (2)')" 3
    reader_sum 3
    stop_reader
    stop_agents_sqlite
    as_user agentuser revert --yes
    assert_equal "$(as_user sqlite3 db 'pragma integrity_check; select sum(n) from t' | xargs)" "ok 1"
}

@test "vim saves in place and by rename, and keeps modes and symlinks" {
    user_sh 'echo old | tee renamed copied linked; chmod 750 renamed copied; ln -s linked twin'
    remember --content .
    agent_sh 'edit() { vim -es -u NONE -i NONE -c "set nocp backupcopy=$1" -c s/old/new/ -c wq "$2"; }
        edit no renamed; edit yes copied; edit auto twin'
    assert_equal "$(cat renamed copied linked | xargs)" "new new new"
    assert_equal "$(stat -c %a renamed copied | xargs)" "750 750"
    assert_equal "$(shopt -s dotglob; echo *)" "copied linked renamed twin"
    assert_equal "$(created_files)" ""
    assert_reverts
}

@test "a watcher sees the user's edits, also in a new directory, and revert leaves them" {
    put src/edited <<<old
    start_agent
    step 'inotifywait -mr -e close_write,moved_to --format %w%f src 2>~/said |
        while read -r path; do cat "$path" >>built; done &>/dev/null &'
    eventually step 'grep established ~/said'
    user_sh 'echo first >src/edited'
    eventually grep -x first built
    user_sh 'echo second >draft; mv draft src/edited'
    eventually grep -x second built
    user_sh 'mkdir src/new'
    eventually user_sh 'echo third >src/new/file; grep -x third built'
    remember --content src
    stop_agent
    as_user agentuser revert --yes
    assert_equal "$(ls)" src
    assert_unchanged
}

@test "an MCP server answers each request over stdio as it comes, and ends with its input" {
    put server.py <<'END'
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}}
    else:
        call = request["params"]["arguments"]
        with open(call["path"], "r+") as file:
            result = {"content": [{"type": "text", "text": file.read()}]}
            file.write(call["text"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
END
    # A host on Node gives its servers sockets, not pipes. The text is more than either holds.
    put ../host.js <<'END'
const assert = require('assert'), [command, ...words] = process.argv.slice(2);
const server = require('child_process').spawn(command, words, {stdio: ['pipe', 'pipe', 'inherit']});
const replies = require('readline').createInterface({input: server.stdout})[Symbol.asyncIterator]();
async function ask(id, method, params) {
    server.stdin.write(JSON.stringify({jsonrpc: '2.0', id, method, params}) + '\n');
    return JSON.parse((await replies.next()).value).result;
}
const append = async (id, text) =>
    (await ask(id, 'tools/call', {name: 'append', arguments: {path: 'notes', text}})).content[0].text;
server.on('exit', status => process.exit(status ?? 1));
(async () => {
    const text = 'é'.repeat(500000);
    assert((await ask(1, 'initialize', {})).capabilities.tools);
    assert.equal(await append(2, text), 'old\n');
    assert(await append(3, '') === 'old\n' + text);
    console.log('served');
    server.stdin.end();
})();
END
    put notes <<<old
    remember --content .
    assert_equal "$(as_user node ../host.js agentuser run --method "$METHOD" -- python3 server.py)" served
    assert_reverts
}
