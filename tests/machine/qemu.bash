# Starting a guest, talking to it, and cutting its power. It needs $architecture, $root,
# $share and $scratch.
# shellcheck shell=bash disable=SC2154

# Under emulation these make a program start several times as fast.
readonly FOR_SPEED='mitigations=off norandmaps nokaslr init_on_alloc=0 cryptomgr.notests'

declare -rA PROCESSORS=([amd64]=x86_64 [arm64]=aarch64) CONSOLES=([amd64]=ttyS0 [arm64]=ttyAMA0)
declare -rA BOARDS=([amd64]=pc [arm64]=virt) MODELS=([amd64]=qemu64 [arm64]=cortex-a72)

accelerator() {
    # Some virtual machines have a /dev/kvm without the processor's support, on which Linux hangs.
    if [[ $architecture == amd64 && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
        echo kvm
    else
        echo tcg
    fi
}

# The guest has no network. It sees $share, read-only, and takes commands on a serial port.
boot() {
    local disk drives=()
    for disk in "$scratch"/disk-*; do
        drives+=(-drive "file=${disk//,/,,},format=raw,if=virtio,cache=unsafe")
    done
    rm -f "$scratch"/control.{in,out}
    mkfifo "$scratch"/control.{in,out}
    exec 7<>"$scratch/control.in" 8<>"$scratch/control.out"
    "qemu-system-${PROCESSORS[$architecture]}" -M "${BOARDS[$architecture]}" -cpu "${MODELS[$architecture]}" \
        -accel "$(accelerator)" -accel tcg -smp 1 -m 2G \
        -nodefaults -nic none -display none -no-reboot "${drives[@]}" \
        -serial "file:$scratch/console" -kernel "$root"/boot/vmlinuz-* -initrd "$root"/boot/initrd.img-* \
        -append "root=/dev/vda rw console=${CONSOLES[$architecture]} no_timer_check quiet panic=-1 $FOR_SPEED" \
        -virtfs "local,path=${share//,/,,},mount_tag=share,readonly=on,security_model=none" \
        -device virtio-rng-pci -device virtio-serial-pci -chardev "pipe,id=control,path=${scratch//,/,,}/control" \
        -device virtserialport,chardev=control </dev/null >&2 &
    echo $! >"$scratch/pid"
    listen
}

# What the guest has not written to its disks is lost.
cut_power() {
    local pid
    [[ -e $scratch/pid ]] || return 0
    pid=$(<"$scratch/pid")
    rm "$scratch/pid"
    kill -KILL "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
}

# Passes on what the guest says, until it is ready for a command. Gives the last one's status.
listen() {
    local line='' part deadline=$((SECONDS + 1200))
    while ((SECONDS < deadline)) && kill -0 "$(<"$scratch/pid")" 2>/dev/null; do
        IFS= read -r -t 5 -u 8 part || { line+=$part && continue; }
        line+=$part
        [[ $line != 'ready '* ]] || return "${line#* }"
        printf '%s\n' "$line"
        line=''
    done
    echo "FAIL the guest does not answer; its console ends:"
    tail -n 20 "$scratch/console"
    exit 1
}

# guest COMMAND...: root runs it there.
guest() {
    echo "${*@Q}" >&7
    listen
}
