"""No regular expression in the package backtracks badly.

Each one is run on long repetitions of pieces of the text that it matches.
"""

import ast
import importlib
import pkgutil
import re
from pathlib import Path
from re import _parser

import memoryd

from stress.fuzzing import cost, is_superlinear

LENGTH = 3000
ANCHORED = {"match", "fullmatch"}
CALLS = ANCHORED | {"search", "finditer", "findall", "sub", "subn", "split"}
CHARACTERS = "a1 \t\nA_-./:*#中\0"
MATCHING_CHARACTERS = {}  # a cache: for each character class, some characters that it matches
# These patterns never get a text longer than the given length, so they need only be quick at that length.
BOUNDED = {
    "integrations.git.connection": 5000,  # a script that memoryd wrote
    "notes.anchors._PATH": 300,  # only a line ending makes it slow, and it gets a single word
    "notes.tags._EXPIRY": 300,  # a tag
    "notes.tags._FIELD": 300,
    "context.descriptions._MARKUP": 4000,  # a note's opening
    "janitor.abstracts.titles._EDGE_WHEN": 300,  # a title
    "writing.log_findings._EMPTY_VALUE": 300,
    "text.statement_patterns.WORD_BEFORE": 24,  # the characters before a number
    "config.edit": 3000,  # the user's own config
    "workspace.patterns": 4096,
}


def modules():
    for found in pkgutil.walk_packages(memoryd.__path__, "memoryd."):
        if not found.name.endswith("__main__"):
            module = importlib.import_module(found.name)
            yield module, ast.parse(Path(module.__file__).read_text())


def compiled_in(value):
    """Yield the compiled patterns in a value, which may be nested in lists, tuples and dicts."""
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, dict):
        yield from compiled_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from compiled_in(item)


def patterns():
    """Yield the location of each pattern in the package, the pattern, and the methods it is used with."""
    trees = dict(modules())
    uses = {module: attribute_uses(tree) for module, tree in trees.items()}
    all_uses = set().union(*uses.values())
    for module, tree in trees.items():
        prefix = module.__name__.removeprefix("memoryd.")
        for name in sorted(assigned_names(tree)):
            # A private name is used only in its own module.
            seen = uses[module] if name.startswith("_") else all_uses
            methods = {method for method in CALLS if (name, method) in seen}
            for pattern in compiled_in(getattr(module, name)):
                yield f"{prefix}.{name}", pattern, methods or {"search"}
        for function in ast.walk(tree):
            if isinstance(function, ast.FunctionDef):
                for pattern, method in inline_patterns(module, function):
                    yield f"{prefix}.{function.name}", pattern, {method}


def attribute_uses(tree):
    """Return a pair of the name and the attribute for each `name.attribute` in a module."""
    return {(owner(node), node.attr) for node in ast.walk(tree) if owner(node)}


def assigned_names(tree):
    """Return the names that are assigned at the top level of a module."""
    names = set()
    for statement in tree.body:
        if isinstance(statement, ast.Assign):
            names.update(target.id for target in statement.targets if isinstance(target, ast.Name))
    return names


def inline_patterns(module, function):
    """Yield the pattern and the method of each call such as `re.search(...)` in a function."""
    for call in ast.walk(function):
        if isinstance(call, ast.Call) and owner(call.func) == "re" and call.func.attr in CALLS:
            flags = [word for word in call.args[2:] if ast.unparse(word).startswith("re.")]
            try:
                arguments = [eval(ast.unparse(word), vars(module)) for word in (call.args[0], *flags)]
            except NameError:  # the pattern is built from local variables
                continue
            yield re.compile(*arguments), call.func.attr


def owner(node):
    """Return `name` if the node is `name.attribute` or `module.name.attribute`, and otherwise None."""
    if not isinstance(node, ast.Attribute):
        return None
    if isinstance(node.value, ast.Name):
        return node.value.id
    if isinstance(node.value, ast.Attribute):
        return node.value.attr
    return None


