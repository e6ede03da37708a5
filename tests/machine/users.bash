# Users who are not in /etc/passwd: one of systemd-homed's, and one from LDAP through SSSD; then nscd.
# shellcheck shell=bash

add_homed_user() {
    NEWPASSWORD=for-this-guest homectl create hanna --storage=directory --member-of=agentuser \
        --enforce-password-policy=no
    PASSWORD=for-this-guest homectl activate hanna
    findmnt -n -o OPTIONS /home/hanna | grep idmapped
}

# A lasting home lies in the user's, and so on its mount.
keeps_a_home() {
    cd ~/job || return
    agentuser run -p claude -- sh -c 'echo kept >~/note'
    same "$(agentuser run -p claude -- sh -c 'cat ~/note')" kept
}

# entry NAME ID
entry() {
    printf '%s\n' "dn: uid=$1,dc=test" objectClass:\ {account,posixAccount} "uid: $1" "cn: $1" \
        "uidNumber: $2" "gidNumber: $2" "homeDirectory: /home/$1" 'loginShell: /bin/bash' '' \
        "dn: cn=$1,dc=test" 'objectClass: posixGroup' "cn: $1" "gidNumber: $2" ''
}

add_directory() {
    mkdir /var/lib/ldap/test
    printf '%s\n' 'include /etc/ldap/schema/'{core,cosine,nis}.schema 'moduleload back_mdb' \
        'database mdb' 'suffix dc=test' 'directory /var/lib/ldap/test' >/etc/ldap/test.conf
    {
        printf '%s\n' 'dn: dc=test' 'objectClass: domain' 'dc: test' ''
        entry lena 1234567
        entry taken 80001
    } | slapadd -f /etc/ldap/test.conf
    systemd-run -q --unit directory -p Type=forking slapd -f /etc/ldap/test.conf -h ldap://127.0.0.1
    printf '%s\n' '[sssd]' 'services = nss, pam' 'domains = test' '[domain/test]' 'id_provider = ldap' \
        'ldap_uri = ldap://127.0.0.1' 'ldap_search_base = dc=test' 'ldap_id_use_start_tls = false' |
        install -m 600 /dev/stdin /etc/sssd/sssd.conf
    systemctl start sssd
    eventually getent passwd lena
    refused grep lena /etc/passwd
    install -d -o lena -g lena /home/lena
    gpasswd -a lena agentuser
}

agent_has_uid() {
    cd ~/job || return
    same "$(agentuser run -- id -u)" "$1"
}

passes_over_remote_uid() {
    echo 80000 >"$STATE/lock"
    logged_in lena agent_has_uid 80002
}

with_nscd() {
    systemctl start nscd
    logged_in lena main_job /home/lena/cached
    systemctl stop nscd
}

main() {
    check "systemd-homed makes a home, on an idmapped mount" add_homed_user
    check "the main job there" logged_in hanna main_job /home/hanna/job
    check "a lasting home there" logged_in hanna keeps_a_home
    check "SSSD serves users from LDAP" add_directory
    check "the main job for one of them" logged_in lena main_job /home/lena/job
    check "no agent gets the uid of another" passes_over_remote_uid
    check "the main job with nscd" with_nscd
    systemctl stop sssd directory
}
