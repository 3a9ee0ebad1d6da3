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

_cdsession() {
    local name
    COMPREPLY=()
    while IFS= read -r name; do
        if [ -n "${ZSH_VERSION-}" ]; then
            compadd -- "$name"
        elif [[ $name == "${2-}"* ]]; then
            COMPREPLY+=("$name")
        fi
    done < <(command git-session-worktree list --names 2>/dev/null)
}

if [ -z "${ZSH_VERSION-}" ]; then
    complete -F _cdsession cdsession
elif command -v compdef >/dev/null 2>&1; then
    compdef _cdsession cdsession
fi
