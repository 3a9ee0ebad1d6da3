# Completes git milestone, git rewind and git session-worktree in fish. The executable reads the
# line and answers with what to list, then with candidates.
function __git_milestone_complete --argument-names executable
    command -q $executable; or return
    set --local line (commandline --current-process --cut-at-cursor | string collect)
    set --local answer (command $executable --complete-line fish "$line" 2>/dev/null)
    set --local word (commandline --current-token --cut-at-cursor)
    switch "$answer[1]"
        case files
            __fish_complete_path "$word"
        case directories
            __fish_complete_directories "$word"
        case programs
            __fish_complete_command
        case words
            string join \n -- $answer[2..]
    end
end

# Fish 3.6 does not hand `git milestone` on to git-milestone, so this file is read at startup.
for __git_milestone_name in milestone rewind session-worktree
    set --local candidates "(__git_milestone_complete git-$__git_milestone_name)"
    complete --command git-$__git_milestone_name --no-files --keep-order --arguments $candidates
    complete --command git --no-files --keep-order --arguments $candidates \
        --condition "functions -q __fish_git_using_command; and __fish_git_using_command $__git_milestone_name"
end
set --erase __git_milestone_name
