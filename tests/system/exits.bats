#!/usr/bin/env bats
# The ways out that a stock system offers to any local account, as mocks; the real nscd; and doctor.
# shellcheck disable=SC2016 # scripts for other shells

load helpers
load servers

setup_file() {
    install_server nscd
}

teardown() {
    ((${#SERVERS[@]} == 0)) || kill "${SERVERS[@]}"
    [[ -z ${MOUNTED-} ]] || umount "$MOUNTED"
    [[ ! -e $WORK/resolv.conf ]] || mv "$WORK/resolv.conf" /etc/resolv.conf
    rm -rf "${MADE[@]}"
    common_teardown
}

# serve SOCKET...: one process listens at them all, for anyone.
serve() {
    python3 -c '
import os, signal, socket, sys
os.umask(0o022)
held = []
for path in sys.argv[1:]:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    held.append(socket.socket(socket.AF_UNIX))
    held[-1].bind(path)
    held[-1].listen()
    os.chmod(path, 0o666)
signal.pause()' "$@" 3>&- &
    SERVERS+=($!)
    eventually as outsider one-call connect "${!#}"
}

REACHED='for socket; do if one-call connect "$socket" 2>/dev/null; then echo "$socket"; fi; done'

@test "the services that act for any account are out of reach, and name lookups and the log are not" {
    MADE=(/run/{WSL,systemd,snapd.socket,snapd-snap.socket,cups,libvirt,containerd,ssh-unix-local,pcscd}
        /var/lib/{incus,lxd} /var/spool/postfix)
    local closed=(/run/WSL/1_interop /run/systemd/{io.systemd.Login,machine/io.systemd.Machine}
        /run/snapd{,-snap}.socket /run/cups/cups.sock /run/libvirt/libvirt-sock /run/pcscd/pcscd.comm
        /run/containerd/containerd.sock /run/ssh-unix-local/socket /var/lib/{incus,lxd}/unix.socket
        /var/spool/postfix/public/pickup)
    local open=(/run/systemd/{resolve/io.systemd.Resolve,userdb/io.systemd.Multiplexer,journal/dev-log})
    serve "${closed[@]}" "${open[@]}"
    assert_equal "$(as outsider sh -c "$REACHED" - "${closed[@]}" | xargs)" "${closed[*]}"
    run agent -- sh -c "$REACHED" - "${closed[@]}" "${open[@]}"
    assert_equal "${lines[*]}" "${open[*]}"
    run agent --net none -- sh -c "$REACHED" - "${closed[@]}" "${open[@]}"
    assert_equal "${lines[*]}" "${open[*]:1}"
    assert_equal "$(agent --hide /run/systemd -- sh -c "$REACHED" - "${open[@]}")" ''
    agent --read /run/cups -- one-call connect /run/cups/cups.sock
    assert_equal "$(LEVEL=basic agent -- sh -c "$REACHED" - "${closed[@]}" "${open[@]}" | xargs)" "${open[*]}"

    start_agent
    serve /run/systemd/io.systemd.Later
    refused step 'one-call connect /run/systemd/io.systemd.Later'
}

@test "on WSL, Windows's drives and WSLg are hidden wherever they are, and the resolver's file is not" {
    MADE=(/run/WSL /run/win)
    MOUNTED=/run/win/c
    mkdir -p /run/WSL /run/win/{c,wsl}
    mount -t tmpfs drvfs "$MOUNTED"
    touch /run/win/c/cmd.exe
    serve /run/win/wslg/PulseServer
    echo '# from WSL' >/run/win/wsl/resolv.conf
    mv /etc/resolv.conf "$WORK"
    ln -s /run/win/wsl/resolv.conf /etc/resolv.conf
    run agent_sh 'find /run/win/{c,wslg} -mindepth 1; cat /etc/resolv.conf'
    assert_equal "$output" '# from WSL'
}

# with_init SCRIPT: the user runs it under a root like ours that has an /init, which is a mount, as
# WSL's is. The sandbox's own root is the machine's.
with_init() {
    become tester
    unshare --mount bash -ec 'mount -t tmpfs -o mode=755 root /run/root; cd /run/root
        for name in /*; do
            if [[ -L $name ]]; then
                cp -P "$name" .
            elif [[ -d $name ]]; then
                mkdir ".$name"; mount --rbind "$name" ".$name"
            fi
        done
        touch init; mount --bind /run/interpreter init
        mkdir old; pivot_root . old; umount -l /old; cd "$0"; exec "$@"' "$PROJECT" "${BECOME[@]}" bash -c "$1" 3>&-
}

@test "on WSL, /init can be neither read nor run, and no interop socket is reached, old or new" {
    MADE=(/run/{WSL,root,interpreter,wslpath})
    mkdir /run/root
    install /bin/echo /run/interpreter
    ln -s /init /run/wslpath
    local tries='/init ran; /run/wslpath linked; cmp -s /init /bin/echo && echo read
        one-call connect /run/WSL/1_interop && echo connected; printenv WSL_INTEROP; echo tried'
    local line="WSL_INTEROP=/run/WSL/1_interop agentuser run -q -- bash -c '$tries' 2>/dev/null | xargs"
    # Elsewhere it may be a container's own.
    assert_equal "$(with_init "$line")" 'ran linked read tried'
    serve /run/WSL/2_interop
    ln -s 2_interop /run/WSL/1_interop
    assert_equal "$(with_init "{ $tries; } | xargs")" 'ran linked read connected tried'
    assert_equal "$(with_init "$line")" tried
    assert_equal "$(LEVEL=basic with_init "$line")" tried
    start_agent
    serve /run/WSL/3_interop
    refused step 'one-call connect /run/WSL/3_interop'
}

@test "an agent can make no socket to a virtual machine's host" {
    run agent -- python3 -S -c 'import _socket as s; s.socket(s.AF_INET); s.socket(s.AF_VSOCK)'
    assert_status 1
    assert_output_has 'Operation not permitted'
}

@test "nscd knows an account while it is live, and neither before nor after" {
    MADE=(/run/nscd /var/cache/nscd)
    mkdir -p "${MADE[@]}"
    cp "$UNPACKED/nscd/etc/nscd.conf" /etc
    nscd --foreground 3>&- &
    SERVERS+=($!)
    eventually nscd --statistics
    start_agent
    getent passwd "$ACCOUNT" "$ACCOUNT_UID"
    getent group "$ACCOUNT" "$ACCOUNT_UID"
    assert_equal "$(step 'getent passwd $USER | cut -d : -f 6')" "$USER_HOME"
    nscd --statistics | grep -E '^ *[1-9][0-9]* +cache misses on positive'
    stop_agent
    assert_equal "$(getent passwd "$ACCOUNT" "$ACCOUNT_UID"; getent group "$ACCOUNT" "$ACCOUNT_UID")" ''
    assert_equal "$(agent --continue -- id -un)" "$ACCOUNT"
}

trial_is() {
    assert_equal "$(as_user agentuser doctor --json | jq -r '.checks[] | select(.name == "trial").status')" "$1"
}

@test "doctor makes a run and reverts it, and leaves no file and no context" {
    remember "$USER_HOME"
    trial_is ok
    assert_unchanged
    agent -- touch mine
    remember --content "$USER_HOME"
    trial_is ok
    assert_unchanged
    assert_equal "$(created_files)" "$PROJECT/mine"
}

@test "doctor fails with the cause where runs fail, and tells if they cannot be undone" {
    user_sh 'mkdir -p ~/.config/agentuser; cd ~/.config/agentuser
        printf "[profile]\nundo = no\n" >quick.ini
        printf "[directory ~]\nprofile = %s\n" "$PWD/quick.ini" >config.ini'
    trial_is limited
    rm -r "$USER_HOME/.config"
    echo 'session required pam_deny.so' >>"$PAM_SERVICE"
    remember "$USER_HOME"
    run as_user agentuser doctor
    assert_status 1
    assert_output_has 'agentuser run failed: PAM refused the session'
    assert_unchanged
}
