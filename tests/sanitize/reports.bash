# For tests/sandbox under SANITIZE=1: collects what tests/sanitize/reports.c writes.
# shellcheck shell=bash

readonly REPORTS=/run/sanitizer-reports REPORTS_LOG=$STAGE/reports
mkfifo -m 622 $REPORTS
cat <>$REPORTS >>"$REPORTS_LOG" &

# no_sanitizer_reports LABEL: shows what came since the last call, and fails if anything did.
no_sanitizer_reports() {
    local end='(end of reports)' text
    echo "$end" >$REPORTS
    until grep -qsF "$end" "$REPORTS_LOG"; do sleep 0.02; done
    text=$(<"$REPORTS_LOG")
    : >"$REPORTS_LOG"
    [[ $text != "$end" ]] || return 0
    echo "FAIL $1: a sanitizer reported"
    echo "${text/"$end"/}"
    return 1
}
