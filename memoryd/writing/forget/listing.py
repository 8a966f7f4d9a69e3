"""List what an erasure takes, and check that the user has agreed to all of it."""

import hashlib
from collections import Counter

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.forget import ForgetRequest, ForgottenItem
from memoryd.writing.forget.document import Document

_MAX_ITEMS = 20  # without `all`


def list_items(document: Document, by_address: bool, is_renamed: bool) -> list[ForgottenItem]:
    """List a document's cuts. An id stands for an item's text, wherever in its note that moves."""
    path = document.path
    items: list[ForgottenItem] = []
    if is_renamed:
        items.append(
            {"id": _id(path), "kind": "name", "path": path, "startLine": 1, "endLine": 1, "text": path}
        )
    seen: Counter[str] = Counter()
    for cut in sorted(document.cuts, key=lambda cut: cut.start):
        if cut.kind == "upkeep":
            continue
        text = document.text_of(cut)
        seen[text] += 1
        number = seen[text]
        if by_address and cut.kind == "item":
            # Once the item is erased, an equal one may move up to its address. It must get another id.
            number = document.texts.count(document.texts[cut.start])
        items.append(
            {
                "id": _id(f"{path}\0{text}\0{number}"),
                "kind": cut.kind,
                "path": path,
                "startLine": cut.start + 1,
                "endLine": cut.stop,
                "text": text,
            }
        )
    return items


def _id(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]


def needs_all(items: list[ForgottenItem]) -> bool:
    return sum(item["kind"] != "copy" for item in items) > _MAX_ITEMS


def require_consent(request: ForgetRequest, items: list[ForgottenItem]) -> None:
    """Raise unless the request allows these items to be erased."""
    if needs_all(items) and not request.all:
        raise UsageError(
            f"More than {_MAX_ITEMS} items hold that text, so nothing was erased. "
            "Give more of the text, or add --all to erase them all."
        )
    if not request.yes:
        raise UsageError("Erasing can't be undone, so it needs `yes`. Look at the items first with `dryRun`.")
    if request.confirmed is not None and not {item["id"] for item in items} <= set(request.confirmed):
        raise MemorydError(
            "The notes have changed since the items were listed, so nothing was erased. "
            "Run the command again to see the new list."
        )
