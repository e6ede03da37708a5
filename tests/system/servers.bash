# The servers that tests/fetch-servers has unpacked.

UNPACKED=/var/cache/agentuser-tests/servers

# install_server NAME: puts its programs into the sandbox's /usr.
install_server() {
    cp -a --remove-destination "$UNPACKED/$1/usr/." /usr
}
