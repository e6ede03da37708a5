#!/usr/bin/env bats
# A day's work in a home that someone lives in gives the same results inside as outside, with no
# option typed. Packages come from a registry on the sandbox's loopback, which only the user's
# settings name.

load helpers

NODE_BIN=$USER_HOME/.nvm/versions/node/v20.0.0/bin
PYTHON_BIN=$USER_HOME/.local/share/uv/python/cpython-3/bin
REGISTRY=127.0.0.1:4873

# put NAME: a file of the user's below the home, from the input. One that starts with #! is a program.
put() {
    user_sh 'mkdir -p "$(dirname ~/"$1")"; cat >~/"$1"
        [[ $(head -c 2 ~/"$1") != "#!" ]] || chmod +x ~/"$1"' "$1"
}

setup() {
    common_setup
    USER_PATH=$USER_HOME/.local/bin:$NODE_BIN:$USER_PATH
    mkdir "$WORK/registry"
    python3 -m http.server -d "$WORK/registry" -b ${REGISTRY%:*} ${REGISTRY#*:} &>/dev/null 3>&- &
    SERVER=$!
    put .gitconfig <<'END'
[user]
    name = Tess Ter
    email = tess@home.example
[include]
    path = dotfiles/git/common
[includeIf "gitdir:~/project/"]
    path = dotfiles/git/work
[github]
    token = MARKED
END
    put dotfiles/git/common <<'END'
[core]
    hooksPath = ~/dotfiles/git/hooks
    excludesFile = ~/dotfiles/git/ignore
[init]
    defaultBranch = trunk
[rebase]
    autoSquash
[alias]
    save = !git add -A && git commit -q
    story = log --format='%H %an %ae %s %(trailers:separator=%x2C)'
END
    put dotfiles/git/work <<<$'[user]\n    email = tess@work.example'
    put dotfiles/git/ignore <<<$'*.swp\n__pycache__\n.venv\nnode_modules'
    put dotfiles/git/hooks/commit-msg <<<$'#!/bin/sh\nprintf "\\nChecked-by: global hook\\n" >>"$1"'
    put .local/bin/no-todo <<<$'#!/bin/sh\n! git diff --cached | grep "^+.*TODO"'
    put .ssh/id_ed25519 <<<MARKED
    eventually curl -fs http://$REGISTRY/
}

teardown() {
    kill "$SERVER"
    wait "$SERVER" || true
    common_teardown
}

# same_day SCRIPT: the user runs it, and then an agent in the home as it was before. Compares what
# they print and what they leave, and sets `output`.
same_day() {
    local day='exec 2>&1; export GIT_{AUTHOR,COMMITTER}_DATE="2020-01-01T12:00Z"'$'\n'$1
    local after='git story --all; git status -sb; git config --local -l; git fsck --no-dangling
        find . -name .git -prune -o -name __pycache__ -prune -o -printf "%p %y %m %u %l\n" | sort'
    cp -a "$USER_HOME" "$WORK/morning"
    { user_sh "$day" && user_sh "$after"; } >"$WORK/outside" || complain "$(<"$WORK/outside")"
    cd /
    rm -rf "$USER_HOME"
    mv "$WORK/morning" "$USER_HOME"
    cd "$PROJECT" || return
    { agent_sh "$day" && as_user agentuser keep && user_sh "$after"; } >"$WORK/inside" || true
    diff -u "$WORK/outside" "$WORK/inside"
    refused agent_sh 'env | grep MARKED || grep -rIs MARKED ~ --exclude-dir={.venv,.nvm,uv}'
    output=$(<"$WORK/inside")
}

# publish NAME: puts the npm package in ~/NAME/package into the registry.
publish() {
    tar -C "$USER_HOME/$1" -czf "$WORK/registry/$1.tgz" package
    jq --arg url "http://$REGISTRY/$1.tgz" \
        '{name, "dist-tags": {latest: .version}, versions: {(.version): (.dist.tarball = $url)}}' \
        "$USER_HOME/$1"/package/package.json >"$WORK/registry/$1"
    rm -r "${USER_HOME:?}/$1"
}

@test "a day in a JavaScript monorepo with a hook manager" {
    put .nvm/versions/node/v20.0.0/bin/node <<END
#!/bin/sh
NODE_FROM=nvm exec $(command -v node) "\$@"
END
    put .npmrc <<END
registry=http://$REGISTRY/
//registry.example/:_authToken=MARKED
save-exact=true
audit=false
fund=false
update-notifier=false
loglevel=silent
END
    put double/package/package.json <<<'{"name": "double", "version": "1.0.0"}'
    put double/package/index.js <<<'module.exports = n => 2 * n'
    put hooky/package/package.json <<<'{"name": "hooky", "version": "1.0.0", "bin": "install"}'
    put hooky/package/install <<'END'
#!/bin/sh -e
git config core.hooksPath .husky/_
mkdir -p .husky/_
echo '*' >.husky/_/.gitignore
printf '#!/bin/sh\nexec sh -e .husky/pre-commit\n' >.husky/_/pre-commit
chmod +x .husky/_/pre-commit
END
    publish double
    publish hooky
    put project/package.json <<<'{"name": "all", "workspaces": ["packages/*"],
        "scripts": {"prepare": "hooky", "build": "node packages/app/build.js",
            "test": "node packages/app/test.js"}, "devDependencies": {"hooky": "1.0.0"}}'
    put project/.gitignore <<<dist
    put project/.npmrc <<<fetch-retries=0
    put project/.husky/pre-commit <<<$'no-todo\necho the project hook ran'
    put project/packages/lib/package.json <<<'{"name": "lib", "version": "1.0.0",
        "dependencies": {"double": "1.0.0"}}'
    put project/packages/lib/index.js <<<'exports.answer = require("double")(21)'
    put project/packages/app/package.json <<<'{"name": "app", "dependencies": {"lib": "1.0.0"}}'
    put project/packages/app/build.js <<<'require("fs").writeFileSync("dist", `${require("lib").answer}`)'
    put project/packages/app/test.js <<<'console.log("tested", require("fs").readFileSync("dist", "utf8"),
        "with", process.env.NODE_FROM)'
    user_sh 'git init -q; git save -m first'
    same_day 'npm install; npm run build; npm test; git save -m lock
        git switch -qc feature; echo "// TODO" >packages/lib/more.js; touch .more.js.swp
        git save -m early || echo the hook refused
        echo "// done" >packages/lib/more.js; git save -m more
        git switch -q trunk; echo notes >NOTES; git save -m notes
        git rebase -q trunk feature; git branch -m feature ready'
    assert_output_has $'tested 42 with nvm\nthe project hook ran\n+// TODO\nthe hook refused'
    assert_output_has 'Tess Ter tess@work.example more'
    assert_output_has $'## ready\n'
}

