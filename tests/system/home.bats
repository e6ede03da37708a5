#!/usr/bin/env bats
# The agent's own home: at the path of the user's, with the zones on top.
# variants: auto acl
# shellcheck disable=SC2016,SC2088 # for the agent's shell, and as messages have it

load helpers

LASTING=$USER_HOME/.local/state/agentuser/homes/claude

# What the lasting home holds, but for git's settings.
lasting_names() {
    find "$LASTING" -mindepth 1 -name .config -prune -o -name .agentuser -prune -o -printf '%P\n' | sort | xargs
}

# summary [OPTION...] SCRIPT: the JSON of a run.
summary() {
    agent --json "${@:1:$#-1}" -- bash -ec "${!#}" 2>&1 | tail -n 1
}

@test "~ is the user's home path, with the zones in it and nothing else of the user's" {
    user_sh 'mkdir -p ~/.tool/skills ~/other; echo skill >~/.tool/skills/a; echo mine >~/.tool/key
        echo old >~/note'
    for profile in default claude; do
        run agent_sh -p $profile --read "$USER_HOME/.tool/skills" --write "$USER_HOME/note" '
            echo "$HOME $(getent passwd "$USER" | cut -d : -f 6) $(cat ~/.tool/skills/a)"
            test ! -e ~/.tool/key -a ! -e ~/other
            mkdir -p ~/.cache/x; echo own >~/.tool/key2; echo 1 >~/.cache/x/a; echo 2 >>~/.cache/x/a
            mv ~/.cache/x ~/.cache/y; chmod 600 ~/.cache/y/a; rm -r ~/.cache/y
            echo "$USER" >~/note; echo "$USER" >~/project/made'
        assert_status 0
        assert_equal "${lines[0]}" "$USER_HOME $USER_HOME skill"
        test ! -e "$USER_HOME/.tool/key2" -a ! -e "$USER_HOME/.cache"
        assert_equal "$(as_user agentuser files --json | jq -r '.files[].path' | sort | xargs)" \
            "$USER_HOME/note $PROJECT/made"
    done
}

@test "the way to a zone cannot be moved" {
    user_sh 'mkdir -p ~/src/deep/p'
    cd "$USER_HOME/src/deep/p"
    for profile in default claude; do
        agent_sh -p $profile 'mkdir ~/src/own; mv ~/src/own ~/src/moved; rmdir ~/src/moved'
        refused agent_sh -p $profile 'mv ~/src ~/moved'
        refused agent_sh -p $profile 'mv ~/src/deep ~/src/moved'
    done
}

@test "a lasting home works by its old path too, and keeps no mount points" {
    user_sh 'mkdir -p ~/.tool/skills; touch ~/.toolrc'
    agent_sh -p claude --read "$USER_HOME/.tool/skills" --read "$USER_HOME/.toolrc" \
        "echo a >~/.tool/a; echo b >>$LASTING/.tool/a"
    assert_equal "$(agent_sh -p claude 'cat ~/.tool/a' | xargs)" "a b"
    [[ " $(lasting_names) " != *@( project | .toolrc | .tool/skills | .local/state/agentuser )* ]]
}

@test "a symlink that an agent left in a lasting home diverts no later zone" {
    user_sh 'mkdir -p ~/src/p ~/target; echo real >~/src/p/file'
    agent_sh -p claude "ln -s $USER_HOME/target ~/src"
    run agent_sh -p claude --read "$USER_HOME/src/p" 'cat ~/src/p/file'
    assert_status 0
    assert_output_has 'is now called src.aside-1'
    assert_output_has real
    assert_equal "$(ls -A "$USER_HOME/target")" ''
}

