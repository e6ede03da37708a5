# Installs agentuser, and adds the users of tests/system/helpers.bash.
# shellcheck shell=bash

install_product() {
    dpkg -i /mnt/share/agentuser.deb
    cp /mnt/share/tools/* /usr/local/bin
}

is_guarded() {
    same "$(</sys/module/apparmor/parameters/enabled)" Y
    systemctl is-active apparmor
    grep -q enforce /sys/kernel/security/apparmor/profiles
    echo kernel.yama.ptrace_scope=1 >/etc/sysctl.d/yama.conf
    sysctl --load /etc/sysctl.d/yama.conf
}

main() {
    echo "$LABEL: Debian $(</etc/debian_version), Linux $(uname -rm), $(systemctl --version | sed -n 1p)"
    check "agentuser is installed" install_product
    check "AppArmor and Yama are on" is_guarded
    groupadd crew
    useradd -m -s /bin/bash -G agentuser,crew tester
    useradd -m -s /bin/bash -G agentuser peer
    useradd -m -s /bin/bash outsider
    # Starting the user's systemd for each login would take most of the time.
    loginctl enable-linger tester
}
