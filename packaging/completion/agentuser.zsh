#compdef agentuser agentuser-tag
# Completion for zsh. The program "complete" knows the choices.

local -a lines choices
lines=("${(@f)$("@LIBEXECDIR@/complete" "${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}")}")

case $lines[1] in
words)
    compset -P 1 '--*='
    choices=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
    _describe -t choices $service choices
    ;;
command*)
    local start=${lines[1]#* }
    shift $start words
    ((CURRENT -= start))
    _normal
    ;;
files)
    compset -P 1 '--*='
    _files
    ;;
esac
