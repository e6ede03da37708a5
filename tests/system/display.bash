# A real X server and its clipboard, for the shell of terminal.bash. The teardown kills X_PID.
# shellcheck shell=bash disable=SC2034

start_display() {
    Xvfb :7 -screen 0 16x16x8 -noreset -nolisten tcp -nolisten local -extension GLX >&2 3>&- &
    X_PID=$!
    eventually test -S /tmp/.X11-unix/X7
    enter 'export DISPLAY=:7'
}

# copy TYPE BYTES
copy() {
    printf %b "$2" >"$WORK/copied"
    DISPLAY=:7 xclip -selection clipboard -target "$1" <"$WORK/copied" &>/dev/null 3>&-
    eventually clipboard_is_copied "$1"
}

clipboard_is_copied() {
    DISPLAY=:7 xclip -selection clipboard -target "$1" -out | cmp - "$WORK/copied"
}
