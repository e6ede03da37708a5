#!/usr/bin/env bats
# The tools' files, with npm, pip, Go and Cargo as Debian has them, and with small scripts where the
# version managers put their programs. real-tools.bats has pnpm, Yarn, uv and mise.
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers
load tools

TOOLS=.config/agentuser/tools

@test "each manager's installation is there whole and read-only, without being on PATH" {
    local places=(.nvm/versions/node/v22/share .volta/tools/image .local/share/fnm/node-versions
        .local/share/mise/installs/go .asdf/installs/go .pyenv/versions/3.12 .rbenv/versions
        .nodenv/versions .elan/toolchains .ghcup/ghc .rustup/toolchains .sdkman/candidates/java
        .local/share/uv/python/cpython .local/share/pipx/shared .bun/install/global/node_modules
        miniforge3/conda-meta miniforge3/envs/e/ssl micromamba/envs/e/share .conda/envs/e/share
        .cache/ms-playwright/chromium-1200 .cache/node/corepack/v1/pnpm/9.0.0 .terminfo/x
        .local/lib/python3.11)
    user_sh 'cd; umask 077; for place; do mkdir -p $place; echo $place >$place/data; done' "${places[@]}"
    as_outside "cd; for place in ${places[*]}; do cat \$place/data; done"
    inside "cd; for place in ${places[*]}; do test ! -w \$place/data; done
        mkdir .cache/ms-playwright/chromium-1300"
}

@test "a manager that a variable has moved is found there, also through a link" {
    put opt/rust/toolchains/data stable
    user_sh 'ln -s opt/rust ~/rust'
    assert_equal "$(inside RUSTUP_HOME="$USER_HOME/rust" 'cat "$RUSTUP_HOME/toolchains/data"')" stable
    put notes private
    refused inside RUSTUP_HOME="$USER_HOME" PYENV_ROOT=/home 'cat ~/notes'
}

@test "Homebrew, a profile of Nix and a Go that was unpacked by hand run from PATH" {
    install -d -o tester /home/linuxbrew /opt/store
    put /home/linuxbrew/.linuxbrew/Cellar/a/1/bin/brewed '#!/bin/sh' 'echo brewed'
    put sdk/go/bin/unpacked '#!/bin/sh' 'cat "${0%/*}/../go.env"'
    put sdk/go/go.env unpacked
    put sdk/go/src/runtime/proc.go ''
    user_sh 'mkdir -p /home/linuxbrew/.linuxbrew/bin /opt/store/bin ~/.local/state/nix
        ln -s ../Cellar/a/1/bin/brewed /home/linuxbrew/.linuxbrew/bin; cp /bin/echo /opt/store/bin/nixed
        ln -s /opt/store ~/.local/state/nix/profile; ln -s .local/state/nix/profile ~/.nix-profile'
    as_outside PATH="/home/linuxbrew/.linuxbrew/bin:$USER_HOME/.nix-profile/bin:$USER_HOME/sdk/go/bin:$USER_PATH" \
        'brewed; nixed nixed; unpacked'
    rm -r /home/linuxbrew /opt/store
}

@test "pnpm's own programs are read-only, and its store beside them is the agent's" {
    local top=.local/share/pnpm
    put $top/nodejs/22/bin/node '#!/bin/sh' 'echo 22'
    put $top/tsc '#!/bin/sh' 'echo tsc'
    put $top/store/v10/users ''
    user_sh "ln -s nodejs/22/bin/node ~/$top/node"
    run inside PATH="$USER_HOME/$top:$USER_PATH" "node; tsc; test ! -w ~/$top/tsc
        mkdir -p \$pnpm_config_store_dir/v10; echo \$pnpm_config_store_dir; ls ~/$top/store/v10"
    assert_equal "$output" $'22\ntsc\n'"$USER_HOME/$top/store"
}

