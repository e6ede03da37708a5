#!/usr/bin/env bats
# Profiles, options and the default rules: first as plans, then as an agent meets them.
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers

PROFILES=.config/agentuser/profiles

# put NAME LINE...: writes a file of the user's, below the home.
put() {
    user_sh 'cd; mkdir -p "$(dirname "$1")"; printf "%s\n" "${@:2}" >"$1"' "$@"
}

# zone_is KIND PATH [OPTION...]
zone_is() {
    local got
    got=$(as_user PATH="${TOOLS-}$USER_PATH" agentuser explain --json "${@:3}" "$2" | jq -r .zone)
    assert_equal "$2 $got" "$2 $1"
}

plan() {
    as_user agentuser run --dry-run --json "${@:2}" | jq -r "$1"
}

@test "by default the work tree is writable, documents are private and the home is hidden" {
    put project/src/a.c ''
    put Dokumente/tax ''
    put .config/user-dirs.dirs 'XDG_DOCUMENTS_DIR="$HOME/Dokumente"' 'XDG_DESKTOP_DIR="$HOME/"'
    make_repository
    cd src
    zone_is write ../new
    zone_is private '~/Dokumente/tax'
    zone_is hide '~/other'
    zone_is hide /home/peer
    zone_is scratch /tmp
    zone_is null /usr
    zone_is read ../.git/config
    cd "$USER_HOME/Dokumente"
    zone_is protect tax
}

@test "from the home or the root, the agent starts in its own home and the user is told" {
    for directory in "$USER_HOME" / /tmp; do
        cd "$directory"
        assert_equal "$(plan '.directory, [.zones[] | select(.zone == "write")]')" $'null\n[]'
        [[ $(plan '.notices[]') == *"starts in its own home"* ]]
    done
}

@test "a repository that is the home does not give the home away" {
    (cd "$USER_HOME" && make_repository)
    zone_is write .
    zone_is hide ..
}

@test "secrets, records and settings stay closed inside a zone, but a secret can be named" {
    put dotfiles/ssh/id key
    put .config/agentuser/config.ini ''
    user_sh 'ln -s dotfiles/ssh ~/.ssh'
    zone_is hide '~/dotfiles/ssh/id' --write '~/dotfiles'
    zone_is read '~/.ssh/id' --read '~/.ssh'
    zone_is hide '~/.local/state/agentuser' --write '~'
    zone_is read '~/.config/agentuser/config.ini' --write '~'
}

@test "a .env is hidden only while it is untracked, in each format of the index" {
    put project/.a/long/name ''
    put project/.a/long/other ''
    make_repository
    put project/.env KEY=1
    zone_is hide .env
    user_sh 'git add -N .env'
    zone_is hide .env
    user_sh 'touch .b; git add -N .b; git add .env'
    zone_is write .env
    user_sh 'git update-index --index-version 4'
    zone_is write .env
}

@test "a linked work tree brings its git directory, and a forged link brings nothing" {
    make_repository
    user_sh 'git worktree add -q ~/linked; mkdir ~/forged; cp ~/linked/.git ~/forged'
    cd "$USER_HOME/linked"
    zone_is write "$PROJECT/.git/objects"
    zone_is read "$PROJECT/.git/hooks"
    zone_is read "$PROJECT/.git/worktrees/linked/commondir"
    zone_is read .git
    zone_is hide "$PROJECT/file"
    cd "$USER_HOME/forged"
    zone_is hide "$PROJECT/.git/objects"
    user_sh 'echo "gitdir: $1/.git" >.git' "$PROJECT"
    zone_is hide "$PROJECT/.git/objects"
}

@test "submodules' hooks, core.hooksPath and a guarded symlink's target are guarded" {
    make_repository
    user_sh 'git clone -q . ~/lib; git -c protocol.file.allow=always submodule -q add ~/lib deps/lib
        mkdir my-hooks; git config core.hooksPath my-hooks; touch real; ln -s real .envrc'
    for path in .git/modules/deps/lib/{hooks,config} deps/lib/.git my-hooks real; do
        zone_is read "$path"
    done
    plan '.guarded[]' | grep -Fx "$PROJECT/.envrc"
    plan '.guarded[]' | grep -Fx "$PROJECT/.mcp.json"
    cd deps/lib
    zone_is write "$PROJECT/.git/modules/deps/lib/objects"
}

