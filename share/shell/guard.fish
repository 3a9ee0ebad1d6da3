# Takes a checkpoint before the commands that git runs without telling the guard: branch -D,
# stash drop, stash clear, apply -R and worktree remove --force.
set -gx GIT_MILESTONE_SHELL 1
function git --description 'git, with a checkpoint where the guard is not told'
    if string match -qr '^(branch|stash|apply|worktree)$' -- '' $argv; and command -q git-milestone
        git-milestone guard --before $argv </dev/null
        # Only status 75 stops the command: the user has asked for that when a checkpoint fails.
        test $status -ne 75; or return 1
    end
    command git $argv
end
