# What tests/package and tests/package-root share.
# shellcheck shell=bash

# check SENTENCE COMMAND...: the command stops at its first failure, and its output is then shown.
# Call this as a statement of its own: in a condition, bash would ignore every failure but the last.
check() {
    local log status
    log=$(mktemp)
    set +e
    (
        set -eEo pipefail
        trap 'echo "failed: $BASH_COMMAND" >&2' ERR
        "${@:2}"
    ) >"$log" 2>&1
    status=$?
    set -e
    if ((status == 0)); then
        echo "ok   ${LABEL:-package}: $1"
    else
        printf 'FAIL %s: %s\n%s\n' "${LABEL:-package}" "$1" "$(tail -n 40 "$log" | sed 's/^/# /')"
    fi
    rm "$log"
}