@test "tool chains on PATH are readable, without the logins beside them" {
    local node=.nvm/versions/node/v1 file
    for file in .cargo/{bin/cargo,credentials.toml} .rustup/x $node/{bin/node,lib/x,etc/npmrc} \
        .codex/{packages/1/codex,auth.json} .local/share/other/x; do
        put "$file" ''
    done
    user_sh 'cd; chmod +x .codex/packages/1/codex; ln -s 1 .codex/packages/now; mkdir .local/bin
        ln -s ~/.codex/packages/now/codex .local/bin'
    zone_is hide '~/.cargo/bin'
    TOOLS=$USER_HOME/.cargo/bin:$USER_HOME/$node/bin:$USER_HOME/.local/bin:
    for file in .cargo/bin .rustup $node/lib .codex/packages; do zone_is read "~/$file"; done
    for file in .cargo/credentials.toml $node/etc .codex/auth.json .local/share/other; do
        zone_is hide "~/$file"
    done
}

@test "a symlink in the project cannot steer a rule or a tool chain to other files" {
    put vault/bin/program ''
    put $PROFILES/p.ini '[paths]' 'write = out'
    user_sh 'chmod +x ~/vault/bin/program; ln -s ~/vault out; ln -s ~/vault/bin bin'
    TOOLS=$PROJECT/bin: zone_is hide '~/vault/bin'
    run as_user agentuser run --dry-run -p p
    assert_status 125
    assert_output_has "p.ini:2: $PROJECT/out is a symlink"
}

@test "profiles extend each other and the default, and options have the last word" {
    user_sh 'mkdir ~/a ~/b'
    mkdir -p /etc/agentuser/profiles
    printf '[paths]\nread = ~/a\nread = ~/b\n' >/etc/agentuser/profiles/p.ini
    put $PROFILES/q.ini '[profile]' 'ttl = 1h'
    put $PROFILES/p.ini '[paths]' 'protect = ~/b' '[profile]' 'extends = p, q'
    zone_is read '~/a' -p p
    zone_is protect '~/b' -p p
    zone_is write '~/b' -p p --write ../b
    zone_is hide '~/a' -p q
    assert_equal "$(plan .ttl -p p) $(plan .ttl -p p --ttl 1m)" "3600 60"
}

@test "the command or the directory chooses the profile, and the project never does" {
    put $PROFILES/ls.ini ''
    put $PROFILES/viewer.ini '[profile]' 'commands = cat, less'
    put project/.agentuser/profiles/true.ini ''
    put project/true.ini ''
    put project/data/x ''
    assert_equal "$(plan .profile /bin/ls -l) $(plan .profile less) $(plan .profile true)" \
        "ls viewer default"
    put .config/agentuser/config.ini '[directory ~/project]' 'profile = viewer' 'protect = data'
    assert_equal "$(plan .profile ls)" viewer
    zone_is protect data/x
    cd /
    assert_equal "$(plan .profile ls)" ls
}

@test "a mistake in a profile is reported with its file and line, and nothing runs" {
    put $PROFILES/loop.ini '[profile]' 'extends = bad'
    local section line message
    while IFS='|' read -r section line message; do
        put $PROFILES/bad.ini "$section" "$line"
        run as_user agentuser run -p bad -- touch ran
        assert_status 125
        assert_output_has "bad.ini:2: "
        assert_output_has "$message"
        run as_user agentuser profile check bad
        assert_status 1
    done <<'CASES'
[paths]|hyde = x|unknown key "hyde"
[profile]|hide = x|belongs in [paths]
[paths]|[path]|unknown section [path]
[profile]|ttl = soon|not a duration
[profile]|extends = loop|loop
[profile]|extends = absent|no profile "absent"
[paths]|read = *.pem|no wildcard
[paths]|secret = *.pem, *.key|one path a line
[paths]|secret = “a|must end with one
[paths]|hide = ~peer/x|cannot expand
[paths]|write = /proc/sys|can only be hidden
CASES
    [[ ! -e ran ]]
}

