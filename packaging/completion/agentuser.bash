# Completion of agentuser and agentuser-tag for bash. The program "complete" knows the choices.
# shellcheck shell=bash

# Sets `words` to those up to the cursor, joined again where bash parted them at "=" or ":", and
# `starts` to the index in COMP_WORDS of each.
_agentuser_words() {
    local i rest=${COMP_LINE:0:COMP_POINT} blank word
    for ((i = 0; i <= COMP_CWORD; i++)); do
        blank=${rest%%[![:space:]]*}
        rest=${rest#"$blank"}
        word=${rest:0:${#COMP_WORDS[i]}}
        rest=${rest#"$word"}
        if ((i == 0)) || [[ $blank ]]; then
            words+=("$word") starts+=("$i")
        else
            words[-1]+=$word
        fi
    done
}

_agentuser() {
    local words=() starts=() lines choice
    _agentuser_words
    mapfile -t lines < <("@LIBEXECDIR@/complete" "${words[@]}")
    COMPREPLY=()
    case ${lines[0]-} in
    words)
        for choice in "${lines[@]:1}"; do
            printf -v choice %q "${choice%%$'\t'*}"
            COMPREPLY+=("$choice")
        done
        ;;
    command*)
        local start=${starts[${lines[0]#* }]}
        if declare -F _command_offset >/dev/null; then
            _command_offset "$start"
        elif ((start == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$2")
        else
            compopt -o default
        fi
        ;;
    files) compopt -o default ;;
    esac
}

complete -F _agentuser agentuser agentuser-tag