@test "a day in a Python project with a venv" {
    put .config/pip/pip.conf <<END
[global]
index-url = http://$REGISTRY/simple
disable-pip-version-check = true
quiet = 1
END
    put .pypirc <<<$'[pypi]\npassword = MARKED'
    put wheel/double.py <<<'def twice(n): return 2 * n'
    put wheel/double-1.dist-info/METADATA <<<$'Metadata-Version: 2.1\nName: double\nVersion: 1'
    put wheel/double-1.dist-info/WHEEL <<<$'Wheel-Version: 1.0\nRoot-Is-Purelib: true'
    put wheel/double-1.dist-info/RECORD </dev/null
    mkdir -p "$WORK/registry/simple/double"
    python3 -m zipfile -c "$WORK/registry/simple/double/double-1-py3-none-any.whl" ../wheel/*
    put project/requirements.txt <<<double==1
    put project/.gitignore <<<app.pyz
    put project/app/__main__.py <<<$'import double\nprint("answer", double.twice(21))'
    put project/test_app.py <<<$'import double, sys\nassert double.twice(2) == 4\nprint(sys.prefix)'
    user_sh 'mkdir -p "$1"; cp /usr/bin/python3 "$1"; ln -s /usr/lib "$1/../lib"
        "$1/python3" -m venv .venv; git init -q; git save -m first' "$PYTHON_BIN"
    same_day '. .venv/bin/activate; pip install --retries 0 -r requirements.txt
        python -m zipapp app; python app.pyz; python test_app.py
        git switch -qc feature; echo one >notes; git save -m notes
        echo two >notes; git save --fixup HEAD
        git switch -q trunk; echo ISC >LICENSE; git save -m licence
        GIT_SEQUENCE_EDITOR=true git rebase -qi trunk feature; git log --format=%s'
    assert_output_has $'answer 42\n'"$PROJECT/.venv"
    assert_output_has $'notes\nlicence\nfirst\n'
    assert_output_has 'tess@work.example notes Checked-by: global hook'
    assert_equal "$(as_user .venv/bin/python app.pyz)" 'answer 42'
}
