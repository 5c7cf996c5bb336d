"""A backtracking matcher that counts its steps, so that a pattern's growth can be tested without a clock.

It tries what `re` tries, in the same order. A step is one character taken by an unbounded repeat: all other
work is at most a constant for each such step and each starting position. Parts that cannot backtrack are
matched by `re` itself.
"""

import re
from collections import defaultdict
from functools import cache
from re import _compiler, _parser
from re import _constants as op

# A higher bound counts as none. That of a group is low, since its rounds can multiply each other's cost.
_MOST_CHARACTERS, _MOST_ROUNDS = 200, 4
REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
CHARACTERS = (op.LITERAL, op.NOT_LITERAL, op.ANY, op.IN)
LOOKS = (op.ASSERT, op.ASSERT_NOT)
_REFERENCES = (op.GROUPREF, op.GROUPREF_EXISTS)


class TooManySteps(Exception):
    pass


@cache
def parse(pattern):
    """The tree and the flags of a compiled pattern. One for bytes is read as if it were for Latin-1 text."""
    if isinstance(pattern.pattern, bytes):
        pattern = re.compile(pattern.pattern.decode("latin-1"), pattern.flags | re.ASCII)
    return _parser.parse(pattern.pattern, pattern.flags), pattern.flags


def children(node):
    kind, value = node
    if kind is op.BRANCH:
        return value[1]
    if kind is op.GROUPREF_EXISTS:
        return [value[1], value[2] or []]
    if kind is op.ATOMIC_GROUP:
        return [value]
    return [value[-1]] if kind in (op.SUBPATTERN, *REPEATS, *LOOKS) else []


def flags_inside(node, flags):
    kind, value = node
    return (flags | value[1]) & ~value[2] if kind is op.SUBPATTERN else flags


def walk(nodes):
    for node in nodes:
        yield node
        for child in children(node):
            yield from walk(child)


def is_one_character(nodes):
    return len(nodes) == 1 and nodes[0][0] in CHARACTERS


def is_unbounded(node):
    kind, value = node
    return kind in REPEATS and value[1] > (_MOST_CHARACTERS if is_one_character(value[2]) else _MOST_ROUNDS)


def compile_nodes(nodes, flags, groups=1):
    state = _parser.State()
    state.flags, state.groupwidths = flags, [None] * groups
    return _compiler.compile(_parser.SubPattern(state, list(nodes)))


