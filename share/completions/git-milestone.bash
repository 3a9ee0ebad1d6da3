# shellcheck shell=bash
# Completes git milestone, git rewind and git session-worktree in bash. The executable reads the
# line and answers with what to list, then with candidates that are already quoted.
__git_milestone_complete() {
	local source candidate
	COMPREPLY=()
	{
		IFS= read -r source
		while IFS= read -r candidate; do
			COMPREPLY+=("$candidate")
		done
	} < <(command "$1" --complete-line bash "${COMP_LINE:0:COMP_POINT}" "$COMP_WORDBREAKS" 2>/dev/null)

	local options=(+o default +o bashdefault +o nospace)
	case $source in
	files) options=(-o default +o nospace) ;;
	directories) options+=(-o dirnames) ;;
	programs)
		options=(-o default +o nospace)
		while IFS= read -r candidate; do
			COMPREPLY+=("$(printf %q "$candidate")")
		done < <([[ -z ${COMP_WORDS[COMP_CWORD]} ]] || compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
		;;
	*) [[ ${COMPREPLY[0]-} != *[/=] ]] || options=(+o default +o bashdefault -o nospace) ;;
	esac
	# Bash 3 has no compopt.
	compopt "${options[@]}" 2>/dev/null || true
}

# Git's completion looks for these names.
_git_milestone() { __git_milestone_complete git-milestone; }
_git_rewind() { __git_milestone_complete git-rewind; }
_git_session_worktree() { __git_milestone_complete git-session-worktree; }

complete -F _git_milestone git-milestone
complete -F _git_rewind git-rewind
complete -F _git_session_worktree git-session-worktree
