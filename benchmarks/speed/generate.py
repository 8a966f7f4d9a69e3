"""Generate a realistic workspace from a seed.

It has two languages, word frequencies that follow Zipf's law, links, and daily logs with tagged items.
"""

import functools
import itertools
import os
import random
from datetime import date, timedelta
from pathlib import Path

PAGE_BYTES = 6000
_VOCABULARY = 60_000
_FOLDER_PAGES = 100
_TOP_FOLDERS = ("docs", "docs", "specs", "笔记", "笔记/决策记录")
_ENGLISH = (
    "the to of a and in is for you that with on or this be are it can as by an if from not when use we "
    "server data request table file user cluster error service key value node query time version access "
    "default create deploy release config index cache backup network policy storage timeout retry lock"
)
_CHINESE = (
    "的 在 是 了 和 可以 中 如果 使用 为 会 需要 我们 不 时 数据 配置 集群 节点 服务 用户 问题 执行 版本 "
    "请求 文件 查询 部署 事务 错误 同步 备份 恢复 监控 索引 缓存 发布 超时 重试 回滚 权限 网络 日志"
)


@functools.cache
def _vocabulary(chinese: bool) -> tuple[list[str], list[float]]:
    """Return the words of a language and their cumulative weights. Real words come before made-up ones."""
    if chinese:
        parts = _common_hanzi()
        real_words = _CHINESE
    else:
        parts = _syllables()
        real_words = _ENGLISH
    rng = random.Random(0)
    rng.shuffle(parts)
    weights = _zipf(len(parts))
    words = dict.fromkeys(real_words.split())
    while len(words) < _VOCABULARY:
        length = rng.choice((2, 2, 2, 3))
        words["".join(rng.choices(parts, cum_weights=weights, k=length))] = None
    return list(words), _zipf(_VOCABULARY)


def _common_hanzi() -> list[str]:
    """Return the 3,755 characters of GB 2312's first level, which are the common ones."""
    codes = (bytes((row, cell)) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
    return [code.decode("gb2312") for code in itertools.islice(codes, 3755)]


def _syllables() -> list[str]:
    spellings = itertools.product("bcdfghlmnprstvw", "aeiou", ("", "n", "r", "s", "t"))
    return ["".join(letters) for letters in spellings]


def _zipf(count: int) -> list[float]:
    """Return cumulative weights for `count` ranks that follow Zipf's law."""
    return list(itertools.accumulate(1 / (rank + 2.7) ** 1.1 for rank in range(count)))


def _is_log(number: int) -> bool:
    return number % 10 == 9


def _day(number: int) -> date:
    return date(2025, 1, 1) + timedelta(number // 10 % 365)


def path_of(number: int) -> str:
    if _is_log(number):
        return f"memory/member{number // 3650}/{_day(number)}.md"
    folder = number // _FOLDER_PAGES
    return f"{_TOP_FOLDERS[folder % len(_TOP_FOLDERS)]}/topic{folder}/page{number}.md"


class Page:
    """One generated page.

    Its text depends only on its number and the seed, so a larger workspace contains every smaller one.
    """

    def __init__(self, number: int, seed: int) -> None:
        self._number = number
        self._rng = random.Random(f"{seed} {number}")
        self._chinese = self._rng.random() < 0.35
        self._space = "" if self._chinese else " "

    def text(self, size: int | None = None) -> str:
        """Return the page's Markdown. It has at least `size` bytes, or a random size if none is given."""
        # Most pages are short and a few are long, around a mean of PAGE_BYTES.
        bytes_left = size or int(PAGE_BYTES * self._rng.lognormvariate(-0.4, 0.8))
        blocks = [f"# {self._title()}"]
        while bytes_left > 0:
            if len(blocks) % 4 == 1:
                marks = self._rng.choice(("##", "##", "###"))
                blocks.append(f"{marks} {self.words(2, 6)}")
            blocks.append(self._block())
            bytes_left -= len(blocks[-1].encode())
        return "\n\n".join(blocks) + "\n"

    def words(self, least: int, most: int) -> str:
        count = self._rng.randint(least, most)
        return self._space.join(self._draw(self._chinese, count))

    def _title(self) -> str:
        if _is_log(self._number):
            return str(_day(self._number))
        return self.words(3, 7)

    def _block(self) -> str:
        if _is_log(self._number):
            return self._log_items()
        kinds = (self._paragraph, self._list, self._table, self._code)
        (make_block,) = self._rng.choices(kinds, weights=(11, 6, 1, 2))
        return make_block()

    def _draw(self, chinese: bool, count: int) -> list[str]:
        words, weights = _vocabulary(chinese)
        return self._rng.choices(words, cum_weights=weights, k=count)

    def _identifier(self) -> str:
        return "_".join(self._draw(False, 2))

    def _sentence(self) -> str:
        middle, end = ("，", "。") if self._chinese else (", ", ".")
        roll = self._rng.random()
        if roll < 0.15:
            middle = f" `{self._identifier()}` "
        elif roll < 0.25 and self._number:
            middle = f" {self._link()} "
        return f"{self.words(3, 10).capitalize()}{middle}{self.words(3, 10)}{end}"

    def _link(self) -> str:
        """Return a link to an earlier page.

        Most links go to a nearby page. The others prefer the oldest pages, which therefore become hubs.
        """
        target_number = max(0, self._number - self._rng.randint(1, 30))
        if self._rng.random() >= 0.7:
            target_number = int(self._number * self._rng.random() ** 3)
        target = path_of(target_number)
        if self._rng.random() < 0.2 and not target.startswith("memory/"):
            return f"[[{Path(target).stem}]]"
        own_folder = os.path.dirname(path_of(self._number))
        relative_path = os.path.relpath(f"/{target}", f"/{own_folder}")
        return f"[{self.words(1, 3)}]({relative_path})"

    def _paragraph(self) -> str:
        return self._space.join(self._sentence() for _ in range(self._rng.randint(1, 5)))

    def _list(self) -> str:
        return "\n".join(f"- {self._sentence()}" for _ in range(self._rng.randint(2, 6)))

    def _table(self) -> str:
        rows = [f"| `{self._identifier()}` | {self.words(3, 9)} |" for _ in range(self._rng.randint(3, 8))]
        return "\n".join([f"| {self.words(1, 2)} | {self.words(1, 2)} |", "|---|---|", *rows])

    def _code(self) -> str:
        lines = [f"{self._identifier()} = {self._rng.randrange(5000)}" for _ in range(6)]
        return "\n".join(["```toml", *lines, "```"])

    def _log_items(self) -> str:
        """Return four items for a log. About one in a hundred has expired, whenever the benchmark runs."""
        tags = ("", "[P1|expire:2099-12-31] ", f"[P2|expire:{_day(self._number) + timedelta(30)}] ")
        return "\n".join(f"- {tag}{self._sentence()}" for tag in self._rng.choices(tags, (90, 9, 1), k=4))


def generate(root: Path, pages: int, seed: int) -> None:
    """Write that many pages under `root`, and a core file with anchors to the first 20."""
    for number in range(pages):
        file = root / path_of(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(Page(number, seed).text(), encoding="utf-8")
    anchors = "".join(f"- anchor{n} → {path_of(n)}\n" for n in range(min(pages, 20)))
    (root / "MEMORY.md").write_text(f"# Memory\n\n## Anchors\n\n{anchors}", encoding="utf-8")