@test "one context cannot remove the mount points of another in the home that they share" {
    user_sh 'mkdir -p ~/src/p; echo real >~/src/p/file'
    agent -p claude -- true
    AGENT=early start_agent -p claude
    start_agent -p claude --read "$USER_HOME/src/p"
    for script in 'rmdir ~/src/p' 'mv ~/src ~/moved' 'mv ~/src/p ~/src/q'; do
        AGENT=early run step "$script"
        assert_output_has 'busy'
    done
    AGENT=early stop_agent
    assert_equal "$(step 'cat ~/src/p/file')" real
    stop_agent
    test ! -e "$LASTING/src"
}

@test "a seed is planted although another context has a zone at its name" {
    user_sh 'echo mine >~/.toolrc; printf "[profile]\nextends = claude\nadd = .toolrc: ours\n" >~/p.ini'
    agent -p claude -- true
    start_agent -p claude --read "$USER_HOME/.toolrc"
    assert_equal "$(agent_sh -p "$USER_HOME/p.ini" 'cat ~/.toolrc')" ours
    assert_equal "$(step 'cat ~/.toolrc')" mine
}

@test "a context ends if its mount point is moved from outside" {
    start_agent -p claude
    as_user mv "$LASTING/project" "$LASTING/moved"
    eventually grep -q 'project was moved or removed' "$WORK/main.log"
    eventually is_gone "$CLI_PID"
}

@test "a zone that is granted later shows in the home, and goes when it is revoked" {
    user_sh 'mkdir -p ~/a/b; echo real | tee ~/a/b/file ~/top'
    for profile in default claude; do
        start_agent -p $profile
        as_user agentuser grant "$CONTEXT" --read "$USER_HOME/a/b"
        assert_equal "$(step 'touch ~/a/own; rm ~/a/own; cat ~/a/b/file')" real
        refused step 'mv ~/a ~/moved'
        as_user agentuser revoke "$CONTEXT" --read "$USER_HOME/a/b"
        refused step 'cat ~/a/b/file'
        as_user agentuser grant "$CONTEXT" --read "$USER_HOME"
        assert_equal "$(step 'cat ~/top')" real
        as_user agentuser revoke "$CONTEXT" --read "$USER_HOME"
        step 'test ! -e ~/top; touch ~/.own'
        stop_agent
    done
    test ! -e "$LASTING/a"
}

@test "hiding a file of the user's leaves the agent's own of that name alone" {
    user_sh 'echo mine >~/.claude.json'
    agent_sh -p claude 'echo own >~/.claude.json'
    assert_equal "$(agent_sh -p claude --hide "$USER_HOME/.claude.json" 'cat ~/.claude.json')" own
}

@test "a seed never lands in a zone" {
    user_sh 'mkdir -p ~/.tool; echo mine >~/.tool/rc; echo mine >~/.toolrc
        printf "[profile]\nseed = .tool/rc:ours\nseed = .toolrc:ours\n" >~/p.ini'
    agent -p "$USER_HOME/p.ini" --write "$USER_HOME/.tool" --write "$USER_HOME/.toolrc" -- true
    assert_equal "$(cat "$USER_HOME"/{.tool/rc,.toolrc} | xargs)" "mine mine"
}

@test "where the whole home is a zone, ~ is another directory that leads to its folders" {
    user_sh 'mkdir ~/notes; echo real >~/notes/a'
    run as_user agentuser run --read "$USER_HOME" -- bash -ec 'mkdir -p ~/.cache; cat ~/notes/a'
    assert_status 0
    assert_output_has 'your whole home is a zone'
    assert_output_has real
    test ! -e "$USER_HOME/.cache"
}

@test "a home behind a symlink, or pointed elsewhere, is shown at its real path" {
    user_sh 'mkdir -p ~/real/p; ln -s real ~/link'
    cd "$USER_HOME/real/p"
    run as_user "HOME=$USER_HOME/link" agentuser run -q -p claude -- bash -ec 'touch ~/.own ~/p/made; echo ~'
    assert_equal "$output" "$USER_HOME/real"
    test -e made -a ! -e ../.own
}

