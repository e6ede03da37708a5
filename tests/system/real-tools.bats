#!/usr/bin/env bats
# The real pnpm, Yarn, uv and mise. tests/real-tools/install fetches them.
# shellcheck disable=SC2016,SC2088 # scripts and paths are for other programs to expand

load helpers
load tools

setup_file() {
    REAL=$("$SOURCE/tests/real-tools/install" --where)
    export REAL
    [[ -d $REAL ]] || complain "the tools are not installed: run tests/real-tools/install"
}

setup() {
    common_setup
    USER_PATH=$REAL/bin:$USER_PATH
}

# pack NAME...: a package here, and an archive of a package for each name.
pack() {
    user_sh 'echo "{\"name\": \"app\"}" >package.json; mkdir package
        for name; do
            echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" >package/package.json
            tar -czf $name.tgz package
        done; rm -r package' "$@"
}

# pnpm_takes_turns STORE: in a package below the top of the repository.
pnpm_takes_turns() {
    user_sh 'git init -q; mkdir web'
    (cd web && pack a b c)
    user_sh 'cd web; pnpm add --offline ./a.tgz'
    remember --content "$1"
    inside 'cd web; pnpm add --offline ./b.tgz'
    assert_unchanged
    user_sh 'cd web; pnpm add --offline ./c.tgz; test -e node_modules/a -a -e node_modules/b'
    assert_equal "$(ls -A)" $'.git\nweb'
}

@test "the user and the agent take turns with pnpm" {
    pnpm_takes_turns "$USER_HOME/.local/share/pnpm"
}

@test "they do so with pnpm 10, which keeps the user's settings" {
    USER_PATH=$REAL/old:$USER_PATH
    put .config/pnpm/rc update-notifier=false save-exact=true
    pnpm_takes_turns "$USER_HOME/.local/share/pnpm"
    as_outside 'pnpm config get save-exact'
}

@test "they do so with a store outside the home" {
    install -d -o tester /opt/store
    put .config/pnpm/config.yaml 'storeDir: /opt/store'
    pnpm_takes_turns /opt/store
    rm -r /opt/store
}

@test "uv keeps the user's venv, with a Python that uv manages and with another" {
    local managed python
    managed=$(/usr/bin/python3 -c 'import platform as p
print(f"cpython-{p.python_version()}-linux-{p.machine()}-gnu")')
    put .config/uv/uv.toml 'offline = true' 'no-index = true'
    put project/pyproject.toml '[project]' 'name = "app"' 'version = "1"' 'requires-python = ">=3"'
    for python in ".local/share/uv/python/$managed" opt/python; do
        make_python "$python"
        user_sh 'uv venv -q --clear -p ~/$1/bin/python3; uv sync -q; touch .venv/users' "$python"
        remember --content "$USER_HOME/.cache/uv"
        run inside 'uv run python -c "import sys; print(sys.base_prefix)"'
        assert_equal "$output" "$USER_HOME/$python"
        assert_unchanged
        user_sh 'uv run -q test -e .venv/users'
    done
}

@test "mise's shims give the user's global version and the project's" {
    local top=.local/share/mise version
    for version in 98.0.0 99.0.0; do
        put $top/installs/node/$version/bin/node '#!/bin/sh' "echo $version \${STAGE-}"
    done
    put .config/mise/config.toml '[tools]' 'node = "98.0.0"'
    user_sh 'MISE_OFFLINE=1 mise reshim'
    USER_PATH=$USER_HOME/$top/shims:$USER_PATH
    assert_equal "$(inside MISE_OFFLINE=1 'node 2>&1')" 98.0.0
    put project/mise.toml '[tools]' 'node = "99.0.0"' '[env]' 'STAGE = "test"'
    user_sh 'MISE_OFFLINE=1 mise trust -q'
    assert_equal "$(inside MISE_OFFLINE=1 'node 2>&1')" '99.0.0 test'
}

@test "each runs what the other has installed with Yarn's Plug'n'Play" {
    put .yarnrc.yml 'enableTelemetry: false' 'enableScripts: false' 'npmAuthToken: sesame'
    pack a b
    user_sh 'touch yarn.lock; yarn add a@./a.tgz'
    remember --content "$USER_HOME/.yarn"
    as_outside 'yarn config get enableScripts; yarn node -p "require(\"a/package.json\").name"'
    inside 'yarn add b@./b.tgz'
    assert_unchanged
    assert_equal "$(user_sh 'yarn node -p "require(\"b/package.json\").name"')" b
}

@test "a revert restores pnpm's store after an edit through a hard link" {
    pack a
    user_sh 'pnpm add --offline --package-import-method hardlink ./a.tgz'
    inside 'echo patched >>node_modules/a/package.json'
    grep -rq patched "$USER_HOME/.local/share/pnpm"
    as_user agentuser revert --yes
    assert_equal "$(grep -rl patched "$USER_HOME/.local/share/pnpm" node_modules/a/)" ''
}

@test "mise's notes to itself are not named as files that missed the user's home" {
    put .config/mise/config.toml '[env]' 'STAGE = "test"'
    run as_user MISE_OFFLINE=1 agentuser run -- sh -c 'mise env; find ~/.local/share/mise -type f'
    assert_output_has /migrations/
    assert_output_lacks 'own home'
}