@test "a user's file adds a tool or replaces a shipped one, and the plan names it" {
    put .zig/versions/1/zig ''
    put .zig/login token
    put .zig.json '{"jobs": 4, "password": "sesame"}'
    put .rustup/data ''
    put $TOOLS/rustup.ini ''
    put $TOOLS/zig.ini $'\xef\xbb\xbf[Tool]\r' $'  Secret = ./login\r' $'variable = ZIG_HOME ~/.zig\r' \
        'if = $ZIG_HOME' 'show = $ZIG_HOME' 'set = ZIG_HOME=$ZIG_HOME' 'allow = ZIG_*' 'carry = ~/.zig.json'
    run inside ZIG_JOBS=2 'ls $ZIG_HOME/versions; echo $ZIG_JOBS; jq -c . ~/.zig.json
        ! grep -s token ~/.zig/login && test ! -e ~/.rustup'
    assert_status 0
    assert_equal "$output" $'1\n2\n{"jobs":4}'
    local file=$USER_HOME/$TOOLS/zig.ini
    assert_equal "$(as_user agentuser explain --json '~/.zig/versions' | jq -r .rule)" "$file:5"
    run as_user ZIG_JOBS=2 agentuser run --dry-run
    assert_output_has "ZIG_HOME  $file:6"
    assert_output_has "ZIG_JOBS  $file:7"
    assert_output_has "$USER_HOME/.zig.json  $file:8"
    refused agent --hide '~/.zig' -- ls "$USER_HOME/.zig/versions"
}

@test "a lasting home loses its copy of a settings file that the user has removed" {
    put .npmrc ignore-scripts=true
    agent_sh -p codex 'grep -q ignore-scripts ~/.npmrc'
    user_sh 'rm ~/.npmrc'
    refused agent_sh -p codex 'grep -s ignore-scripts ~/.npmrc'
}

@test "the shipped files pass the checks that a user's get" {
    user_sh "mkdir -p ~/$TOOLS; cp $SOURCE/tools/*.ini ~/$TOOLS; agentuser profile check default"
}

@test "a mistake in a tool's file is reported with its line, and nothing runs" {
    local line message
    while IFS='|' read -r line message; do
        put $TOOLS/bad.ini '[tool]' "$line"
        run agent -- touch ran
        assert_status 125
        assert_output_has "bad.ini:2: $message"
    done <<'CASES'
shwo = ~/a|unknown key "shwo"
show = a|cannot expand "a"
show = ${A}/b|cannot expand
variable = A|a path is missing
set = A|expected set = NAME=VALUE
carry = ~/a fromat=ini|"fromat" is no option
[paths]|a tool's file has one section
CASES
    [[ ! -e ran ]]
}

@test "a tool's variable passes without its secret, and the user is told how to pass that" {
    local set=(PIP_INDEX_URL=https://me:sesame@pypi.test/simple UV_INDEX_CORP_PASSWORD=sesame
        GOFLAGS=-mod=mod npm_config_ignore_scripts=true PYTHONPATH="$USER_HOME/library")
    put library/a.py ''
    run as_user "${set[@]}" agentuser run -- sh -c 'echo "<$PIP_INDEX_URL $GOFLAGS $npm_config_ignore_scripts>"; env'
    assert_output_has '<https://pypi.test/simple -mod=mod true>'
    assert_output_lacks sesame
    assert_output_has '--env PIP_INDEX_URL'
    assert_output_has 'left out as secret: UV_INDEX_CORP_PASSWORD'
    assert_output_has "PYTHONPATH names $USER_HOME/library, which the agent cannot see"
    run as_user "${set[@]}" agentuser run --env PIP_INDEX_URL -- printenv PIP_INDEX_URL
    assert_output_has me:sesame@
    assert_output_lacks '--env PIP_INDEX_URL'
}