@test "at the basic level, and in a direct session, HOME is the agent's own directory" {
    LEVEL=basic run agent_sh 'echo "$HOME"'
    [[ ${lines[-1]} == "$STATE"/live/agent-*/home ]]
    as_user agentuser create -q --name made
    local account
    account=$(cd "$STATE/live" && echo agent-*)
    assert_equal "$(as root /usr/sbin/runuser -u "$account" -- printenv HOME 2>/dev/null | tail -n 1)" "$STATE/live/$account/home"
    assert_equal "$(as_user agentuser run -q --context made -- printenv HOME)" "$USER_HOME"
    as_user agentuser destroy made
}

@test "new files in a temporary home are kept and named, but no caches or unchanged seeds" {
    user_sh 'printf "[profile]\nuser-dirs = hide\ncache = ~/junk/\ncache = *.tmp\nseed = same:a\nseed = changed:a\n" >~/p.ini'
    local script='mkdir -p ~/Documents ~/.cache ~/junk; echo report >~/Documents/report.md; echo b >>~/changed
        touch ~/.cache/a ~/junk/a ~/Documents/a.tmp; ln -s /etc/passwd ~/link; mkfifo ~/fifo'
    for LEVEL in full basic; do
        local json place
        json=$(summary -p "$USER_HOME/p.ini" "$script" | jq .home_files)
        assert_equal "$(jq -c '[.count, .lost, .lasting, (.names | sort)]' <<<"$json")" \
            '[2,0,false,["Documents/report.md","changed"]]'
        place=$(jq -r .directory <<<"$json")
        assert_equal "$(as_user cat "$place/Documents/report.md") $(find "$place" ! -type d | wc -l)" "report 2"
    done
    LEVEL=full run agent_sh 'echo a >~/answer'
    assert_output_has "1 file went to the agent's own home, not to yours: ~/answer"
    assert_output_has 'kept for you in ~/.local/state/agentuser/contexts/'
    assert_equal "$(summary true | jq .home_files)" null
}

@test "what is past the limit is said to be lost, and the rest is kept" {
    run agent_sh 'truncate -s 300M ~/large; echo a >~/small'
    assert_output_has '1 of them could not be kept'
    assert_equal "$(find "$USER_HOME"/.local/state/agentuser/contexts/*/home -type f -printf %P)" small
}

@test "a temporary home's files are kept however the context ends, and a resume overwrites none" {
    start_agent
    step 'echo first >~/answer'
    as_user agentuser destroy "$CONTEXT"
    stop_agent || true
    agent_sh --context "$CONTEXT" 'echo second >~/answer'
    assert_equal "$(cat "$USER_HOME/.local/state/agentuser/contexts/$CONTEXT"/{home,home-2}/answer | xargs)" "first second"
}

@test "files in a lasting home's shadow of the user's folders are named, once" {
    user_sh 'mkdir -p ~/Documents ~/.config/editor ~/.claude'
    local json
    json=$(summary -p claude 'mkdir -p ~/Documents ~/.config/{editor,own} ~/.claude
        for file in Documents/report .config/{editor,own}/rc .claude/login; do echo a >~/$file; done')
    assert_equal "$(jq -c '.home_files | [.lasting, .directory, .names]' <<<"$json")" \
        "[true,\"$LASTING\",[\"Documents/report\",\".config/editor/rc\"]]"
    assert_equal "$(summary -p claude true | jq .home_files)" null
}

@test "a login shell keeps the PATH" {
    local USER_PATH=/opt/mine/bin:$USER_PATH
    [[ $(as_user bash -lc 'printenv PATH') != *"/opt/mine/bin"* ]]
    for LEVEL in full basic; do
        run agent_sh 'for shell in bash sh zsh fish; do
            [[ $($shell -lc "printenv PATH") == "$PATH"* ]] || echo "$shell lost it"; done; echo "$PATH"'
        assert_output_lacks 'lost it'
        assert_output_has /opt/mine/bin
    done
}
