# Completion of agentuser and agentuser-tag for fish. The program "complete" knows the choices.

function __agentuser_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l option (string match -r -- '^--[^=]*=' "$current")
    set -l lines ("@LIBEXECDIR@/complete" $words "$current")
    switch "$lines[1]"
        case words
            string join \n -- "$option"$lines[2..]
        case 'command *'
            set -e words[1..(string split -f 2 ' ' $lines[1])]
            complete -C (string join ' ' -- (string escape -- $words) "$current")
        case files
            # For a command that it does not know, fish offers files.
            complete -C "__agentuser_unknown $current"
    end
end

for program in agentuser agentuser-tag
    complete -e -c $program
    complete -c $program -f -a '(__agentuser_complete)'
end
