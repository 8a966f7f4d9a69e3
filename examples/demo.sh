#!/bin/sh
# A tour of memoryd, on a scratch copy of examples/workspace. `make demo` runs it.
set -eu
exec 2>&1

scratch=$(mktemp -d)
export MEMORYD_HOME="$scratch/state" MEMORYD_WORKSPACE="$scratch/notes"
trap 'memoryd stop >/dev/null; rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT PIPE TERM
cp -R "$(dirname "$0")/workspace" "$MEMORYD_WORKSPACE"
cd "$MEMORYD_WORKSPACE"

say() { printf '\n# %s\n' "$1"; }
run() { printf '$ %s\n' "$1"; eval "$1"; }

say "Search, in Chinese or English. The first command starts the daemon."
run 'memoryd search 倒计时 乐观锁 -n 1'
run 'memoryd search how do we roll back -n 1'

say "An edit changes nothing until it is saved, and answers say so."
run 'echo "- Spectators get a 10 second delay, against cheating." >> memory/2026-06-28.md'
for _ in 1 2 3 4 5 6 7 8 9 10; do
    memoryd status --json | grep -q '"pending": 0' || break
    sleep 0.1
done
run 'memoryd search cheating'

say "After a save it is found."
run 'memoryd save'
run 'memoryd search cheating'

say "A fact has changed. One command corrects it, and the old text goes to the archive."
run "memoryd remember 'The main feature of the next release is replays.' --replaces 'Spectator mode'"
run 'memoryd search main feature of the next release -n 1'

say "The janitor archives what has expired, and writes the abstracts."
run 'memoryd janitor'
run 'cat memory/.abstract'
