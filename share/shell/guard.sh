# shellcheck shell=bash
# Takes a checkpoint before the commands that git runs without telling the guard: branch -D,
# stash drop, stash clear, apply -R and worktree remove --force. For bash and zsh.
export GIT_MILESTONE_SHELL=1
function git {
	case " $* " in
	*' branch '* | *' stash '* | *' apply '* | *' worktree '*)
		# Bash remembers where it found a program, even once that is uninstalled.
		if [ -x "$(command -v git-milestone)" ]; then
			# Only status 75 stops the command: the user has asked for that when a checkpoint fails.
			git-milestone guard --before "$@" </dev/null || [ $? -ne 75 ] || return 1
		fi
		;;
	esac
	command git "$@"
}
