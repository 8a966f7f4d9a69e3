"""Import one host's conversations. An import only ever adds to the end of a note.

Each batch of turns goes to its note first, and then to the ledger. After a crash between the two, the note is
longer than the ledger says, and the next import leaves out what it finds in that extra text.
"""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import cast

from memoryd.api.errors import MemorydError, describe
from memoryd.api.importing import ImportRequest, ImportResult, SkippedCounts
from memoryd.journal.forgotten import Forgotten
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.system import writes
from memoryd.system.host_homes import host_home
from memoryd.system.paths import CONVERSATIONS_FOLDER, State
from memoryd.system.steps import Steps, in_thread
from memoryd.workspace.workspace import Workspace
from memoryd.writing.importing.hosts import READERS, was_held_in
from memoryd.writing.importing.ledger import LEDGER_NAME, Ledger, Place, conversation_key, turn_key
from memoryd.writing.importing.markdown import BATCH_BYTES, Batch, Renderer
from memoryd.writing.importing.transcript import Skipped, Transcript, Turn

_NOTE_BYTES = BATCH_BYTES * 3 // 2  # A conversation that would make its note longer goes on in a new one.


@dataclass(frozen=True)
class ImportProgress:
    """How many conversations an import has read, and the notes that it has changed so far."""

    done: int
    total: int
    changed: list[str]


# It is called after each conversation, and may take steps of its own.
OnProgress = Callable[[ImportProgress], Steps[None]]


def nightly_requests(root: str, host: str) -> list[ImportRequest]:
    """Return a request for the host's usual folder, and for each other one that was imported from.

    Each takes every conversation only if the last import from its folder did.
    """
    homes = {host_home(host): False} | writes.load_json(_state_file(root, host)).get("homes", {})
    return [ImportRequest(host, home, takes_all) for home, takes_all in homes.items() if os.path.isdir(home)]


def _state_file(root: str, host: str) -> str:
    """It is outside the workspace, because a repository must not choose what the nightly import reads."""
    return State(root).file(f"import-{host}.json")


