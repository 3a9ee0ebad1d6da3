# Completes git milestone, git rewind and git session-worktree in zsh. The executable reads the
# line and answers with what to list, then with candidates for _describe.
__git_milestone_complete() {
	emulate -L zsh
	setopt $_comp_options
	local executable=$1
	local -a answer whole unfinished
	answer=(${(f)"$(command $executable --complete-line zsh "$2 $QIPREFIX$IPREFIX$PREFIX" 2>/dev/null)"})
	compset -P 1 '--[a-z-]##='
	case $answer[1] in
	files) _files ;;
	directories) _files -/ ;;
	programs) _command_names -e ;;
	words)
		shift answer
		local candidate
		for candidate in $answer; do
			if [[ ${${candidate//\\?/x}%%:*} == *[/=] ]]; then
				unfinished+=($candidate)
			else
				whole+=($candidate)
			fi
		done
		_describe -V $executable whole -- unfinished -S ''
		;;
	*) return 1 ;;
	esac
}

# zsh's own _git has cut the line down to the subcommand, and keeps its -C in opt_args.
__git_milestone_for_zsh() {
	emulate -L zsh
	local before="${words[1,CURRENT-1]}"
	[[ $words[1] != ${1#git-} ]] || before="git ${opt_args[-C]:+-C $opt_args[-C]} $before"
	__git_milestone_complete $1 $before
}

# Git's git-completion.zsh leaves the line whole, counts in cword, and lists files unless _ret is 0.
__git_milestone_for_git() {
	emulate -L zsh
	__git_milestone_complete $1 "${words[1,cword]}"
	_ret=0
}

_git-milestone() { __git_milestone_for_zsh git-milestone; }
_git-rewind() { __git_milestone_for_zsh git-rewind; }
_git-session-worktree() { __git_milestone_for_zsh git-session-worktree; }
_git_milestone() { __git_milestone_for_git git-milestone; }
_git_rewind() { __git_milestone_for_git git-rewind; }
_git_session_worktree() { __git_milestone_for_git git-session-worktree; }

if typeset -f compdef >/dev/null; then
	compdef _git-milestone git-milestone
	compdef _git-rewind git-rewind
	compdef _git-session-worktree git-session-worktree
fi