@test "a missing path is an error in an option, and is reported in a profile" {
    run as_user agentuser run --hide absent -- true
    assert_status 125
    assert_output_has "--hide absent: No such file"
    put $PROFILES/p.ini '[paths]' 'read = ~/absent'
    run as_user agentuser profile check
    assert_status 0
    assert_output_has "p.ini:2: skipped read $USER_HOME/absent"
}

@test "a misspelt hide is reported also where the files could only be read" {
    put project/data/x ''
    put $PROFILES/p.ini '[paths]' 'hide = Data' '[profile]' 'extends = review' \
        $'commands = cat\xc2\xa0less'
    [[ $(plan '.notices[]' less) == *"p.ini:2: skipped hide $PROJECT/Data"* ]]
}

@test "profile list and show name each file and line" {
    put $PROFILES/p.ini '[profile]' 'description = Mine'
    assert_equal "$(as_user agentuser profile list --json | jq -r '.[0].description')" Mine
    assert_equal "$(as_user agentuser profile show p --json | jq -r '.settings[-1].rule')" \
        "$USER_HOME/$PROFILES/p.ini:2"
}

@test "explain grants nothing that the user lacks" {
    put project/mine ''
    install -d -m 755 roots
    install -m 600 /dev/null roots/file
    rights() { as_user agentuser explain --json "$@" | jq -c '[.read, .create, .change]'; }
    assert_equal "$(rights mine)" '[true,true,true]'
    assert_equal "$(rights mine --protect .)" '[true,true,false]'
    assert_equal "$(rights roots/file)" '[false,false,false]'
    assert_equal "$(rights /etc/passwd)" '[true,false,false]'
}

@test "a resumed context keeps its zones, and does not gain the current directory" {
    user_sh 'mkdir ~/notes ~/elsewhere'
    agent --name first --protect '~/notes' -- true
    cd "$USER_HOME/elsewhere"
    zone_is protect '~/notes' --context first
    zone_is write "$PROJECT" --context first
    zone_is hide . --context first
    zone_is read '~/notes' --context first --read '~/notes'
}

@test "the agent gets the listed variables only, and a dry run shows no value" {
    put $PROFILES/p.ini '[environment]' 'set = CACHE=~/cache'
    local command=(as_user TOKEN=sesame OTHER=1 agentuser run -q -p p --env TOKEN --env A=b)
    run "${command[@]}" --dry-run
    assert_output_has TOKEN
    assert_output_lacks sesame
    run "${command[@]}" -- sh -c 'echo "$TOKEN $A ${OTHER-none} $LANG ${CACHE#"$HOME"}"'
    assert_equal "$output" "sesame b none C.UTF-8 /cache"
}

@test "the agent commits under the user's name, and leaves out a hidden .env" {
    make_repository
    put work.inc '[user]' 'email = work@localhost'
    put .config/git/ignore '*.swp'
    put project/.env KEY=1
    user_sh 'git config --global includeIf.gitdir:~/project/.path work.inc'
    agent_sh 'touch new a.swp; git add -A; git commit -q -m second'
    assert_equal "$(as_user git show --name-only --format='%an %ae')" \
        $'tester work@localhost\n\nnew'
}

@test "a login renewed by rename lasts to the next context of a profile with a lasting home" {
    put $PROFILES/p.ini '[profile]' 'home = lasting'
    agent_sh -p p 'echo old >~/token'
    agent_sh -p p 'echo new >~/token.tmp; mv ~/token.tmp ~/token'
    assert_equal "$(agent_sh -p p 'cat ~/token')" new
    refused agent_sh 'cat ~/token'
}

@test "a resolv.conf that leads into /mnt, as on WSL, can be read, and nothing else there" {
    become tester
    run unshare --mount bash -ec 'mount -t tmpfs -o mode=755 mnt /mnt; mkdir /mnt/wsl /mnt/upper /mnt/work
        echo "nameserver 127.0.0.53" >/mnt/wsl/resolv.conf; touch /mnt/wsl/other
        ln -s /mnt/wsl/resolv.conf /mnt/upper/resolv.conf
        mount -t overlay -o lowerdir=/etc,upperdir=/mnt/upper,workdir=/mnt/work etc /etc
        "$@" agentuser run -q -- sh -c "cat /etc/resolv.conf; ls /mnt/wsl"' - "${BECOME[@]}"
    assert_equal "$output" $'nameserver 127.0.0.53\nresolv.conf'
}