class Importer:
    """Carries out one import."""

    def __init__(self, request: ImportRequest, workspace: Workspace, journal: Journal) -> None:
        self._request = request
        self._workspace = workspace
        self._journal = journal
        self._reader = READERS[request.host]
        self._home = os.path.expanduser(request.from_ or host_home(request.host))
        self._folder = f"{CONVERSATIONS_FOLDER}/{request.host}"
        self._require_usable_folders()
        self._ledger = Ledger(workspace.file(f"{self._folder}/{LEDGER_NAME}"))
        self._skipped = Skipped()
        self._renderer = Renderer(self._reader.title, Forgotten.load(workspace.root), self._skipped)
        self._counts: Counter[str] = Counter()
        self._changed: list[str] = []
        self._warnings: list[str] = []

    def _require_usable_folders(self) -> None:
        if not os.path.isdir(self._home):
            raise MemorydError(
                f"Nothing was imported: {self._home} is not a folder. "
                f"Name the folder of {self._reader.title} with --from."
            )
        scope = self._workspace.scope
        note = f"{self._folder}/note.md"
        scope.writable(note)
        inside = (CONVERSATIONS_FOLDER, self._folder, f"{self._folder}/{LEDGER_NAME}")
        if link := next((path for path in inside if os.path.islink(scope.file(path))), None):
            raise MemorydError(f"Nothing was imported: {link} is a symlink. Remove it.")
        if not scope.selection.admits(note):
            raise MemorydError(
                f"Nothing was imported: {self._folder} is not indexed, so neither `search` nor `forget` "
                "would reach it. Take it out of index.exclude."
            )

    def steps(self, on_progress: OnProgress) -> Steps[ImportResult]:
        """Import each conversation that has changed. The reading is done on other threads."""
        transcripts = yield from in_thread(self._find)
        state_file = _state_file(self._workspace.root, self._request.host)
        last = writes.load_json(state_file)
        stamps = {}
        if last.get("ledger") == self._ledger.size:
            stamps = last.get("stamps", {})
        for done, transcript in enumerate(transcripts, 1):
            key = conversation_key(transcript.id)
            if stamps.get(key) == transcript.stamp:
                self._counts["unchanged"] += 1
                continue
            if (yield from self._import(transcript, key)):
                stamps[key] = transcript.stamp
            yield from on_progress(ImportProgress(done, len(transcripts), self._changed))
        if not self._request.dry_run:
            if self._ledger.size:
                self._prepare_folder()
            homes = last.get("homes", {})
            if transcripts or self._counts["elsewhere"]:
                homes[self._home] = self._request.all
            writes.save_json(state_file, {"homes": homes, "ledger": self._ledger.size, "stamps": stamps})
        return self._result()

    def _find(self) -> list[Transcript]:
        """Return the conversations to read. One that was imported before is kept current, wherever it was."""
        found = list(self._reader.find(self._home))
        if not found:
            self._warnings.append(
                f"{self._home} has no conversations of {self._reader.title}. Name its own folder with --from."
            )
        wanted = [
            transcript
            for transcript in found
            if self._request.all
            or conversation_key(transcript.id) in self._ledger.places
            or was_held_in(self._workspace.root, transcript)
        ]
        self._counts["elsewhere"] = len(found) - len(wanted)
        return wanted

    def _import(self, transcript: Transcript, key: str) -> Steps[bool]:
        """Add the new turns of one conversation. Return whether all of it could be read."""
        outcome = "imported"
        if key in self._ledger.places:
            outcome = "extended"
        bytes_before = self._counts["bytes"]
        warnings_before = len(self._warnings)
        batches = self._renderer.batches(self._new_turns(transcript, key), transcript.folder)
        while batch := (yield from in_thread(functools.partial(next, batches, None))):
            place = self._ledger.places.get(key) or Place(key, batch.started.date().isoformat())
            place = self._journal.retrying(functools.partial(self._write, transcript, batch, place))
            self._ledger.places[key] = place
            if not self._request.dry_run:
                with self._journal.lock:  # Another daemon may be importing into this folder.
                    self._prepare_folder()
                    self._ledger.record(place, batch.keys)
        if self._counts["bytes"] == bytes_before:
            outcome = "unchanged"
        self._counts[outcome] += 1
        return len(self._warnings) == warnings_before

    def _new_turns(self, transcript: Transcript, key: str) -> Iterator[Turn]:
        is_new = key not in self._ledger.places
        try:
            for turn in transcript.turns(self._skipped):
                name = turn_key(turn)
                if name not in self._ledger.turns:
                    self._ledger.turns.add(name)
                    yield turn
                elif is_new:
                    self._skipped["repeated"] += 1
        except OSError as error:
            self._warnings.append(f"A conversation was not read: {describe(error)}. Check its permissions.")

    def _write(self, transcript: Transcript, batch: Batch, place: Place) -> Place:
        """Add a batch to the conversation's last note, or else start the next one. Return the new place."""
        path = f"{self._folder}/{place.name}"
        note = OpenNote.if_readable(self._workspace, path)
        before = (note and note.data) or b""
        text = _missing_text(batch, before[place.size :].decode(errors="replace").replace("\r\n", "\n"))
        if not text:
            # The rest of the note may hold the next batch, if the ledger was deleted.
            return replace(place, size=min(place.size + batch.size, len(before)))
        # A batch that the note has in part stays there, or that part would be written again in the next.
        is_all_new = len(text.encode()) == batch.size
        is_full = place.size > 0 and place.size + batch.size > _NOTE_BYTES
        if (is_full and is_all_new) or not self._takes_more(path, note):
            return self._write(transcript, batch, replace(place, part=place.part + 1, size=0))

        if not note:
            text = self._renderer.opening(transcript, batch.started) + text
        elif before and not before.endswith(b"\n"):
            text = "\n" + text
        if b"\r\n" in before:
            text = text.replace("\n", "\r\n")
        data = text.encode()
        if not self._request.dry_run:
            self._prepare_folder()
            if note:
                self._journal.append(self._workspace, path, before, data)
            else:
                writes.create(self._workspace.scope.writable(path), data)
            self._changed.append(path)
        self._counts.update(turns=batch.turns, bytes=len(data))
        return replace(place, size=len(before) + len(data))

    def _takes_more(self, path: str, note: OpenNote | None) -> bool:
        """Tell whether UTF-8 can be added at this path. The user may have locked or converted the note."""
        if note is None:
            return not os.path.lexists(self._workspace.file(path))
        is_utf8 = note.text.encode(errors="replace") in (note.data or b"")
        return is_utf8 and not note.why_unchangeable

    def _prepare_folder(self) -> None:
        """Keep the notes from git and from other users, as their host keeps the conversations."""
        folder = self._workspace.file(self._folder)
        is_new = not os.path.isdir(folder)
        writes.make_ignored_folder(folder)
        if is_new:
            os.chmod(folder, 0o700)

    def _result(self) -> ImportResult:
        counts = self._counts
        return {
            "host": self._request.host,
            "home": self._home,
            "path": self._folder,
            "dryRun": self._request.dry_run,
            "imported": counts["imported"],
            "extended": counts["extended"],
            "unchanged": counts["unchanged"],
            "elsewhere": counts["elsewhere"],
            "turns": counts["turns"],
            "bytes": counts["bytes"],
            "skipped": cast(
                SkippedCounts, {why: self._skipped[why] for why in SkippedCounts.__annotations__}
            ),
            "changedPaths": list(dict.fromkeys(self._changed)),
            "warnings": self._warnings,
        }


def _missing_text(batch: Batch, unrecorded: str) -> str:
    """Return the batch's text, without the start of each exchange that `unrecorded` has already."""
    missing = []
    for heading, *blocks in batch.exchanges:
        known = 0
        while known < len(blocks) and "".join([heading, *blocks[: known + 1]]) in unrecorded:
            known += 1
        if blocks[known:]:
            missing += [heading, *blocks[known:]]
    return "".join(missing)
