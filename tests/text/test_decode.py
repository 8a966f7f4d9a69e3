import pytest

from memoryd.system import writes
from memoryd.text.decode import decode


@pytest.mark.parametrize("padding", ["", "x"])
def test_a_stray_nul_does_not_make_a_note_utf_16(padding):
    text = f"# 记忆{padding}\n\n- pasted from a terminal, with a NUL at its end\0\n"
    assert decode(text.encode()).text == text
    assert decode(f" {text} ".encode()).text == f" {text} "


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["- a note\n", "上线上线以服务器为准\n"])
def test_utf_16_needs_no_byte_order_mark(encoding, text):
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize("rest", ["", "- mango\r", "- mango\r\r## Later\r\r- plum\r"])
def test_a_note_whose_lines_end_in_cr_is_tidied_and_keeps_them(notes, rest):
    text = f"# Fruit\r\r- [P1|expire:2020-01-01] kiwi\r{rest}"
    (item,) = notes.write({"MEMORY.md": text}).janitor()["archived"]
    assert notes.tree()["MEMORY.md"].decode().rstrip() == f"# Fruit\r\r{rest}".rstrip()
    notes.restore(item["id"])
    notes.remember("lime", priority="P0", because=("reuse", "loss"))
    notes.refresh()
    assert b"\n" not in notes.tree()["MEMORY.md"]
    assert notes.paths("kiwi") == notes.paths("lime") == ["MEMORY.md"]
    assert notes.warnings == []


def test_a_line_added_to_such_a_note_while_it_is_tidied_stays(folder, monkeypatch):
    note = folder.write({"MEMORY.md": "- [P1|expire:2020-01-01] kiwi\r- mango\r"}).root / "MEMORY.md"
    exchange = writes.exchange
    late = [b"- late\r"]

    def add_then_exchange(scratch, file):
        if file == str(note) and late:
            writes.append(file, late.pop())
        return exchange(scratch, file)

    monkeypatch.setattr(writes, "exchange", add_then_exchange)
    assert len(folder.janitor()["archived"]) == 1
    assert note.read_bytes() == b"- mango\r- late\r"


@pytest.mark.parametrize("damage", ["## 协作确认\n".encode("gbk"), "备".encode()[:2] + b"\n"])
def test_utf_8_with_some_damaged_lines_is_still_searched_and_never_rewritten(notes, damage):
    before = "- [P1|expire:2020-01-01] 旧闻\n- 倒计时只在服务器上跑\n".encode()
    after = "- 结算加锁\n".encode()
    data = before + damage + after
    notes.index({"MEMORY.md": data})
    assert notes.paths("倒计时") == ["MEMORY.md"]
    assert notes.paths("结算") == ["MEMORY.md"]
    assert "not valid UTF-8" in notes.janitor()["kept"][0]["reason"]
    assert notes.tree()["MEMORY.md"] == data
