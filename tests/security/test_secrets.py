"""What memoryd derives from the notes repeats no password, however weak."""

from datetime import date

LINES = "- Fix: set password: letmein\n- Cause: DB_PASS=letmein was old\n"


def test_hooks_digests_and_abstracts_repeat_no_password(space):
    notes = {"MEMORY.md": LINES, "memory/SESSION-STATE.md": LINES, f"memory/{date.today()}.md": LINES}
    space.write(notes | {"memoryd.toml": "hooks.recall = true\nhooks.min_score = 0"}).serve()
    derived = [
        space.call("hook", event="prompt", text="set password fix")["context"],
        space.call("hook", event="start")["context"],
        space.read(space.call("digest")["path"]),
    ]
    assert all("password: [redacted]" in text for text in derived)
    space.call("janitor")
    assert "letmein" not in "".join(derived) + space.read("memory/.abstract")
