#!/usr/bin/env bats
# The recipes of docs/recipes.md, run as they are printed.
# variants: auto basic

load helpers

setup() {
    common_setup
    USER_PATH=$USER_HOME/.local/bin:$USER_PATH
    user_sh 'mkdir -p ~/.local/bin
        echo old >code; echo gone >unused; echo moved >first; echo build >.gitignore'
    make_repository
}

# block HEADING NUMBER: a code block of the section whose heading begins so.
block() {
    awk -v heading="## $1" -v wanted="$2" '
        /^## / { inside = index($0, heading) == 1 }
        /^```/ { open = !open; count += inside && open; next }
        inside && open && count == wanted' "$SOURCE/docs/recipes.md" | grep ''
}

my_agent() {
    user_sh 'cat >~/.local/bin/my-agent; chmod +x ~/.local/bin/my-agent'
}

@test "an editor talks JSON-RPC with the agent both ways, and ends it by EOF or SIGTERM" {
    my_agent <<'END'
#!/bin/sh
echo 'a line for the log' >&2
while read -r request; do
    echo '{"jsonrpc":"2.0","id":"q","method":"may-i"}'
    read -r answer
    echo "$answer" >>answers
    printf '{"jsonrpc":"2.0","id":1,"result":%s}\n' "$request"
done
END
    cd /
    as_user python3 - "$(block 'An agent over stdio' 1 | sed "s|/home/me/project|$PROJECT|")" <<'END'
import json, socket, subprocess, sys

setting = json.loads(sys.argv[1])
command = [setting["command"], *setting["args"]]
for ending, status in ("EOF", 0), ("SIGTERM", 143):
    if ending == "EOF":
        agent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        writer, reader = agent.stdin, agent.stdout
    else:  # with sockets, as Node has it
        ours, theirs = socket.socketpair()
        agent = subprocess.Popen(command, stdin=theirs, stdout=theirs)
        theirs.close()
        writer, reader = ours.makefile("wb"), ours.makefile("rb")

    def exchange(message):
        writer.write(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n")
        writer.flush()
        return json.loads(reader.readline())

    for text in "\x03 é\r\n", "x" * 70000:
        assert exchange({"id": 1, "method": "prompt", "params": [text]})["method"] == "may-i"
        assert exchange({"id": "q", "result": ending})["result"]["params"] == [text]
    writer.close() if ending == "EOF" else agent.terminate()
    assert reader.read() == b""
    assert agent.wait() == status
END
    assert_equal "$(as_user agentuser -C "$PROJECT" diff | grep -c '^+.*SIGTERM')" 2
}

@test "agents commit on their work trees at once, and a revert of one leaves the other's work" {
    # Each waits for the other's first commit, so that they are sure to overlap.
    my_agent <<'END'
#!/bin/sh -e
for step in 1 2 3; do
    echo "$1 $step" >>"$1.txt"
    echo same >"$1.same"
    git add -A && git commit -qm "$1 $step"
    until git rev-parse -q --verify parser~1 && git rev-parse -q --verify docs~1; do sleep 0.02; done >/dev/null
done
END
    run user_sh "$(block Parallel 1)"
    assert_status 0
    assert_output_has $'parser: status 0\ndocs: status 0'
    assert_equal "$(as_user git rev-list --count parser docs)" 7
    run as_user agentuser files docs
    assert_output_lacks parser
    user_sh "$(block Parallel 2)"
    assert_equal "$(as_user git log --format=%s parser)" first
    assert_equal "$(as_user git log --format=%s main | xargs)" 'docs 3 docs 2 docs 1 first'
    [[ ! -e ../parser/parser.txt && -s ../docs/docs.txt && -s docs.same ]]
    assert_equal "$(user_sh 'git fsck --no-dangling 2>&1
        for tree in . ../parser ../docs; do git -C $tree status --porcelain; done')" ''
}

@test "a CI job attaches a patch that git applies, also if the agent failed or did nothing" {
    my_agent <<'END'
#!/bin/sh -e
echo new >>code
git mv first second && git commit -qam work
rm unused
mkdir 'a dir'
printf '\0\1\2' >'a dir/é.bin'
printf 'no newline' >script && chmod +x script
ln -s code link
touch empty
mkdir build; echo noise >build/output
exit 3
END
    local artifacts=ARTIFACTS=$USER_HOME/artifacts
    as_user git clone -q . ../other
    run as_user "$artifacts" sh -ec "$(block 'A CI job' 1)"
    assert_status 3
    assert_equal "$(jq .status ../artifacts/report.json)" 3
    (cd ../other && as_user "$artifacts" sh -ec "$(block 'A CI job' 2)")
    assert_equal "$(as_user git -C ../other write-tree)" "$(user_sh 'git add -A; git write-tree')"

    my_agent <<<'#!/bin/sh'
    as_user "$artifacts" sh -ec "$(block 'A CI job' 1)"
    [[ ! -s ../artifacts/agent.patch ]]
    as_user "$artifacts" sh -ec "$(block 'A CI job' 2)"
}

@test "the example of an error is what the command prints" {
    run user_sh "$(block 'Errors as JSON' 1 | sed -n 's/^\$ //p')"
    assert_equal "$output" "$(block 'Errors as JSON' 1 | sed 1d)"
}
