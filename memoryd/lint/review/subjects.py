"""Decide whether two clauses have one subject, and if so whether they agree. In doubt, they have not."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from memoryd.lint.review.clauses import Assignment, Change, Clause, Words, subject_words
from memoryd.text.statements import changed_measures

Verdict = Literal["agrees", "change", "state", "negation", "quantity", "value"]

_MIN_SHARED = 0.75  # of the weight of the wordier clause
_MAX_VALUE_WORDS = 4
_MAX_POSTINGS = 20
# One word is a subject only if it names something that has one value. "Alice is …" may go on in many ways.
_ATTRIBUTES = subject_words(
    "model timezone name email phone address port host hostname url domain branch version editor shell "
    "database db language region owner lead manager budget deadline location city theme framework provider "
    "license os runtime server target 模型 时区 名字 邮箱 电话 地址 端口 域名 分支 版本 语言 预算 城市 框架 "
    "缩进"
)
# These label a remark, of which there can be any number.
_REMARKS = subject_words(
    "insight finding lesson takeaway idea thought quote example tip warning result reason cause fix problem "
    "question answer next todo source link 发现 洞察 教训 结论 注意 问题 原因 结果 一步 示例"
)


class Vocabulary:
    """Weighs words by their idf among some texts, and finds the texts that share a rare word."""

    def __init__(self, texts: Sequence[Words]) -> None:
        self._frequencies = Counter(word for words in texts for word in words)
        # The 20 keeps a few items from making the words that they share look common.
        self._top_idf = math.log((len(texts) + 20) / 2)
        self._idf = {
            word: self._top_idf - math.log(count / 2)
            for word, count in self._frequencies.items()
            if count > 2
        }
        self._postings: dict[str, list[int]] = defaultdict(list)

    def weight(self, words: Iterable[str]) -> float:
        return sum(self._idf.get(word, self._top_idf) for word in words)

    def share(self, words: Words, other: Words) -> float:
        """Return how much of the weight of `words` is in `other` too, from 0 to 1."""
        if not words:
            return 0
        return self.weight(words & other) / self.weight(words)

    def rarest(self, words: Iterable[str], count: int) -> list[str]:
        return sorted(words, key=lambda word: (self._frequencies[word], word))[:count]

    def meet(self, number: int, words: Words, probes: int = 4) -> list[int]:
        """Add a text, and return the numbers of the earlier ones that have one of its rarest shared words.

        Their count has a limit, so that comparing all texts takes linear time.
        """
        shared = [word for word in words if self._frequencies[word] > 1]
        earlier: set[int] = set()
        for word in self.rarest(shared, probes):
            earlier.update(self._postings[word][-_MAX_POSTINGS:])
        for word in shared:
            self._postings[word].append(number)
        return sorted(earlier)


def compare(old: Clause, new: Clause, scope: Words, vocabulary: Vocabulary) -> Verdict | None:
    """Say how `new` stands to `old`, or return None if they are not surely about one subject.

    `scope` has the words around `old`, such as those of its heading. `new` may name them too.
    """
    if old.identifiers != new.identifiers or _name_other_places(old.assignment, new.assignment):
        return None
    if old.change and old.change.new:  # What holds is the outcome: "moved from X to Y" says "is Y".
        return _compare_changes(old.change, new)
    if new.change:
        return _compare_with_change(old, new, new.change, scope)
    if (
        old.state
        and new.state
        and (old.names_ticket or _same_words(old.topic, new.topic - (scope - old.topic)))
    ):
        return _verdict(old.state == new.state, "state")
    # With no word of a change, only a plain statement can be trusted to give the value of its subject.
    if not new.in_terse_item or old.has_address != new.has_address:
        return None
    if _nearly_same_words(old.topic, new.topic, vocabulary):
        if old.is_negative != new.is_negative:
            return _only_if(old.topic == new.topic and not changed_measures(old, new), "negation")
        if changed_measures(old, new) and changed_measures(new, old):
            return _only_if(old.in_terse_item, "quantity")
        if old.rejected and new.rejected and old.rejected.isdisjoint(new.rejected):
            return "negation"
        if old.terms <= new.terms and old.terms.isdisjoint(new.rejected - old.rejected):
            return "agrees"
    if old.in_terse_item and old.assignment and new.assignment and not (old.is_negative or new.is_negative):
        return _compare_values(old.assignment, new.assignment)
    return None


def _name_other_places(old: Assignment | None, new: Assignment | None) -> bool:
    """Whether both can hold, as "lives in" and "works at" do, or "runs on Linux" and "runs on port 80"."""
    if not old or not new or {old.form, new.form} != {"place"}:
        return False
    return old.verb != new.verb or _has_number(old.value) != _has_number(new.value)


def _has_number(words: Words) -> bool:
    return any(word[0].isdigit() for word in words)


def _verdict(agrees: bool, otherwise: Verdict) -> Verdict:
    if agrees:
        return "agrees"
    return otherwise


def _only_if(condition: bool, verdict: Verdict) -> Verdict | None:
    if condition:
        return verdict
    return None


def _same_words(one: Words, other: Words) -> bool:
    return bool(one) and one == other


def _nearly_same_words(one: Words, other: Words, vocabulary: Vocabulary) -> bool:
    """Whether one only adds a little to the other. Each with a word of its own are two subjects."""
    fewer, more = sorted((one, other), key=len)
    if len(fewer) < 2 and not fewer & _ATTRIBUTES:
        return False
    return fewer <= more and vocabulary.share(more, fewer) >= _MIN_SHARED


def names_attribute(clause: Clause) -> bool:
    """Whether a clause has a word for something with one value, such as "port"."""
    return not clause.topic.isdisjoint(_ATTRIBUTES)


def _is_specific(subject: Words) -> bool:
    return (len(subject) > 1 or bool(subject & _ATTRIBUTES)) and subject.isdisjoint(_REMARKS)


def _compare_values(old: Assignment, new: Assignment) -> Verdict | None:
    if old.subject != new.subject or max(len(old.value), len(new.value)) > _MAX_VALUE_WORDS:
        return None
    forms = {old.form, new.form}
    if "choice" in forms:
        # One may use many things, but not for one purpose, or as "dark mode" and "light mode".
        has_one_value = bool(old.value & new.value) or (
            bool(old.subject) and old.has_purpose and new.has_purpose
        )
        has_one_value = has_one_value or bool(old.subject & _ATTRIBUTES)
    else:
        has_one_value = (
            forms == {"place"} or _is_specific(old.subject) or old.value | new.value == {"on", "off"}
        )
    if not has_one_value:
        return None
    return _verdict(old.value <= new.value or new.value <= old.value, "value")


def _compare_changes(old: Change, new: Clause) -> Verdict | None:
    if new.change and new.change.new and _same_words(old.subject, new.change.subject):
        return _verdict(old.new <= new.change.new or new.change.new <= old.new, "change")
    if new.assignment and _is_specific(old.subject) and old.subject == new.assignment.subject:
        value = new.assignment.value
        return _only_if(
            len(value) <= _MAX_VALUE_WORDS, _verdict(old.new <= value or value <= old.new, "value")
        )
    return None


def _compare_with_change(old: Clause, new: Clause, change: Change, scope: Words) -> Verdict | None:
    """Compare a clause with one that reports a change. The change must name its subject or its value."""
    if old.is_negative or old.change:
        return None
    words = old.all_words
    subject = change.subject
    is_about_it = subject <= words | scope
    if change.old and change.old <= words:
        is_its_value = change.old <= old.means or bool(old.assignment and change.old <= old.assignment.value)
        is_no_number = not all(word.isdigit() for word in change.old)
        if is_about_it and (subject or (is_its_value and is_no_number)):
            return _verdict(bool(change.new) and change.new <= words, "change")
        if is_its_value and is_no_number and not subject.isdisjoint(words):
            return _verdict(bool(change.new) and change.new <= words, "change")
    if old.assignment and new.assignment and old.assignment.verb & new.assignment.verb:
        verdict = _compare_values(old.assignment, new.assignment)  # "We now deploy to X" names no subject.
        if verdict:
            return _verdict(verdict == "agrees", "change")
    if not subject or not is_about_it or not change.new:
        return None
    if old.assignment and len(old.assignment.value) <= _MAX_VALUE_WORDS:
        named = old.assignment.subject
        is_named = named <= subject or (len(subject) > 1 and subject <= named)
        if (
            named
            and is_named
            and (_is_specific(named) or (old.in_terse_item and len(old.assignment.value) <= 2))
        ):
            return _verdict(change.new <= words or old.assignment.value <= change.new, "change")
    same_measures = old.quantities.keys() & new.quantities.keys()
    if same_measures and 3 * len(subject & old.topic) >= len(old.topic):
        return _verdict(change.new <= words or not changed_measures(old, new), "change")
    return None
