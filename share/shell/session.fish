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

# The function is that of share/completions/, which shell-init prints too.
complete --command cdsession --no-files --keep-order --arguments '(__git_milestone_complete git-session-worktree)'