def sample(rng, tree):
    """Return a list of characters that follows one random path through a parsed pattern."""
    steps = []
    for operation, argument in tree:
        match operation.name:
            case "LITERAL":
                steps.append(chr(argument))
            case "IN" | "ANY" | "NOT_LITERAL":
                steps.append(one_of(rng, _parser.SubPattern(_parser.State(), [(operation, argument)])))
            case "BRANCH":
                steps += sample(rng, rng.choice(argument[1]))
            case "SUBPATTERN":
                steps += sample(rng, argument[-1])
            case "ATOMIC_GROUP":
                steps += sample(rng, argument)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                for _ in range(min(argument[0] + rng.choice([0, 1, 1]), argument[1])):
                    steps += sample(rng, argument[2])
            case "ASSERT" | "GROUPREF_EXISTS" if rng.random() < 0.5:
                steps += sample(rng, argument[1])
    return steps


def one_of(rng, single):
    """Return a character that matches `single`, which is a parsed pattern of one character class."""
    _, members = single[0]
    own = []
    if isinstance(members, list):
        for kind, argument in members:
            if kind.name == "LITERAL":
                own.append(chr(argument))
            elif kind.name == "RANGE":
                own.append(chr(argument[0]))
    key = repr(single)
    if key not in MATCHING_CHARACTERS:
        MATCHING_CHARACTERS[key] = re._compiler.compile(single).findall(CHARACTERS + "".join(own)) or ["?"]
    return rng.choice(MATCHING_CHARACTERS[key])


def repetitive_inputs(rng, pattern, count):
    """Return up to `count` inputs. Each is a start, a piece to repeat, and an end that may fail the match."""
    tree = _parser.parse(pattern.pattern, pattern.flags)
    found = set()
    for _ in range(count):
        steps = sample(rng, tree) or ["a"]
        start = rng.choice([0, *[rng.randrange(len(steps))] * 3])
        end = start + rng.choice([1, 1, 2, rng.randint(1, len(steps))])
        found.add(("".join(steps[:start]), "".join(steps[start:end]), rng.choice(["", "\0", "\n\0", "x"])))
    return sorted(found)


def backtracks(pattern, methods, parts, bound=None):
    """Return whether the pattern takes more than linear time on this input.

    With a `bound`, return whether it takes over a second at that length.
    """
    start, piece, end = parts

    def make(length):
        text = start + piece * (length // len(piece)) + end
        if isinstance(pattern.pattern, bytes):
            return text.encode()
        return text

    def work(text):
        for method in methods:
            if method in ANCHORED or method == "search":
                getattr(pattern, method)(text)
            else:
                pattern.findall(text)

    if bound:
        return cost(work, make(bound), 1) > 1
    return is_superlinear(work, make, LENGTH, floor=0.003)


def test_no_pattern_backtracks(rng, size, report_counts):
    faults = []
    tried = 0
    all_patterns = list(patterns())
    names = {name for name, _, _ in all_patterns}
    assert BOUNDED.keys() <= names | {name.rpartition(".")[0] for name in names}
    for name, pattern, methods in all_patterns:
        bound = BOUNDED.get(name) or BOUNDED.get(name.rpartition(".")[0])
        for parts in repetitive_inputs(rng, pattern, size(30, 1000)):
            tried += 1
            if backtracks(pattern, methods, parts, bound):
                faults.append(f"{name} {pattern.pattern[:50]!r} {sorted(methods)} on {parts!r}")
                break
    report_counts(patterns=len(all_patterns), inputs=tried)
    assert len(all_patterns) > 200
    assert not faults, "\n".join(faults)


def test_the_generated_inputs_expose_a_pattern_that_is_known_to_backtrack(rng):
    pattern = re.compile(r"<!--.*?-->")
    assert any(backtracks(pattern, {"search"}, parts) for parts in repetitive_inputs(rng, pattern, 500))
