function cdsession --description 'Change into a session; without an id, pick one'
    command -q git-session-worktree; or return 0
    set --local directory (command git-session-worktree switch $argv)
    or return
    if test -d "$directory"
        cd $directory
    else if set --query directory[1]
        printf '%s\n' $directory
    end
end

complete --command cdsession --no-files --arguments '(command -q git-session-worktree; and command git-session-worktree list --names 2>/dev/null)'
complete --command cdsession --long-option main --description 'The main checkout'
