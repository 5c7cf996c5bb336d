"""Finds every call of `re` in the product, the patterns that it is given, and how they are used."""

import ast
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest import mock

import chartlake
from tests.properties.patterns.late_patterns import AWKWARD_WORDS, build_late_patterns

_ANCHORED = ("match", "fullmatch")
_SEARCHING = ("search", "finditer", "findall", "sub", "subn", "split")
_FLAGS_AT = {"compile": 1, "split": 3, "sub": 4, "subn": 4}
_ANY_USE = frozenset({"finditer", "fullmatch"})
_TEXT_OF_A_PATTERN = ("pattern", "groupindex")


@dataclass(frozen=True)
class Call:
    place: str
    patterns: tuple[re.Pattern, ...]
    methods: frozenset[str]
    """`finditer` stands for all the methods that start again at every position."""


@cache
def sources():
    """The syntax tree of each module, by name. Each node knows its parent."""
    package = Path(chartlake.__file__).parent
    trees = {}
    # `rglob` does not follow the links to flows, tasks and models.
    for path in {*package.glob("*.py"), *(path for top in package.iterdir() for path in top.rglob("*.py"))}:
        text = path.read_text(encoding="utf-8")
        tree = ast.parse(text, str(path))
        for node in ast.walk(tree):
            for child in ast.iter_child_nodes(node):
                child.parent = node
        trees[".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")] = tree
    return dict(sorted(trees.items()))


@cache
def product_calls():
    mentions = {name: found for name, tree in sources().items() if (found := _mentions_of_re(tree))}
    modules = {name: import_module(name) for name in mentions}
    written = {node: _evaluated(node, vars(modules[name])) for name, nodes in mentions.items() for node in nodes}
    seen = _recorded([modules[name] for name, nodes in mentions.items() if not all(map(written.get, nodes))])
    return [
        Call(f"{name}:{node.lineno}", written[node] or tuple(seen[name, node.lineno, node.attr]), _methods(node, name))
        for name, nodes in mentions.items()
        for node in nodes
    ]


def _mentions_of_re(tree):
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and getattr(node.value, "id", None) == "re"
        and node.attr in ("compile", *_ANCHORED, *_SEARCHING)
    ]


def _evaluated(mention, names):
    """The patterns of a call whose arguments need no local variable, other than one that is escaped."""
    call = mention.parent
    if getattr(call, "func", None) is not mention or not call.args:
        return ()
    at = _FLAGS_AT.get(mention.attr, 2)
    flags = [*call.args[at : at + 1], *(keyword.value for keyword in call.keywords if keyword.arg == "flags")]
    code = f"re.compile({', '.join(map(ast.unparse, [call.args[0], *flags]))})"
    # Names in capitals are constants, and stay.
    code = re.sub(r"re\.escape\([a-z][\w.]*\)", "re.escape(escaped_word)", code)
    try:
        return tuple(dict.fromkeys(eval(code, {**names, "escaped_word": word}) for word in AWKWARD_WORDS))
    except NameError:
        return ()


def _recorded(modules):
    """The patterns that reach `re` from each line, while the modules load again and build their late patterns."""
    seen = defaultdict(dict)
    original = re._compile

    def record(pattern, flags):
        function = sys._getframe(1)
        caller, compiled = function.f_back, original(pattern, flags)
        seen[caller.f_globals.get("__name__"), caller.f_lineno, function.f_code.co_name][compiled] = None
        return compiled

    with mock.patch.object(re, "_compile", record):
        for module in modules:
            code = module.__loader__.get_code(module.__name__)
            exec(code, {"__name__": module.__name__, "__file__": module.__file__, "__package__": module.__package__})
        build_late_patterns()
    return seen


def _methods(mention, module):
    """A compiled pattern that is handed on, or kept anywhere but in a constant, may be used in any way."""
    if mention.attr != "compile":
        return _method_named(mention.attr)
    holder = mention.parent.parent
    if isinstance(holder, ast.Lambda) and ast.unparse(holder.parent).startswith("lazy("):
        holder = holder.parent.parent
    if isinstance(holder, ast.Expr):
        return frozenset()
    if isinstance(holder, ast.Assign) and isinstance(holder.parent, ast.Module):
        uses = [use.parent for use in _uses(holder.targets[0].id, module)]
    else:
        uses = [holder]
    return frozenset().union(*(_method_named(getattr(use, "attr", None)) for use in uses))


def _method_named(name):
    if name in _TEXT_OF_A_PATTERN:
        return frozenset()
    return frozenset({name}) if name in _ANCHORED else frozenset({"finditer"}) if name in _SEARCHING else _ANY_USE


def _uses(name, module):
    """Where a constant is read: in its own module, in those that import it, and anywhere as `module.NAME`."""
    yield from _reads()[module, name]
    yield from _reads()[None, name]
    for importer, alias in _imports()[module, name]:
        yield from _uses(alias, importer)


@cache
def _reads():
    reads = defaultdict(list)
    for module, tree in sources().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                reads[module, node.id].append(node)
            elif isinstance(node, ast.Attribute):
                reads[None, node.attr].append(node)
    return reads


@cache
def _imports():
    imports = defaultdict(list)
    for module, tree in sources().items():
        for node in ast.walk(tree):
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                imports[node.module, alias.name].append((module, alias.asname or alias.name))
    return imports
