"""A seeded workspace that looks like a real one: two languages, Zipf's law, links, and tagged daily logs."""

import functools
import itertools
import os
import random
from datetime import date, timedelta
from pathlib import Path

PAGE_BYTES = 6000
_VOCABULARY = 60_000
_FOLDER_PAGES = 100
_AREAS = ("docs", "docs", "specs", "笔记", "笔记/决策记录")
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
    """Real words first, then made-up ones, and their cumulative weights."""
    chance = random.Random(0)
    if chinese:  # the 3,755 characters of GB 2312's first level, the common ones
        codes = (bytes((row, cell)) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
        parts = [code.decode("gb2312") for code in itertools.islice(codes, 3755)]
    else:
        parts = ["".join(p) for p in itertools.product("bcdfghlmnprstvw", "aeiou", ("", "n", "r", "s", "t"))]
    chance.shuffle(parts)
    weights = _zipf(len(parts))
    words = dict.fromkeys((_CHINESE if chinese else _ENGLISH).split())
    while len(words) < _VOCABULARY:
        words["".join(chance.choices(parts, cum_weights=weights, k=chance.choice((2, 2, 2, 3))))] = None
    return list(words), _zipf(_VOCABULARY)


def _zipf(count: int) -> list[float]:
    return list(itertools.accumulate(1 / (rank + 2.7) ** 1.1 for rank in range(count)))


def _is_log(number: int) -> bool:
    return number % 10 == 9


def _day(number: int) -> date:
    return date(2025, 1, 1) + timedelta(number // 10 % 365)


def path_of(number: int) -> str:
    if _is_log(number):
        return f"memory/member{number // 3650}/{_day(number)}.md"
    folder = number // _FOLDER_PAGES
    return f"{_AREAS[folder % len(_AREAS)]}/topic{folder}/page{number}.md"


class Page:
    """Its text depends on its number and the seed alone, so a workspace holds each smaller one."""

    def __init__(self, number: int, seed: int) -> None:
        self._number = number
        self._chance = random.Random(f"{seed} {number}")
        self._chinese = self._chance.random() < 0.35

    def text(self, size: int | None = None) -> str:
        chance = self._chance
        # Most pages are short and a few are long, around a mean of PAGE_BYTES.
        left = size or int(PAGE_BYTES * chance.lognormvariate(-0.4, 0.8))
        blocks = [f"# {_day(self._number) if _is_log(self._number) else self.words(3, 7)}"]
        while left > 0:
            if len(blocks) % 4 == 1:
                blocks.append(f"{chance.choice(('##', '##', '###'))} {self.words(2, 6)}")
            kinds = (self._paragraph, self._list, self._table, self._code)
            blocks.append(
                self._entries() if _is_log(self._number) else chance.choices(kinds, (11, 6, 1, 2))[0]()
            )
            left -= len(blocks[-1].encode())
        return "\n\n".join(blocks) + "\n"

    def words(self, least: int, most: int) -> str:
        return ("" if self._chinese else " ").join(
            self._draw(self._chinese, self._chance.randint(least, most))
        )

    def _draw(self, chinese: bool, count: int) -> list[str]:
        words, weights = _vocabulary(chinese)
        return self._chance.choices(words, cum_weights=weights, k=count)

    def _identifier(self) -> str:
        return "_".join(self._draw(False, 2))

    def _sentence(self) -> str:
        roll, middle = self._chance.random(), "，" if self._chinese else ", "
        if roll < 0.15:
            middle = f" `{self._identifier()}` "
        elif roll < 0.25 and self._number:
            middle = f" {self._link()} "
        return f"{self.words(3, 10).capitalize()}{middle}{self.words(3, 10)}{'。' if self._chinese else '.'}"

    def _link(self) -> str:
        """To an earlier page: mostly a neighbour, else one of the oldest, which so become hubs."""
        chance, number = self._chance, self._number
        near = max(0, number - chance.randint(1, 30))
        target = path_of(near if chance.random() < 0.7 else int(number * chance.random() ** 3))
        if chance.random() < 0.2 and not target.startswith("memory/"):
            return f"[[{Path(target).stem}]]"
        return (
            f"[{self.words(1, 3)}]({os.path.relpath(f'/{target}', f'/{os.path.dirname(path_of(number))}')})"
        )

    def _paragraph(self) -> str:
        return ("" if self._chinese else " ").join(
            self._sentence() for _ in range(self._chance.randint(1, 5))
        )

    def _list(self) -> str:
        return "\n".join(f"- {self._sentence()}" for _ in range(self._chance.randint(2, 6)))

    def _table(self) -> str:
        rows = [f"| `{self._identifier()}` | {self.words(3, 9)} |" for _ in range(self._chance.randint(3, 8))]
        return "\n".join([f"| {self.words(1, 2)} | {self.words(1, 2)} |", "|---|---|", *rows])

    def _code(self) -> str:
        lines = [f"{self._identifier()} = {self._chance.randrange(5000)}" for _ in range(6)]
        return "\n".join(["```toml", *lines, "```"])

    def _entries(self) -> str:
        """A few of them have expired, whatever the day of the run."""
        tags = ("", "[P1|expire:2099-12-31] ", f"[P2|expire:{_day(self._number) + timedelta(30)}] ")
        return "\n".join(f"- {tag}{self._sentence()}" for tag in self._chance.choices(tags, (90, 9, 1), k=4))


def generate(root: Path, pages: int, seed: int) -> None:
    for number in range(pages):
        file = root / path_of(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(Page(number, seed).text(), encoding="utf-8")
    anchors = "".join(f"- anchor{n} → {path_of(n)}\n" for n in range(min(pages, 20)))
    (root / "MEMORY.md").write_text(f"# Memory\n\n## Anchors\n\n{anchors}", encoding="utf-8")
