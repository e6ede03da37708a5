# The file system under /home, by $HOMES: the disk if that is unset, else tmpfs or overlay.
#
# The overlay is as Docker mounts it. What a test has made when it first calls `remember`, `agent`
# or `start_agent` sinks into a lower layer, like the files of an image.
# shellcheck shell=bash

LAYERS=/run/sandbox/disk/layers

empty_homes() {
    while [[ $(</proc/self/mounts) == *$'\nhomes /home '* ]]; do
        umount -l /home
    done
    rm -rf $LAYERS
    find /home /root -mindepth 1 -delete
    case ${HOMES-} in
    '') ;;
    tmpfs) mount -t tmpfs -o mode=755 homes /home ;;
    overlay)
        TOP_LAYER=0 LOWER_LAYERS='' TEST_SHELL=$BASHPID
        mkdir -p $LAYERS/0
        add_layer
        ;;
    *) complain "HOMES is '$HOMES': use tmpfs or overlay" ;;
    esac
}

add_layer() {
    LOWER_LAYERS=$LAYERS/$TOP_LAYER${LOWER_LAYERS:+:$LOWER_LAYERS}
    local upper=$LAYERS/$((++TOP_LAYER))
    mkdir $upper $upper.work
    mount -t overlay homes /home -o index=off,redirect_dir=off,metacopy=off \
        -o "lowerdir=$LOWER_LAYERS,upperdir=$upper,workdir=$upper.work"
}

# Homes that are in use stay as they are. So they do in a subshell, whose parent's current directory
# holds them.
sink_homes() {
    [[ ${HOMES-} == overlay && $BASHPID == "$TEST_SHELL" ]] || return 0
    [[ -z $(ls "$STATE/accounts" 2>/dev/null) ]] || return 0
    local here=$PWD
    cd /
    if umount /home 2>/dev/null; then
        add_layer
        cp /proc/self/mounts "$WORK/mounts"
    fi
    cd "$here" || return
}

# A new layer changes the files' identity, so none is added below a context's history.
sink_homes_once() {
    [[ ${TOP_LAYER-} != 1 || -e $USER_HOME/.local/state/agentuser ]] || sink_homes
}
