"""Text that memoryd derives from the notes repeats no password, not even a weak one."""

from datetime import date

LINES = "- Fix: set password: letmein\n- Cause: DB_PASS=letmein was old\n"


def test_hooks_digests_and_abstracts_repeat_no_password(space):
    notes = {"MEMORY.md": LINES, "memory/SESSION-STATE.md": LINES, f"memory/{date.today()}.md": LINES}
    space.write(notes | {"memoryd.toml": "hooks.recall = true\nhooks.min_score = 0"}).serve()
    derived = [
        space.call("hook", event="prompt", text="set the DB_PASS password")["context"],
        space.call("hook", event="start")["context"],
        space.read(space.call("digest")["path"]),
    ]
    assert all("password: [redacted]" in text for text in derived)
    space.call("janitor")
    assert "letmein" not in "".join(derived) + space.read("memory/.abstract")


def test_a_password_is_masked_even_if_it_is_quoted_without_its_label(space):
    rows = "".join(f"| host{n} | hunter{n}! | a machine like any other |\n" for n in range(200))
    table = f"| host | 密码 | use |\n|-|-|-|\n{rows}| kiwi | hunter-kiwi | mango server |\n"
    below = "### Fix\n\nthe new password:\n\nhunter2!\n\nhost | password\n-|-\nthe db | HunterTwo\n"
    notes = {"MEMORY.md": table, "memory/SESSION-STATE.md": below, f"memory/{date.today()}.md": below}
    space.write(notes | {"memoryd.toml": "hooks.recall = true\nhooks.min_score = 0"}).serve()
    recalled = space.call("hook", event="prompt", text="kiwi mango")["context"]
    assert "| kiwi | [redacted] |" in recalled
    assert "密码" not in recalled
    started = space.call("hook", event="start")["context"]
    assert "| host0 | [redacted] |" in started
    assert "the new password:" in started
    digest = space.read(space.call("digest")["path"])
    space.call("janitor")
    assert "hunter" not in (recalled + started + digest + space.read("memory/.abstract")).lower()
    found = {
        (f["path"], f["line"]) for f in space.json("check", status=1)["findings"] if f["code"] == "secret"
    }
    assert found > {("MEMORY.md", 3), ("memory/SESSION-STATE.md", 5)}


def test_a_passage_that_has_left_its_note_is_not_recalled(space):
    note = "| host | password |\n|-|-|\n| kiwi mango | letmein |\n"
    space.write({"a.md": note, "memoryd.toml": "hooks.recall = true\nhooks.min_score = 0"}).serve()
    space.write({"a.md": "Moved to the vault."})
    assert space.call("hook", event="prompt", text="kiwi mango")["context"] == ""
