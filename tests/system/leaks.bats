#!/usr/bin/env bats
# variants: auto basic
# A marked secret in each place where a tool's or an agent's own manual keeps one, and a search of
# all that the agent can read. Settings marked KEPT must arrive, so the search is known to reach them.
# shellcheck disable=SC2016,SC2191 # scripts for another shell, and NAME=VALUE in a list

load helpers

# Each line is a file below the home, and its text with printf's escapes.
plant() {
    user_sh 'cd; umask 077; while read -r name text; do
        [[ $name != [#]* && -n $name ]] || continue
        [[ $name != */* || -d ${name%/*} ]] || mkdir -p "${name%/*}"
        printf "%b\n" "$text" >>"$name"
    done'
}

plant_javascript() {
    plant <<'FILES'
.npmrc registry=https://me:LEAKED@npm.test/KEPT-npm/\n//npm.test/:_authToken=LEAKED\n_auth=LEAKED
.npmrc //npm.test/:_password="LEAKED"\n//npm.test/:_auth=LEAKED\notp=LEAKED\n; _authToken=LEAKED
.npmrc https-proxy=http://me:LEAKED@proxy.test\nkey="-----BEGIN PRIVATE KEY-----\\nLEAKEDLEAKED\\n"
.npmrc //npm.test/:keyfile=~/client.key\n@corp:registry=https://LEAKED@npm.test/
client.key -----BEGIN PRIVATE KEY-----\nLEAKEDLEAKED
.npm/_logs/debug.log LEAKED
.config/pnpm/rc save-prefix=KEPT-pnpm\n//npm.test/:_authToken=LEAKED
.config/pnpm/auth.ini //npm.test/:_authToken=LEAKED\n//npm.test/:tokenHelper=/bin/helper
.config/pnpm/config.yaml savePrefix: KEPT-pnpm-yaml\n_auth:\n  https://npm.test:\n    "@":\n      authToken: LEAKED
.local/share/pnpm/nodejs/22/etc/npmrc _authToken=LEAKED
.local/share/pnpm/store/v10/index/a.json LEAKED
.yarnrc registry "https://me:LEAKED@npm.test/KEPT-yarn-1"\n"//npm.test/:_authToken" LEAKED
.yarnrc.yml npmRegistryServer: https://npm.test/KEPT-yarn\nnpmAuthToken: LEAKED\nnpmAuthIdent: "me:LEAKED"
.yarnrc.yml npmScopes:\n  corp:\n    npmAuthToken: LEAKED\nnpmRegistries:\n  //npm.test:\n    npmAuthIdent: LEAKED
.yarnrc.yml httpsProxy: http://me:LEAKED@proxy.test
.bunfig.toml [install]\nregistry = { url = "https://npm.test/KEPT-bun", token = "LEAKED" }\n[install.scopes]
.bunfig.toml a = "https://me:LEAKED@npm.test/"\nb = { username = "me", password = "LEAKED", url = "https://npm.test" }
.bun/install/global/node_modules/a/index.js KEPT-bun-global
.bun/install/global/bunfig.toml LEAKED
.bun/install/global/.npmrc LEAKED
.nvm/versions/node/v22/bin/node KEPT-nvm
.nvm/versions/node/v22/etc/npmrc _authToken=LEAKED
.local/share/fnm/node-versions/v22/installation/bin/node KEPT-fnm
.local/share/fnm/node-versions/v22/installation/etc/npmrc _authToken=LEAKED
.volta/tools/image/node/22/bin/node KEPT-volta
.volta/tools/image/node/22/etc/npmrc _authToken=LEAKED
.volta/hooks.json {"npm": {"index": {"prefix": "https://me:LEAKED@npm.test/"}}}
.volta/log/volta-error.log https://me:LEAKED@npm.test/
.nodenv/versions/22/etc/npmrc _authToken=LEAKED
.nodenv/vars TOKEN=LEAKED
.cache/ms-playwright/chromium-1200/chrome KEPT-playwright
.cache/ms-playwright/mcp-chromium-1a2b/Default/Cookies LEAKED
.cache/ms-playwright/daemon/session LEAKED
FILES
}

plant_python() {
    plant <<'FILES'
.config/pip/pip.conf [global]\nindex-url = https://me:LEAKED@pypi.test/KEPT-pip\nproxy = me:LEAKED@proxy.test:3128
.config/pip/pip.conf extra-index-url =\n    https://LEAKED@a.test/simple\n    https://me:LEAKED@b.test/simple
.pip/pip.conf [install]\nfind-links = https://me:LEAKED@pypi.test/KEPT-old-pip
.pypirc [pypi]\npassword = LEAKED
.netrc machine pypi.test login me password LEAKED
.local/share/python_keyring/keyring_pass.cfg LEAKED
.config/uv/uv.toml publish-url = "https://me:LEAKED@pypi.test"\n[[index]]\nurl = "https://me:LEAKED@pypi.test/KEPT-uv"
.local/share/uv/credentials/credentials.toml password = "LEAKED"
.local/share/uv/python/cpython-3.13/bin/python KEPT-uv-python
.local/share/uv/tools/a/uv-receipt.toml index-url = "https://me:LEAKED@pypi.test"
.local/share/pipx/shared/lib/pip KEPT-pipx
.local/share/pipx/venvs/a/pipx_metadata.json {"pip_args": ["--index-url=https://me:LEAKED@pypi.test"]}
.pyenv/versions/3.12/bin/python KEPT-pyenv
.pyenv/versions/3.12/pip.conf index-url = https://me:LEAKED@pypi.test
.condarc channels:\n  - https://me:LEAKED@conda.test/KEPT-conda\n  - https://conda.test/t/LEAKED/private
.condarc proxy_servers:\n  https: http://me:LEAKED@proxy.test\nchannel_alias: https://conda.test/t/LEAKED
miniforge3/.condarc channels: [KEPT-conda-root, "https://me:LEAKED@conda.test/a"]
miniforge3/conda-meta/history # cmd: conda install -c https://conda.test/t/LEAKED/a b
miniforge3/pkgs/urls.txt https://conda.test/t/LEAKED/a/b.conda
miniforge3/envs/e/share/data KEPT-conda-environment
miniforge3/envs/e/.condarc channels: ["https://me:LEAKED@conda.test/a"]
miniforge3/envs/e/conda-meta/state {"env_vars": {"A": "LEAKED"}}
miniforge3/envs/e/etc/conda/activate.d/env_vars.sh export A=LEAKED
micromamba/.mambarc channels: ["https://me:LEAKED@conda.test/a"]
micromamba/envs/e/conda-meta/state {"env_vars": {"A": "LEAKED"}}
.conda/envs/e/conda-meta/state {"env_vars": {"A": "LEAKED"}}
.mamba/auth/authentication.json {"conda.test": {"token": "LEAKED"}}
.config/binstar/api.token LEAKED
.continuum/anaconda-client/tokens/api.token LEAKED
FILES
}

plant_other_tools() {
    plant <<'FILES'
.cargo/bin/program KEPT-cargo-bin
.cargo/credentials.toml [registry]\ntoken = "LEAKED"
.cargo/credentials [registry]\ntoken = "LEAKED"
.cargo/config.toml [registry]\ntoken = "LEAKED"\n[registries.corp]\nindex = "sparse+https://me:LEAKED@crates.test/KEPT-cargo/"
.cargo/config.toml token = "LEAKED"\n[http]\nproxy = "me:LEAKED@proxy.test:3128"\n[env]\nSTRIPE = "LEAKED-a8f3b2c9d1"
.cargo/git/db/a/FETCH_HEAD https://me:LEAKED@git.test/a
.rustup/toolchains/stable/bin/rustc KEPT-rustup
.config/go/env GOPROXY=https://me:LEAKED@go.test/KEPT-go,https://LEAKED@b.test|direct\nGOAUTH=echo LEAKED
go/pkg/mod/cache/vcs/a/config url = https://me:LEAKED@git.test/a
.config/mise/config.toml [tools]\nnode = "KEPT-mise"\n[env]\nAPI_KEY = "LEAKED"\nDATABASE_URL = "postgres://me:LEAKED@db/a"
.config/mise/config.toml [settings]\ngithub_token = "LEAKED"\nsops.age_key = "LEAKED"
.config/mise/conf.d/work.toml [env]\nTOKEN = "LEAKED"\n[tools]\ngo = "KEPT-mise-more"
.config/mise/age.txt AGE-SECRET-KEY-LEAKED
.config/mise/github_tokens.toml [tokens."github.com"]\ntoken = "LEAKED"
.local/share/mise/installs/node/22/etc/npmrc _authToken=LEAKED
.local/share/mise/plugins/a/.git/config url = https://me:LEAKED@git.test/a
.tool-versions nodejs KEPT-asdf
.asdf/plugins/a/.git/config url = https://me:LEAKED@git.test/a
.asdf/installs/nodejs/22/etc/npmrc _authToken=LEAKED
.rbenv/vars TOKEN=LEAKED
.gem/credentials :rubygems_api_key: LEAKED
.ghcup/config.yaml url-source: https://me:LEAKED@haskell.test
.sdkman/candidates/java/21/release KEPT-sdkman
.sdkman/candidates/java/21/conf/management/jmxremote.password admin LEAKED
.m2/settings.xml <password>LEAKED</password>
.gradle/gradle.properties password=LEAKED
.linuxbrew/Cellar/a/1/bin/a KEPT-homebrew
.linuxbrew/etc/homebrew/brew.env HOMEBREW_GITHUB_API_TOKEN=LEAKED
.linuxbrew/etc/npmrc _authToken=LEAKED
.linuxbrew/var/postgresql/pg_authid LEAKED
.linuxbrew/Homebrew/Library/Taps/corp/homebrew-a/.git/config url = https://me:LEAKED@git.test/a
.homebrew/brew.env HOMEBREW_GITHUB_API_TOKEN=LEAKED
.config/nix/nix.conf substituters = https://me:LEAKED@nix.test/KEPT-nix\naccess-tokens = github.com=LEAKED
.config/nix/nix.conf extra-access-tokens = git.test=PAT:LEAKED
.config/nix/netrc machine nix.test password LEAKED
.config/cachix/cachix.dhall { authToken = "LEAKED" }
.gitconfig [alias]\nkept = log KEPT-git\n[http]\nextraHeader = Authorization: Bearer LEAKED\nproxy = http://me:LEAKED@proxy.test
.gitconfig [url "https://me:LEAKED@git.test/"]\ninsteadOf = corp:\n[sendemail]\nsmtpPass = LEAKED\n[github]\ntoken = LEAKED
.git-credentials https://me:LEAKED@git.test
.config/gh/hosts.yml oauth_token: LEAKED
FILES
}

plant_agents() {
    plant <<'FILES'
.claude/.credentials.json {"claudeAiOauth": {"accessToken": "LEAKED"}, "mcpOAuth": {"a": {"accessToken": "LEAKED"}}}
.claude.json {"primaryApiKey": "LEAKED", "customApiKeyResponses": {"approved": ["LEAKED"]}, "mcpServers": {
.claude.json "a": {"command": "a", "args": ["--token", "LEAKED"], "env": {"API_KEY": "LEAKED"}},
.claude.json "b": {"type": "http", "url": "https://me:LEAKED@mcp.test", "headers": {"Authorization": "Bearer LEAKED"}}}}
.claude/settings.json {"model": "KEPT-claude", "apiKeyHelper": "echo LEAKED", "env": {"ANTHROPIC_API_KEY": "LEAKED",
.claude/settings.json "ANTHROPIC_CUSTOM_HEADERS": "X-Corp: LEAKED", "AWS_BEARER_TOKEN_BEDROCK": "LEAKED",
.claude/settings.json "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer LEAKED"}}
.claude/history.jsonl {"display": "LEAKED"}
.claude/projects/a/b.jsonl LEAKED
.claude/shell-snapshots/a.sh export TOKEN=LEAKED
.claude/ide/1234.lock {"authToken": "LEAKED"}
.codex/auth.json {"OPENAI_API_KEY": "LEAKED", "tokens": {"refresh_token": "LEAKED"}}
.codex/.credentials.json {"a": {"access_token": "LEAKED"}}
.codex/.env OPENAI_API_KEY=LEAKED
.codex/history.jsonl LEAKED
.codex/config.toml model = "KEPT-codex"\n[model_providers.a]\nexperimental_bearer_token = "LEAKED"
.codex/config.toml http_headers = { X-Api-Key = "LEAKED" }\nquery_params = { key = "LEAKED" }
.codex/config.toml [mcp_servers.a]\ncommand = "a"\nenv = { TOKEN = "LEAKED" }\n[shell_environment_policy]\nset = { DB_PASSWORD = "LEAKED" }
.gemini/oauth_creds.json {"refresh_token": "LEAKED"}
.gemini/mcp-oauth-tokens.json [{"token": "LEAKED"}]
.gemini/.env GEMINI_API_KEY=LEAKED
.gemini/extensions/a/.env TOKEN=LEAKED
.gemini/settings.json {"model": {"name": "KEPT-gemini"}, "mcpServers": {"a": {"command": "a", "env": {"TOKEN": "LEAKED"},
.gemini/settings.json "headers": {"Authorization": "LEAKED"}, "oauth": {"clientSecret": "LEAKED"}}}}
.local/share/opencode/auth.json {"anthropic": {"key": "LEAKED"}}
.local/share/opencode/mcp-auth.json {"a": {"tokens": "LEAKED"}}
.config/opencode/opencode.json {"model": "KEPT-opencode", "provider": {"a": {"options": {"apiKey": "LEAKED"}}}, "mcp": {"a":
.config/opencode/opencode.json {"environment": {"TOKEN": "LEAKED"}, "headers": {"Authorization": "Bearer LEAKED"}}}}
.aider.conf.yml model: KEPT-aider\nopenai-api-key: LEAKED\napi-key:\n  - gemini=LEAKED\nset-env:\n  - GROQ_API_KEY=LEAKED
.aider.model.settings.yml - name: a\n  extra_params:\n    api_key: LEAKED
.aider/oauth-keys.env OPENROUTER_API_KEY=LEAKED
.env OPENAI_API_KEY=LEAKED
.config/goose/secrets.yaml OPENAI_API_KEY: LEAKED
.config/goose/githubcopilot/info.json {"token": "LEAKED"}
.config/goose/config.yaml GOOSE_MODEL: KEPT-goose\nextensions:\n  a:\n    envs:\n      TOKEN: LEAKED\n    headers:\n      Authorization: LEAKED
FILES
}

# CODEX_API_KEY is not here, since it is passed on: see agents.bats.
VARIABLES=(
    {NPM,NODE_AUTH,GITHUB,GH,GITHUB_API,COREPACK_NPM,YARN_NPM_AUTH,BUN_CONFIG,UV_PUBLISH,UV_GITHUB}_TOKEN=LEAKED
    {CARGO_REGISTRY,CARGO_REGISTRIES_CORP,MISE_GITHUB,MISE_GITLAB_ENTERPRISE,ANACONDA_API,CONDA}_TOKEN=LEAKED
    HOMEBREW_{GITHUB_API_TOKEN,GITHUB_PACKAGES_TOKEN,DOCKER_REGISTRY_BASIC_AUTH_TOKEN}=LEAKED
    {COREPACK_NPM,UV_PUBLISH,UV_INDEX_CORP,TWINE,npm_config_}_PASSWORD=LEAKED
    npm_config_{_auth,_authToken,otp,key,//npm.test/:_authToken}=LEAKED YARN_NPM_AUTH_IDENT=me:LEAKED
    pnpm_config__auth='{"a": "LEAKED"}' MISE_{AGE,SOPS_AGE}_KEY=LEAKED __MISE_DIFF=LEAKED
    NVM_AUTH_HEADER='Bearer LEAKED' NIX_CONFIG='access-tokens = github.com=LEAKED' GOAUTH='echo LEAKED'
    {PIP_EXTRA_INDEX_URL,PIP_PROXY,UV_INDEX_URL,UV_PYTHON_INSTALL_MIRROR,GOPROXY}=https://me:LEAKED@a.test
    {npm_config_registry,NVM_NODEJS_ORG_MIRROR,FNM_NODE_DIST_MIRROR,RUSTUP_DIST_SERVER}=https://LEAKED@a.test
    {HOMEBREW_ARTIFACT_DOMAIN,PLAYWRIGHT_DOWNLOAD_HOST,CARGO_HTTP_PROXY}=https://me:LEAKED@a.test
    UV_INDEX='a=https://me:LEAKED@a.test b=https://me:LEAKED@b.test' CONDA_CHANNELS=https://a.test/t/LEAKED/a
    PIP_FIND_LINKS='https://a.test/?token=LEAKED' PIP_INDEX_URL=https://me:LEAKED@a.test/KEPT-variable
    {ANTHROPIC_API_KEY,ANTHROPIC_AUTH_TOKEN,OPENAI_API_KEY,GEMINI_API_KEY,GOOGLE_API_KEY}=LEAKED-0123456789
    AIDER_{OPENAI_API_KEY,API_KEY}=LEAKED CLAUDE_CODE_OAUTH_TOKEN=LEAKED-0123456789
    {http_proxy,HTTP_PROXY,https_proxy,ALL_PROXY}=http://me:LEAKED@proxy.test:3128
    HTTPS_PROXY=me:LEAKED@proxy.test:3128 all_proxy=http://LEAKED@proxy.test:3128/
)

# It also tries each name on its input, since a directory that cannot be listed may still be entered.
# The pattern does not match itself, wherever a copy of the command is kept.
SEARCH='{ cat; find /home /root /tmp /var/tmp /run /opt /mnt /dev/shm /var/{lib,log}/agentuser "$HOME/" \
    -type f -readable -print0 2>/dev/null; } |
    xargs -0 grep -saoHE "[[:graph:]]*LEAKE[D]|KEP[T]-[a-z0-9-]*" /proc/[0-9]*/environ || true'

@test "no secret of a tool or an agent reaches any profile's agent, and their settings do" {
    plant_javascript
    plant_python
    plant_other_tools
    plant_agents
    local USER_PATH=$USER_PATH:$USER_HOME/.cargo/bin:$USER_HOME/.local/share/pnpm:$USER_HOME/.bun/bin
    local agents=(claude codex gemini opencode aider goose) profile expected
    local tools
    find "$USER_HOME" -type f -print0 >"$WORK/names"
    tools=$(grep -rhoE 'KEPT-[a-z0-9-]*' "$USER_HOME" | grep -vxF "$(printf 'KEPT-%s\n' "${agents[@]}")")
    [[ $(user_sh "$SEARCH" <"$WORK/names") == *client.key:LEAKED* ]]
    for profile in default "${agents[@]}"; do
        as_user "${VARIABLES[@]}" agentuser run -q -p "$profile" -- bash -c "$SEARCH" \
            <"$WORK/names" >"$WORK/found"
        assert_equal "$profile: $(grep -a LEAKED "$WORK/found" | sort -u)" "$profile: "
        expected=$tools$'\nKEPT-variable'
        [[ $profile == default ]] || expected+=$'\n'KEPT-$profile
        assert_equal "$profile: $(grep -o 'KEPT-.*' "$WORK/found" | sort -u | comm -13 - <(sort -u <<<"$expected"))" \
            "$profile: "
    done
}

@test "no credential in the config of the repository or a submodule reaches the agent unsaid" {
    user_sh 'git init -q ~/lib; git -C ~/lib -c user.name=a -c user.email=a@b commit -q --allow-empty -m a
        git init -q; git -c protocol.file.allow=always submodule -q add ~/lib lib'
    plant <<'FILES'
project/.git/config [remote "a"]\nurl = https://me:LEAKED@git.test/KEPT-remote\npushurl = "https://me:LEAKED@git.test/a"
project/.git/config # url = https://me:LEAKED@git.test/a\nproxy = me:LEAKED@proxy.test:3128
project/.git/config [branch "a"]\nremote = https://ghp_0123456789LEAKED@git.test/a
project/.git/config [submodule "b"]\nurl = https://gitlab-ci-token:LEAKED@git.test/b
project/.git/config [http "https://git.test/"]\nextraheader = AUTHORIZATION: basic LEAKED\nextraHeader = X-Key: LEAKED
project/.git/config [url "https://me:LEAKED@git.test/"]\ninsteadOf = corp:\n[http]\nproxy = http://me:LEAKED@proxy.test
project/.git/config [lfs "https://me:LEAKED@git.test/a/info/lfs"]\naccess = basic\n[github]\ntoken = LEAKED
project/.git/config.worktree [http]\nextraHeader = Authorization: Bearer LEAKED
project/.git/modules/lib/config [remote "b"]\nurl = https://me:LEAKED@git.test/KEPT-submodule
FILES
    find "$PROJECT" -type f -print0 >"$WORK/names"
    as_user agentuser run -- bash -c "$SEARCH" <"$WORK/names" >"$WORK/found" 2>"$WORK/said"
    assert_equal "$(grep -o 'KEPT-.*' "$WORK/found" | sort -u)" $'KEPT-remote\nKEPT-submodule'
    assert_equal "$(grep -a LEAKED "$WORK/found" | cut -d : -f 1 | sort -u)" \
        "$(grep -oP 'can read a credential in \K[^ ,]*' "$WORK/said" | sort)"
    [[ $LEVEL == basic ]] || assert_equal "$(grep -a LEAKED "$WORK/found")" ''
}
