"""No regular expression in the package backtracks. Each is pumped with pieces of what it matches."""

import ast
import importlib
import pkgutil
import re
from pathlib import Path
from re import _parser

import memoryd

from stress.fuzzing import cost, outgrows

LENGTH = 3000
ANCHORED = {"match", "fullmatch"}
CALLS = ANCHORED | {"search", "finditer", "findall", "sub", "subn", "split"}
CHARACTERS = "a1 \t\nA_-./:*#中\0"
FITTING = {}  # for each class of characters, some that are in it
# Where a pattern never gets a text longer than this, it need only be quick at that length.
BOUNDED = {
    "integrations.git.connection": 5000,  # a script of ours
    "notes.anchors._PATH": 300,  # it takes a line end to slow it, and a word has none
    "notes.tags._EXPIRY": 300,  # a tag
    "notes.tags._FIELD": 300,
    "context.map._MARKUP": 4000,  # a note's opening
    "janitor.abstracts.subjects.topic_of": 300,  # a title
    "writing.log_findings._NOTHING": 300,
    "workspace.patterns": 4096,
}


def modules():
    for found in pkgutil.walk_packages(memoryd.__path__, "memoryd."):
        if not found.name.endswith("__main__"):
            module = importlib.import_module(found.name)
            yield module, ast.parse(Path(module.__file__).read_text())


def compiled_in(value):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from compiled_in(item)


def patterns():
    """Each pattern, where it is, and the methods that it is used with."""
    every = {module: list(ast.walk(tree)) for module, tree in modules()}
    uses = {module: {(owner(n), n.attr) for n in nodes if owner(n)} for module, nodes in every.items()}
    for module, nodes in every.items():
        home, tree = module.__name__.removeprefix("memoryd."), nodes[0]
        assigned = {
            t.id for n in tree.body if isinstance(n, ast.Assign) for t in n.targets if hasattr(t, "id")
        }
        for name in sorted(assigned):
            for pattern in compiled_in(getattr(module, name)):
                seen = uses[module] if name[0] == "_" else set().union(*uses.values())
                used = {method for method in CALLS if (name, method) in seen}
                yield f"{home}.{name}", pattern, used or {"search"}
        for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
            for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
                if owner(call.func) == "re" and call.func.attr in CALLS:
                    flags = [word for word in call.args[2:] if ast.unparse(word).startswith("re.")]
                    try:
                        given = [eval(ast.unparse(word), vars(module)) for word in (call.args[0], *flags)]
                    except NameError:  # made of local names
                        continue
                    yield f"{home}.{function.name}", re.compile(*given), {call.func.attr}


def owner(node):
    return getattr(node.value, "id", None) if isinstance(node, ast.Attribute) else None


def sample(rng, tree):
    """Text that follows one path through a parsed pattern, as a list of its steps."""
    steps = []
    for operation, argument in tree:
        match operation.name:
            case "LITERAL":
                steps.append(chr(argument))
            case "IN" | "ANY" | "NOT_LITERAL":
                steps.append(one_of(rng, _parser.SubPattern(_parser.State(), [(operation, argument)])))
            case "BRANCH":
                steps += sample(rng, rng.choice(argument[1]))
            case "SUBPATTERN" | "ATOMIC_GROUP":
                steps += sample(rng, argument[-1] if isinstance(argument, tuple) else argument)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                for _ in range(min(argument[0] + rng.choice([0, 1, 1]), argument[1])):
                    steps += sample(rng, argument[2])
            case "ASSERT" | "GROUPREF_EXISTS" if rng.random() < 0.5:
                steps += sample(rng, argument[1])
    return steps


def one_of(rng, single):
    listed = single[0][1] if isinstance(single[0][1], list) else []
    own = [chr(a if isinstance(a, int) else a[0]) for kind, a in listed if kind.name in ("LITERAL", "RANGE")]
    if (key := repr(single)) not in FITTING:
        FITTING[key] = re._compiler.compile(single).findall(CHARACTERS + "".join(own)) or ["?"]
    return rng.choice(FITTING[key])


def pumps(rng, pattern, count):
    """A start, a piece to repeat, and an end that may spoil the match."""
    tree = _parser.parse(pattern.pattern, pattern.flags)
    found = set()
    for _ in range(count):
        steps = sample(rng, tree) or ["a"]
        start = rng.choice([0, *[rng.randrange(len(steps))] * 3])
        end = start + rng.choice([1, 1, 2, rng.randint(1, len(steps))])
        found.add(("".join(steps[:start]), "".join(steps[start:end]), rng.choice(["", "\0", "\n\0", "x"])))
    return sorted(found)


def backtracks(pattern, methods, pump, bound=None):
    start, piece, end = pump

    def make(length):
        text = start + piece * (length // len(piece)) + end
        return text if isinstance(pattern.pattern, str) else text.encode()

    def work(text):
        for method in methods:
            getattr(pattern, method if method in {*ANCHORED, "search"} else "findall")(text)

    return cost(work, make(bound), 1) > 1 if bound else outgrows(work, make, LENGTH, floor=0.003)


def test_no_pattern_backtracks(rng, size, tally):
    faults, tried, every = [], 0, list(patterns())
    for name, pattern, methods in every:
        bound = BOUNDED.get(name) or BOUNDED.get(name.rpartition(".")[0])
        for pump in pumps(rng, pattern, size(30, 1000)):
            tried += 1
            if backtracks(pattern, methods, pump, bound):
                faults.append(f"{name} {pattern.pattern[:50]!r} {sorted(methods)} on {pump!r}")
                break
    tally(patterns=len(every), pumps=tried)
    assert len(every) > 200
    assert not faults, "\n".join(faults)


def test_the_pumps_would_find_one(rng):
    pattern = re.compile(r"<!--.*?-->")
    assert any(backtracks(pattern, {"search"}, pump) for pump in pumps(rng, pattern, 500))