@test "a cache that a variable has moved is the agent's own" {
    put caches/pip/users ''
    install -d -o tester /opt/cache
    run inside PIP_CACHE_DIR="$USER_HOME/caches/pip" GOCACHE=/opt/cache CARGO_TARGET_DIR=out \
        'mkdir -p $PIP_CACHE_DIR; ls $PIP_CACHE_DIR; echo $PIP_CACHE_DIR ${GOCACHE-usual} $CARGO_TARGET_DIR'
    assert_equal "$output" "$USER_HOME/caches/pip usual out"
    rmdir /opt/cache
}

@test "certificates come with the variable or setting that names them, and keys do not" {
    user_sh 'mkdir ~/certs; cd ~/certs; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
        -nodes -subj /CN=corp -keyout corp.key -out corp.pem 2>/dev/null; openssl rehash . 2>/dev/null
        cat corp.pem corp.key >~/both.pem; ln -s corp.pem now.pem; cp corp.pem ~/project/ca.pem'
    local certs=$USER_HOME/certs
    as_outside SSL_CERT_FILE="$certs/now.pem" 'openssl verify ca.pem'
    as_outside SSL_CERT_DIR="/etc/ssl/certs:$certs" 'openssl verify ca.pem'
    refused inside SSL_CERT_DIR="$certs" 'grep -s PRIVATE ~/certs/corp.key'
    refused inside 'openssl verify ca.pem'
    run as_user NODE_EXTRA_CA_CERTS="$USER_HOME/both.pem" agentuser run -- cat "$USER_HOME/both.pem"
    assert_output_lacks PRIVATE
    assert_output_has 'both.pem is hidden, as it holds more than certificates'
    put .npmrc "cafile=$certs/corp.pem"
    as_outside 'cat ~/certs/corp.pem'
}

@test "a link or a setting that an agent can write brings nothing" {
    put private/data ''
    user_sh 'mkdir ~/other; ln -s ~/private ~/other/terminfo; ln -s ~/private terminfo'
    refused inside TERMINFO="$PROJECT/terminfo" 'ls ~/private/data'
    refused inside TERMINFO="$USER_HOME/other/terminfo" 'ls ~/private/data'
    inside TERMINFO="$USER_HOME/private" 'ls ~/private/data'
    put private/ca.pem '-----BEGIN CERTIFICATE-----'
    put project/npmrc "cafile=$USER_HOME/private/ca.pem"
    refused inside NPM_CONFIG_USERCONFIG="$PROJECT/npmrc" 'ls ~/private/ca.pem'
}

@test "a project's venv runs with an interpreter from anywhere in the home" {
    make_python opt/python-3
    put opt/python-3/notes ''
    user_sh 'ln -s python-3 ~/opt/python; ~/opt/python/bin/python3 -m venv --without-pip .venv
        mkdir part; ~/opt/python/bin/python3 -m venv --without-pip --copies part/venv'
    local where='-c "import sys; print(sys.prefix, sys.base_prefix)"'
    as_outside ".venv/bin/python $where"
    refused inside 'ls ~/opt/python-3/notes'
    user_sh 'rm -r .venv'
    cd part
    as_outside "venv/bin/python $where"
}

@test "a venv that an agent has forged brings nothing" {
    put vault/bin/python3 ''
    put vault/lib/private ''
    make_python other
    user_sh 'git init -q ~/other; mkdir -p .venv/bin'
    for target in vault/bin/python3 vault/lib/private vault other/bin/python3; do
        user_sh 'ln -sfn ~/$1 .venv/bin/python; echo "home = $(dirname ~/$1)" >.venv/pyvenv.cfg' $target
        assert_equal "$(as_user agentuser run --dry-run --json | grep -c 'tester/\(vault\|other\)')" 0
    done
}

@test "npm, pip, Go and Cargo have the user's settings, wherever those are kept" {
    put .npmrc registry=https://npm.test/ ignore-scripts=true //npm.test/:_authToken=sesame
    put settings/pip/pip.conf '[global]' 'index-url = https://pypi.test/simple' 'require-virtualenv = true'
    put settings/go/env GOPROXY=https://go.test GOPRIVATE=corp.test/\*
    put rust/config.toml '[alias]' 'mine = "version"'
    as_outside XDG_CONFIG_HOME="$USER_HOME/settings" CARGO_HOME="$USER_HOME/rust" \
        'npm config get registry ignore-scripts; go env GOPROXY GOPRIVATE; cargo mine
        PYTHONPATH=$(echo /usr/share/python-wheels/pip-*) python3 -m pip config list'
}