class StepCounter:
    """Each part of the pattern becomes a function of a position and of `then`, which matches all that follows."""

    def __init__(self, pattern):
        tree, flags = parse(pattern)
        self._group_count = tree.state.groups
        self._referred = {v if k is op.GROUPREF else v[0] for k, v in walk(tree) if k in _REFERENCES}
        self._match = self._sequence(list(tree), flags)

    def run(self, method, text, most_steps):
        """The spans that `match`, `fullmatch` or `finditer` finds, and the number of steps that it takes."""
        self._text, self._left, self._groups = text, most_steps, defaultdict(lambda: None)
        if method == "finditer":
            spans = list(self._scan())
        else:
            end = self._match(0, lambda end: end if method == "match" or end == len(text) else None)
            spans = [] if end is None else [(0, end)]
        return spans, most_steps - self._left

    def _scan(self):
        start, after_empty = 0, None
        while start <= len(self._text):
            self._groups.clear()
            end = self._match(start, lambda end, refused=after_empty: None if end == refused else end)
            if end is not None:
                yield start, end
            start, after_empty = (start + 1, None) if end is None else (end, end if end == start else None)

    def _count(self, steps):
        self._left -= steps
        if self._left < 0:
            raise TooManySteps

    def _is_bounded(self, nodes):
        return not any(
            is_unbounded(node) or node[0] in _REFERENCES or (node[0] is op.SUBPATTERN and node[1][0] in self._referred)
            for node in walk(nodes)
        )

    def _native(self, nodes, flags):
        return compile_nodes(nodes, flags, self._group_count).match

    def _sequence(self, nodes, flags):
        def is_plain(node):
            return node[0] in (*CHARACTERS, op.AT, op.FAILURE) or (node[0] in LOOKS and self._is_bounded([node]))

        if not nodes:
            return lambda at, then: then(at)
        plain = next((index for index, node in enumerate(nodes) if not is_plain(node)), len(nodes))
        first = self._plain(nodes[:plain], flags) if plain else self._node(nodes[0], flags)
        if len(nodes) <= max(plain, 1):
            return first
        rest = self._sequence(nodes[max(plain, 1) :], flags)
        return lambda at, then: first(at, lambda end: rest(end, then))

    def _plain(self, nodes, flags):
        native = self._native(nodes, flags)
        return lambda at, then: then(found.end()) if (found := native(self._text, at)) else None

    def _node(self, node, flags):
        kind, value = node
        if kind is op.BRANCH:
            return self._branch(value[1], flags)
        if kind in REPEATS and is_one_character(value[2]):
            return self._run_of_characters(node, flags)
        if kind is op.GROUPREF:
            return self._reference(value)
        inner, *others = (self._sequence(list(child), flags_inside(node, flags)) for child in children(node))
        if kind in REPEATS:
            return self._repeat(node, inner)
        if kind is op.SUBPATTERN:
            return self._group(value[0], inner) if value[0] in self._referred else inner
        if kind is op.ATOMIC_GROUP:
            return _atomic(inner)
        if kind is op.GROUPREF_EXISTS:
            return lambda at, then: (others[0] if self._groups[value[0]] is None else inner)(at, then)
        back = value[1].getwidth()[0] if value[0] < 0 else 0
        return lambda at, then: (
            then(at) if (at >= back and inner(at - back, _stop) is not None) == (kind is op.ASSERT) else None
        )

    def _branch(self, choices, flags):
        """A long list of words is built, and gone through, only where `re` finds one of them."""
        branch = [(op.BRANCH, (None, choices))]
        has_one = self._native(branch, flags) if self._is_bounded(branch) else None
        built = []

        def match(at, then):
            if has_one and not has_one(self._text, at):
                return None
            if not built:
                built.extend(self._sequence(list(choice), flags) for choice in choices)
            for choice in built:
                if (end := choice(at, then)) is not None:
                    return end
            return None

        return match

    def _run_of_characters(self, node, flags):
        kind, (least, most, body) = node
        native, cost = self._native([(op.MAX_REPEAT, (0, most, body))], flags), is_unbounded(node)

        def match(at, then):
            last = native(self._text, at).end()
            ends = range(at + least, last + 1)
            if kind is op.MIN_REPEAT:
                self._count(cost * min(least, last - at))
            else:
                self._count(cost * (last - at))
                ends = ends[-1:] if kind is op.POSSESSIVE_REPEAT else ends[::-1]
            for end in ends:
                if (found := then(end)) is not None:
                    return found
                if kind is op.MIN_REPEAT:
                    self._count(cost)
            return None

        return match

    def _repeat(self, node, body):
        kind, (least, most, nodes) = node
        # A round counts for the characters that it must take. Any more are those of a repeat inside it.
        cost = is_unbounded(node) * max(nodes.getwidth()[0], 1)
        body = _atomic(body) if kind is op.POSSESSIVE_REPEAT else body

        def match(at, then, rounds=0, previous=None):
            def again(end):
                self._count(cost)
                return match(end, then, rounds + 1, at if rounds >= least else None)

            if rounds < least:
                return body(at, again)
            if kind is op.MIN_REPEAT and (found := then(at)) is not None:
                return found
            if rounds < most and at != previous and (found := body(at, again)) is not None:
                return found
            return None if kind is op.MIN_REPEAT else then(at)

        return _atomic(match) if kind is op.POSSESSIVE_REPEAT else match

    def _group(self, number, inner):
        def match(at, then):
            def close(end):
                before, self._groups[number] = self._groups[number], self._text[at:end]
                if (found := then(end)) is None:
                    self._groups[number] = before
                return found

            return inner(at, close)

        return match

    def _reference(self, number):
        def match(at, then):
            held = self._groups[number]
            return then(at + len(held)) if held is not None and self._text.startswith(held, at) else None

        return match


def _stop(end):
    return end


def _atomic(inner):
    return lambda at, then: None if (end := inner(at, _stop)) is None else then(end)
