# For the tests of the user's tools.
# shellcheck shell=bash disable=SC2016 # scripts for another shell

# put NAME LINE...: a file that only the user can read and run, below the home.
put() {
    local - && set +T
    user_sh 'cd; umask 077; mkdir -p "$(dirname "$1")"; printf "%s\n" "${@:2}" >"$1"; chmod 700 "$1"' "$@"
}

# inside [NAME=VALUE...] SCRIPT: the agent runs it, and the user has those variables.
inside() {
    local - && set +T
    as_user "${@:1:$#-1}" agentuser run --quiet --method "$METHOD" -- bash -ec "${!#}"
}

# as_outside [NAME=VALUE...] SCRIPT: it succeeds and prints the same for the user and for the agent.
as_outside() {
    local users agents
    users=$(as_user "${@:1:$#-1}" bash -ec "${!#}") && agents=$(inside "$@") &&
        assert_equal "$agents" "$users"
}

# make_python PREFIX: an installation of Python below the home.
make_python() {
    user_sh 'cd; name=$(basename "$(readlink -f /usr/bin/python3)"); mkdir -p "$1"/{bin,lib}
        cp "/usr/bin/$name" "$1/bin"; ln -s "$name" "$1/bin/python3"
        mkdir "$1/lib/$name"; ln -s "/usr/lib/$name"/* "$1/lib/$name"' "$1"
}
