# shellcheck shell=bash
# cdsession [<id> | --main]: change into a session. Without an id, pick one.
cdsession() {
    command -v git-session-worktree >/dev/null 2>&1 || return 0
    local directory
    directory=$(command git-session-worktree switch "$@") || return
    if [ -d "$directory" ]; then
        builtin cd -- "$directory" || return
    elif [ -n "$directory" ]; then
        printf '%s\n' "$directory"
    fi
}

# The functions are those of share/completions/, which shell-init prints too.
if [ -z "${ZSH_VERSION-}" ]; then
    complete -F _git_session_worktree cdsession
elif command -v compdef >/dev/null 2>&1; then
    compdef _git-session-worktree cdsession
fi
