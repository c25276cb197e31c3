# Read ahead of a shell command that has a pipe, so that the pipe hides no failure.
#
# `set -o pipefail` would also fail `yes | head`, and would turn `if solver | grep -q done` around.
# Here 141, the status of a program whose reader had seen enough (SIGPIPE), is no failure.

# Returns the last command's status or, after a pipe that ended well, that of its first failure.
saea_pipe() {
    set -- "$?" "${PIPESTATUS[@]}"
    local status
    if [ "$1" != 0 ] || [ "${!#}" != 0 ]; then return "$1"; fi
    for status; do
        if [ "$status" != 0 ] && [ "$status" != 141 ]; then return "$status"; fi
    done
}

# Runs before each command. A program that a signal ended before a pipe ends the script.
saea_watch() {
    while [ $# -gt 1 ]; do
        if [ "$1" -gt 128 ] && [ "$1" -lt 160 ] && [ "$1" != 141 ]; then exit "$1"; fi
        shift
    done
    if [ "$BASH_SUBSHELL" != "$saea_depth" ]; then  # a new subshell, whose last pipe counts too
        saea_depth=$BASH_SUBSHELL
        trap 'saea_pipe || exit $?' EXIT
    fi
}

# That grep has no line to pass down a pipe is no failure either.
grep() {
    local status=0
    command grep "$@" || status=$?
    if [ "$status" = 1 ] && [ -p /dev/stdout ]; then return 141; fi
    return "$status"
}

saea_depth=0
set -o functrace
trap 'saea_watch "${PIPESTATUS[@]}"' DEBUG
