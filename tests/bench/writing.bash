# The benchmarks of making and changing files, under each profile. A part of tests/bench/run.
#
# PROFILES=claude  measures only that one.
# FILES=5000       takes that many files in place of 50,000 or 13,000.
# MEGABYTES=100    is the size of the file that is saved, in place of 1,000.
# shellcheck shell=bash disable=SC2016 # backquotes are for Markdown

declare -A TIMES
read -ra PROFILES <<<"${PROFILES:-claude default}"

# A home as people have it: the default profile makes Documents a private zone.
furnish_home() {
    plant "$HOME_DIR/Documents" 300
    trap 'rm -rf "$HOME_DIR/Documents"' EXIT
}

# Enters a new, empty project. ext4 is slow to make files where some were just removed, so it is
# asked to put each project in another part of the disk.
enter_project() {
    mkdir -p "$HOME_DIR/projects"
    chattr +T "$HOME_DIR/projects" 2>/dev/null || true
    cd "$(mktemp -d "$HOME_DIR/projects/XXXXXX")" || exit
    git init -q
    tidy
}

leave_project() {
    cd "$HOME_DIR" || exit
    rm -rf projects
}

give_up() {
    echo "$*" >&2
    exit 1
}

with_commas() {
    sed -E ':again; s/([0-9])([0-9]{3})\b/\1,\2/; t again' <<<"$1"
}

# Ends the benchmark unless the project's new directories hold that many files or more, and all have
# the tag of its latest context.
check_tags() {
    local context made untagged
    context=$(agentuser checkpoint --list --json | jq -r .context)
    made=$(find . -path ./.git -prune -o -type f -path './*/*' -print | sort)
    untagged=$(comm -23 - <(agentuser-tag find --context "$context" . | sort) <<<"$made" | wc -l)
    (($(wc -l <<<"$made") >= $1)) || give_up "fewer than $1 files were made"
    ((untagged == 0)) || give_up "$untagged new files have no tag"
}

# making WORK TARGET COUNT INPUT COMMAND...: rows for a command that reads INPUT, and makes COUNT
# files in directories of a new project. The project starts with the files in INPUT/project, if any.
making() {
    local work=$1 target=$2 count=$3 input=$4 round side
    shift 4
    furnish_home
    for ((round = 0; round < ROUNDS; round++)); do
        for side in plain "${PROFILES[@]}"; do
            enter_project
            [[ ! -d $input/project ]] || cp "$input"/project/* .
            if [[ $side == plain ]]; then
                clock plain "$@"
            else
                clock "$side" agentuser run --profile "$side" --read "$input" -- "$@"
                check_tags "$count"
            fi
            leave_project
        done
    done
    for side in "${PROFILES[@]}"; do
        row "$work, profile \`$side\`" "$side" plain 'no agentuser' "$target"
    done
}

unpacking() {
    local count=${FILES:-50000}
    archive "$count"
    making "\`tar x\` of $(with_commas "$count") small files" 1.3 "$count" "$PWD/$count.tar" \
        tar -xf "$PWD/$count.tar"
}

unpacking_twice() {
    local count=${FILES:-50000}
    archive "$count"
    making "two \`tar x\` of $(with_commas "$count") at once" 1.8 $((2 * count)) "$PWD/$count.tar" \
        sh -ec 'mkdir one two; tar -C one -xf "$0" & tar -C two -xf "$0"; wait $!' "$PWD/$count.tar"
}

# By a URL, or git would link the objects and not fetch them.
cloning() {
    local count=${FILES:-13000} origin=$PWD/origin.git
    git init -q --bare -b main "$origin"
    awk -v count="$count" 'BEGIN {
        print "commit refs/heads/main\ncommitter tester <tester@localhost> 0 +0000\ndata 0"
        for (i = 0; i < count; i++)
            printf "M 644 inline %d/%d.txt\ndata <<END\nfile %d holds a line of text\nEND\n", i / 100, i, i
    }' | git -C "$origin" fast-import --quiet
    making "\`git clone\` of $(with_commas "$count") files" 1.3 "$count" "$origin" \
        git clone -q "file://$origin" clone
}

# Node keeps compiled code in /tmp, which only the peer would find again.
installing() {
    local count=${FILES:-13000} input=$PWD/npm
    local npm=(env NODE_DISABLE_COMPILE_CACHE=1 npm --cache "$input/cache" --offline --logs-max 0
        --no-audit --no-fund --no-update-notifier)
    python3 source/tests/bench/make-packages "$input" "$count"
    "${npm[@]}" cache add "$input"/*.tgz
    rm "$input"/*.tgz
    making "\`npm ci\` of $(with_commas "$count") files from a cache" 1.3 "$count" "$input" "${npm[@]}" ci
}

change_times() {
    find . -printf '%C@ %p\n' | sort
}

no_undo() {
    local count=${FILES:-50000} round profile before moved
    furnish_home
    enter_project
    plant tree "$count"
    for profile in "${PROFILES[@]}"; do
        before=$(change_times)
        for ((round = 0; round < 4 * ROUNDS; round++)); do
            clock "$profile" agentuser run --profile "$profile" -- true
            clock "$profile no-undo" agentuser run --profile "$profile" --no-undo -- true
        done
        moved=$(comm -13 - <(change_times) <<<"$before" | wc -l)
        row "\`run --no-undo -- true\`, $(with_commas "$count") files, profile \`$profile\`" \
            "$profile no-undo" "$profile" 'with undo' 1.2
        echo "| files and directories whose ctime moved | $moved | | | | 0$( ((moved == 0)) || echo ', missed') |"
    done
    leave_project
}

saving() {
    local megabytes=${MEGABYTES:-1000} round profile times alone beside
    furnish_home
    enter_project
    head -c "${megabytes}MB" <(yes) >large
    for ((round = 0; round < ROUNDS; round++)); do
        for profile in "${PROFILES[@]}"; do
            tidy
            times=$(agentuser run -q --profile "$profile" -- beside-save large)
            read -r alone beside <<<"$times"
            TIMES[$profile alone]+="$alone "
            TIMES[$profile]+="$beside "
            agentuser files --json | jq -e '.files | any(.change == "modified" and .revertible)' >/dev/null ||
                give_up "the large file was not saved"
        done
    done
    for profile in "${PROFILES[@]}"; do
        row "1,000 calls of another thread while $(with_commas "$megabytes") MB are saved, profile \`$profile\`" \
            "$profile" "$profile alone" 'no save' 2
    done
    leave_project
}
