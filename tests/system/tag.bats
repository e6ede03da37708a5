# agentuser-tag, and what other tools do to tags.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

ONE=11111111-1111-4111-8111-111111111111
TWO=22222222-2222-4222-8222-222222222222

tag() {
    as_user agentuser-tag "$@"
}

found() {
    tag find "$@" | sort | xargs
}

# after SCRIPT: whether the file "new" has the tag, once the script has made it from the tagged "old".
after() {
    user_sh 'rm -rf old new box; echo text >old; agentuser-tag set "$1" old' $ONE &&
        user_sh "$1" </dev/null >&2 && [[ -f new ]] || return
    if [[ $(tag_of new) == "$ONE" ]]; then echo kept; else echo lost; fi
}

@test "get says who made a file, and whether it has changed since" {
    local began=$EPOCHSECONDS
    agent --name maker -- touch made
    run tag get made
    assert_status 0
    assert_output_has "$(tag_of made)"
    assert_output_has "touch made"
    assert_output_has "changed since: no"
    user_sh 'echo more >>made; cp -a made copy'
    assert_equal "$(tag get --json made copy |
        jq -c "[.files[] | .name, .changed_since, .created >= $began - 1]")" \
        '["maker",true,true,"maker",null,true]'
}

@test "get knows a live context's files" {
    start_agent
    step 'echo text >made'
    assert_equal "$(tag get --json made | jq -r '.files[] | "\(.account) \(.changed_since)"')" \
        "$ACCOUNT false"
}

@test "get and find work when the records are gone" {
    agent -- touch made
    rm -r "$USER_HOME/.local/state/agentuser"
    assert_equal "$(tag get --json made | jq -r '.files[] | "\(.context) \(.command)"')" \
        "$(tag_of made) null"
    assert_equal "$(found --context "$(tag_of made)")" ./made
}

@test "find filters by context and age, and follows no symlink" {
    user_sh 'mkdir -p a/b; touch a/b/one two plain; ln -s a link; ln -s two alias'
    tag set $ONE a a/b/one
    tag set $TWO two
    assert_equal "$(found)" "./a ./a/b/one ./two"
    assert_equal "$(found a/ two)" "a/ a/b/one two"
    assert_equal "$(found --context agent-22222222)" ./two
    assert_equal "$(found --newer-than 1h --context 111)" "./a ./a/b/one"
    assert_equal "$(found --older-than 1h)" ""
    eventually user_sh 'agentuser-tag find --older-than 1s | grep two'
    assert_equal "$(found --newer-than 1s two)" ""
}

@test "find gives each file of a wide and deep tree once, on older kernels too" {
    user_sh 'mkdir {1..20}; touch {1..20}/{1..100}; agentuser-tag set "$1" */*0
        for _ in {1..25}; do mkdir "$2"; cd "$2"; done
        touch deep; agentuser-tag set "$1" deep' $ONE "$(printf %0200d 1)"
    find . -type f \( -name '*0' -o -name deep \) | sort >"$WORK/expected"
    tag find | sort | diff "$WORK/expected" -
    tag find --json | jq -r '.files[].path' | sort | diff "$WORK/expected" -
    as_user without-call getxattrat agentuser-tag find | sort | diff "$WORK/expected" -
}

@test "odd names stay text, and are exact with -0" {
    local name=$'a\n\e[2J'
    as_user touch "$name"
    tag set $ONE "$name"
    assert_equal "$(tag find)" './a\n\x1b[2J'
    assert_equal "$(tag find --json | jq -r '.files[].path')" "./$name"
    tag find -0 | cmp - <(printf './%s\0' "$name")
}

@test "find reports what it cannot read, and goes on" {
    user_sh 'mkdir -m 0 closed; touch bad good; setfattr -n user.agentuser.id -v junk bad'
    tag set $ONE good
    run tag find missing .
    assert_status 1
    assert_output_has "cannot open missing"
    assert_output_has "./closed: Permission denied"
    assert_output_has "./bad is not a UUID"
    assert_output_has ./good
}

@test "set takes a context's name, clear undoes it, and neither acts through a symlink" {
    agent --name maker -- touch made
    user_sh 'touch mine; ln -s mine link'
    refused tag set maker link
    refused tag set nobody mine
    refused as peer agentuser-tag set $ONE mine
    refused tag get mine
    tag set maker mine
    tag clear link
    assert_equal "$(tag_of mine)" "$(tag_of made)"
    tag clear mine mine
    refused tag_of mine
}

@test "a wrong command line has status 2" {
    local words
    for words in '' bogus get "set $ONE" 'get -0 x' 'find -0 --json' 'find --older-than soon'; do
        # shellcheck disable=SC2086 # a list of words
        run tag $words
        assert_status 2
    done
}

@test "tools keep and lose tags as the manual says" {
    local fate script
    while read -r fate script; do
        assert_equal "$script: $(after "$script")" "$script: $fate"
    done <<'END'
kept mv old new
kept mv old /dev/shm/moved; mv /dev/shm/moved new
lost cp old new
lost cp -p old new
kept cp -a old new
kept cp --preserve=xattr old new
lost tar -cf box old; rm old; tar -xf box; mv old new
kept tar --xattrs -cf box old; rm old; tar --xattrs -xf box; mv old new
lost rsync -a old new
kept rsync -aX old new
lost sed -i s/text/other/ old; mv old new
kept echo other >old; mv old new
kept printf '%s\n' s/text/other/ w | ed -s old; mv old new
kept vim -u NONE -N -es -c 'set backupcopy=yes' -c s/text/other/ -c wq old; mv old new
lost echo other >box; mv box old; mv old new
END
}
