#!/bin/sh
# Makes two repositories with the malformed trees that the first release wrote for a nested repository
# with another hash function, and packs them into the given file. It needs that release's executables
# and git 2.45 or later on PATH.
set -eu
archive=$(realpath "$1")
# A repository records where its worktrees are, so this path says nothing about the machine.
root=/tmp/example
mkdir "$root"
trap 'rm -rf "$root"' EXIT
export HOME="$root/home" XDG_CONFIG_HOME="$root/home/.config" GIT_CONFIG_NOSYSTEM=1 TZ=UTC
mkdir "$HOME"
git config --global user.name Test
git config --global user.email test@example.invalid

nest() {
	git init -q --template= --object-format="$2" --ref-format=reftable "$1"
	git -C "$1" commit -q --allow-empty -m Nested
}

for hashes in sha1:sha256 sha256:sha1; do
	own=${hashes%:*} other=${hashes#*:}
	git init -q --template= -b main --object-format="$own" "$root/$own"
	cd "$root/$own"
	mkdir vendor
	for file in a.txt vendor/a.txt vendor/z.txt; do echo committed >"$file"; done
	git add -A
	git commit -qm Start
	echo 'before the nesting' >a.txt
	git milestone save sound

	# These commands store the malformed trees, and then fail to count the changed lines.
	nest vendor/lib "$other"
	nest vendor/zz-last "$other"
	echo 'in the milestone' | tee a.txt vendor/untracked.txt >vendor/z.txt
	git milestone checkpoint -m 'Two nested repositories' || true

	# Nothing is counted, so `save` succeeds, if the newest milestone has the same tree.
	sleep 1
	bucket=refs/milestones-timeline:$(cat .git/milestones/timeline)/00000/00
	files=$(git rev-parse "$bucket/$(git ls-tree --name-only "$bucket" | tail -n 1)/files")
	git update-ref refs/milestones/without-record "$(git commit-tree -p HEAD -m 'Without a record' "$files")"
	git notes --ref=milestones copy milestones/sound milestones/without-record
	git milestone save nested
	# This packs them. The later ones stay loose.
	git milestone prune

	# A failed `save` leaves malformed trees that nothing names.
	echo 'never saved' >vendor/z.txt
	git milestone save failed && exit 1

	nest top "$other"
	echo 'in the checkpoint' | tee a.txt >vendor/z.txt
	git milestone checkpoint -m 'Three nested repositories' || true

	git gc -q && exit 1
	# Not every supported git can read them.
	rm -rf top vendor/lib vendor/zz-last .git/milestones/tmp
done
tar -czf "$archive" --owner=0 --group=0 --numeric-owner -C "$root" sha1 sha256
