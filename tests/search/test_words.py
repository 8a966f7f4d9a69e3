"""Each script and symbol finds its own line, and encoded data finds nothing."""

import base64
import random
import textwrap
import unicodedata

import pytest

from memoryd.text.terms import located_terms, name_key, terms

LINES = {
    "c": "The driver is written in C.",
    "cpp": "The engine is written in C++17, by hand.",
    "csharp": "The editor is written in C#, by hand.",
    "fsharp": "解析器用Ｆ＃重写了",
    "notepad": "Open the log in Notepad++.",
    "soren": "Søren moved from Łódź to Đà Nẵng, and read Encyclopædia pages.",
    "hebrew": "שתינו קָפֶה בבוקר",
    "arabic": "قرأت كِتَاباً عن مَدْرَسَة",
    "persian": "این کیف است",
    "thai": "เราจะไปทะเลตอนเช้า",
    "water": "ขอน้ำดื่มหน่อย",
    "lao": "ພວກເຮົາໄປທະເລ",
    "khmer": "យើងទៅសមុទ្រ។",
    "burmese": "ကျွန်တော်ပင်လယ်သွားမယ်",
    "heart": "मेरा दिल खुश है",
    "lentils": "आज दाल बनाई",
    "stone": "ஒரு கல் இருந்தது",
    "leg": "என் கால் வலிக்கிறது",
    "car": "차는 지하에 세웠다",
    "home": "집에서는 일하지 않는다",
    "cat": "猫まで来た",
    "surely": "वह ज़रूर आएगा",
    "island": "We flew to Hawaiʻi.",
    "soft": "Die Donau\xaddampfschiffe fahren.",
}
FINDS = {
    "fsharp": ["F#", "F♯"],
    "notepad": ["notepad", "Notepad++"],
    "soren": ["Soren", "lodz", "Da Nang", "encyclopaedia"],
    "hebrew": ["קפה", "קָפֶה"],
    "arabic": ["مدرسة", "مـدرسة"],
    "persian": ["كيف"],
    "thai": ["ทะเล", "ไปทะเล", '"ไปทะเล"'],
    "water": ["น้ำ"],
    "lao": ["ທະເລ"],
    "khmer": ["សមុទ្រ"],
    "burmese": ["ပင်လယ်"],
    "heart": ["दिल"],
    "lentils": ["दाल"],
    "stone": ["கல்"],
    "leg": ["கால்"],
    "car": ["차를", "차가", "차"],
    "home": ["집을", "집으로"],
    "cat": ["猫から", "猫へ"],
    "surely": ["जरूर"],
    "island": ["Hawaii"],
    "soft": ["Donaudampfschiffe"],
    "c": ["C"],
    "cpp": ["C++", "Ｃ＋＋"],
    "csharp": ["c#"],
}
IMAGE = base64.b64encode(random.Random(1).randbytes(30_000)).decode()


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_word_finds_its_own_line_and_no_other(notes, form):
    numbers = {name: f"{number}.md" for number, name in enumerate(LINES)}
    notes.index({numbers[name]: unicodedata.normalize(form, line) for name, line in LINES.items()})
    found = {query: notes.paths(query) for queries in FINDS.values() for query in queries}
    assert found == {query: [numbers[name]] for name, queries in FINDS.items() for query in queries}
    for language, name in [("C", "c"), ("C++", "cpp"), ("C#", "csharp")]:
        assert notes.paths(f"written in {language}")[0] == numbers[name]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a+b Ctrl+C", "a b ctrl c"),
        ("PR#5 notes.md#top x#top", "pr 5 note md top x top"),
        ("C/C++, C#/.NET", "c c++ c# net"),
        ("方案A+方案", "方 方案 案 a+ a 方 方案 案"),
        ("+++ ## 18+", "18"),
    ],
)
def test_a_sign_belongs_only_to_the_name_that_it_ends(text, expected):
    assert terms(text) == expected.split()


def test_names_that_differ_in_a_vowel_sign_have_different_keys():
    assert name_key("दिल") != name_key("दाल")


def test_a_thai_word_is_highlighted_alone():
    assert ("ทะเล", 7, 11) in located_terms(LINES["thai"])


@pytest.mark.parametrize(
    "pasted",
    [
        f"![chart](data:image/png;base64,{IMAGE}) stays",
        f'<img src="data:image/png;base64,{IMAGE}"> stays',
        f"raw: {IMAGE} stays",
        "\r\n".join([*textwrap.wrap(IMAGE, 76), "it stays"]),
        "\n".join([*textwrap.wrap(IMAGE, 64), "it stays"]),
        f"token: {IMAGE.replace('+', '-').replace('/', '_')} stays",
        "![chart](data:image/png;base64," + "\n".join(textwrap.wrap(IMAGE, 90)) + ") stays",
    ],
    ids=["markdown", "html", "bare", "mime", "pem", "url-safe", "wrapped"],
)
def test_base64_matches_nothing_and_the_text_around_it_is_found(notes, pasted):
    text = f"# Trip\n\nThe ferry was late.\n\n{pasted}\n\nThe harbour was shut.\n"
    notes.index({"a.md": text})
    by_chance = sorted(
        {term for term in terms(IMAGE) if len(term) == 3 and term.isalpha()} - {"raw", "the", "was"}
    )
    assert len(by_chance) > 100
    assert notes.search(" ".join(by_chance[:100])) == []
    lines = text.split("\n")
    for word in ("ferry", "stays", "harbour"):
        [hit] = notes.search(word)
        assert word in hit["snippet"]
        assert len(hit["snippet"]) < 100
        assert hit["snippet"] in "\n".join(lines[hit["startLine"] - 1 : hit["endLine"]])
        assert hit["title"] == "Trip"


def test_a_list_of_hashes_is_not_taken_for_base64(notes):
    hashes = [random.Random(seed).randbytes(32).hex() for seed in range(5)]
    assert notes.index({"a.md": "\n".join(hashes) + "\n"}).paths(hashes[2]) == ["a.md"]


def test_words_joined_by_dashes_are_not_taken_for_base64(notes):
    notes.index({"a.md": "-" * 100 + "Harbour" + "-" * 100, "b.md": "The_Ferry_Was_Late_" * 12})
    assert (notes.paths("harbour"), notes.paths("ferry")) == (["a.md"], ["b.md"])