@test "a registry's token is said to be left out, and reaches npm once it is passed" {
    put .npmrc registry=https://npm.test/ //npm.test/:_authToken=sesame
    run as_user agentuser run -- true
    assert_output_has '//npm.test/:_authToken'
    put .config/agentuser/profiles/p.ini '[profile]' 'carry = ~/.npmrc public=//npm.test/:_authToken'
    agent_sh -p p 'grep -q sesame ~/.npmrc'
    put .npmrc '//npm.test/:_authToken=${NPM_TOKEN}'
    run as_user NPM_TOKEN=sesame agentuser run -q --env NPM_TOKEN -- sh -c 'cat ~/.npmrc; echo $NPM_TOKEN'
    assert_equal "$output" $'//npm.test/:_authToken=${NPM_TOKEN}\nsesame'
}

@test "Go downloads into a cache of its own, and offline it builds from the user's" {
    put proxy/corp.test/dep@v1.0.0/dep.go 'package dep' 'const Name = "dep"'
    put project/main.go 'package main' 'import "corp.test/dep"' 'func main() { println(dep.Name) }'
    user_sh 'mkdir -p proxy/corp.test/dep/@v; at=$PWD/proxy/corp.test/dep/@v/v1.0.0
        echo "module corp.test/dep" >$at.mod; echo "{\"Version\": \"v1.0.0\"}" >$at.info
        printf "module app\ngo 1.19\nrequire corp.test/dep v1.0.0\n" >go.mod
        go env -w GOPROXY=file://$PWD/proxy GOSUMDB=off GOFLAGS=-modcacherw
        cd ~/proxy; python3 -c "import sys, zipfile; zipfile.ZipFile(sys.argv[1], \"w\").write(sys.argv[2])" \
            $at.zip corp.test/dep@v1.0.0/dep.go; cd ~/project; go mod tidy 2>/dev/null; go list corp.test/dep'
    remember --content "$USER_HOME/go"
    as_outside 'go list -f {{.Dir}} corp.test/dep'
    user_sh 'rm -r proxy'
    assert_equal "$(agent --net none -- go list -f '{{.Dir}}' corp.test/dep)" "$USER_HOME/go/pkg/mod/corp.test/dep@v1.0.0"
    assert_unchanged
}

@test "Cargo builds nothing anew with the agent's own download, nor offline with the user's" {
    put dep-1.0.0/Cargo.toml '[package]' 'name = "dep"' 'version = "1.0.0"'
    put dep-1.0.0/src/lib.rs ''
    put project/Cargo.toml '[package]' 'name = "app"' 'version = "1.0.0"' '[dependencies]' \
        'dep = { version = "1", registry = "corp" }'
    put project/src/lib.rs ''
    put .cargo/config.toml '[registries.corp]' "index = \"file://$PROJECT/index\""
    user_sh 'mkdir -p index/3/d; tar -C ~ -czf dep.crate dep-1.0.0
        jq -nc "{dl: \"file://$PWD/{crate}.crate\"}" >index/config.json
        jq -nc --arg sum "$(sha256sum <dep.crate | cut -c -64)" \
            "{name: \"dep\", vers: \"1.0.0\", deps: [], features: {}, cksum: \$sum}" >index/3/d/dep'
    (cd index && make_repository)
    user_sh 'cargo check -q'
    remember --content "$USER_HOME/.cargo"
    for net in all none; do
        run agent --net $net -- cargo check -v
        assert_output_has 'Fresh dep'
    done
    assert_output_lacks Downloaded
    assert_unchanged
}
