"""Looks for text on which a pattern takes more than linear time.

That happens only where one stretch of text can be shared out in many ways: between the rounds of an unbounded repeat,
between two such repeats, or between one and the starting positions of a search. So for each unbounded repeat this
writes seeded texts that lead into it, and repeats their endings.
"""

import sys
from contextlib import contextmanager
from functools import cache, reduce
from random import Random
from re import _constants as op
from typing import NamedTuple

from tests.properties.patterns.steps import (
    CHARACTERS,
    LOOKS,
    REPEATS,
    StepCounter,
    TooManySteps,
    children,
    compile_nodes,
    flags_inside,
    is_unbounded,
    parse,
    walk,
)

_MOST_STEPS_A_CHARACTER = 200
_HARMLESS_COST = 2
"""Steps a character on the first text. A quadratic pattern takes at least half as many as there are rounds."""
_TEXTS_A_REPEAT = 24
_FIRST_ROUNDS, _ROUNDS_PAST_ANY_BOUND = 8, 256
_USUAL_CHARACTERS = " 10aA_.-\t\n中~"
_JUNK = "\0\nq7\0"


class Pumped(NamedTuple):
    start: str
    repeated: str
    ending: str

    def text(self, rounds):
        return self.start + self.repeated * rounds + self.ending


def slow_text(pattern, method):
    """A text on which the pattern's steps for each character grow without bound, if one is found."""
    texts = pumped_texts(pattern)
    counter = StepCounter(pattern) if texts else None
    with _deep_recursion():
        return next((pumped for pumped in texts if _is_superlinear(counter, method, pumped)), None)


def _is_superlinear(counter, method, pumped):
    """Doubles the text for as long as each added character costs more than those before it."""
    rounds, earlier_rounds, earlier_steps, earlier_cost = _FIRST_ROUNDS, 0, 0, _HARMLESS_COST
    while True:
        text = pumped.text(rounds)
        try:
            _, steps = counter.run(method, text, _MOST_STEPS_A_CHARACTER * len(text))
        except TooManySteps:
            return True
        cost = (steps - earlier_steps) / ((rounds - earlier_rounds) * len(pumped.repeated))
        if cost <= 1.1 * earlier_cost:
            return False
        if rounds >= _ROUNDS_PAST_ANY_BOUND:
            return True
        rounds, earlier_rounds, earlier_steps, earlier_cost = 2 * rounds, rounds, steps, cost


@contextmanager
def _deep_recursion():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(200_000)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


@cache
def pumped_texts(pattern, seed=0):
    paths = list(_paths_to_repeats(parse(pattern)[0]))
    writer = Writer(pattern, Random(f"{seed} {pattern.pattern}")) if paths else None
    return list(dict.fromkeys(pumped for path in paths for pumped in writer.pump(path)))


def _paths_to_repeats(nodes, path=()):
    """Each path lists the sequences that lead down to an unbounded repeat, with the place to take in each."""
    for place, node in enumerate(nodes):
        if is_unbounded(node):
            yield (*path, (nodes, place))
        for child in children(node):
            yield from _paths_to_repeats(child, (*path, (nodes, place)))


class Writer:
    """Writes text that a pattern is likely to match. It reuses characters, as that is what makes text ambiguous."""

    def __init__(self, pattern, chance):
        (self._tree, self._flags), self._chance = parse(pattern), chance
        named = {chr(code) for node in walk(self._tree) for code in _codes_in(node)}
        self._alphabet = "".join(sorted(named | set(_USUAL_CHARACTERS)))
        self._classes, self._choices = {}, {}
        self._refusals = [value[1] for kind, value in walk(self._tree) if kind is op.ASSERT_NOT and value[0] > 0]
        # Characters that the same repeats take are alike, so one of each kind will do.
        repeated = {self._taken_by(node[1][2]) for node in walk(self._tree) if is_unbounded(node)}
        kinds = {tuple(character in taken for taken in repeated): character for character in self._alphabet}
        self._telling = {*kinds.values(), *_USUAL_CHARACTERS}

    def write(self):
        self._start(self._alphabet)
        self._write(self._tree, self._flags)
        return self._text

    def pump(self, path):
        """Texts whose repeated part the repeat at the end of the path takes, round after round."""
        nodes, place = path[-1]
        body = nodes[place][1][2]
        flags = reduce(lambda flags, step: flags_inside(step[0][step[1]], flags), path, self._flags)
        rounds = compile_nodes([(op.MAX_REPEAT, (0, op.MAXREPEAT, body))], flags, self._tree.state.groups)
        taken = self._taken_by(body)
        stoppers = sorted(self._telling - set(taken)) or [""]
        for _ in range(_TEXTS_A_REPEAT):
            refused = self._refused_text()
            text, cuts = self._write_into(path, taken)
            for cut in cuts:
                start, repeated = text[:cut], text[cut:] + refused
                if repeated and rounds.match(repeated * 3, len(repeated)).end() > 2 * len(repeated):
                    ending = self._chance.choice(["", _JUNK, self._chance.choice(stoppers) + _JUNK])
                    yield Pumped(start, repeated, ending)

    def _refused_text(self):
        """Now and then, what a negative lookahead forbids: it sends the matcher back from every place to stop."""
        self._start(self._alphabet)
        if self._refusals and self._chance.random() < 0.25:
            self._write(self._chance.choice(self._refusals), self._flags)
        return self._text

    def _start(self, wanted):
        self._text, self._cuts, self._wanted = "", [0], wanted
        self._used = [self._chance.choice(sorted(self._telling.intersection(wanted)) or "?")]
        self._optional_share = self._chance.choice((0, 0.2, 0.5))

    def _write_into(self, path, wanted):
        """Text up to the end of a round of the repeat, and the places from which it may be repeated."""
        self._start(wanted)
        flags = self._flags
        for nodes, place in path:
            self._write(nodes[:place], flags)
            flags = flags_inside(nodes[place], flags)
            if nodes[place][0] in REPEATS:
                self._cuts.append(len(self._text))
        for _ in range(self._chance.choice((1, 1, 2))):
            self._write(nodes[place][1][2], flags)
            self._used = []
        return self._text, sorted({*self._cuts, self._chance.randint(self._cuts[-1], len(self._text))})

    def _write(self, nodes, flags):
        for node in nodes:
            kind, value = node
            if kind in CHARACTERS:
                self._text += self._pick(node, flags)
            elif kind in REPEATS:
                if is_unbounded(node):
                    self._cuts.append(len(self._text))
                extra = value[0] < value[1] and self._chance.random() < self._optional_share
                for _ in range(value[0] + extra):
                    self._write(value[2], flags)
            elif kind in LOOKS:
                if kind is op.ASSERT and self._chance.random() < (0.7 if value[0] < 0 else 0.2):
                    self._write(value[1], flags)
            elif choices := children(node):
                fitting = self._fitting(node) if len(choices) > 1 and self._chance.random() < 0.7 else ()
                self._write(self._chance.choice(fitting or choices), flags_inside(node, flags))

    def _fitting(self, node):
        """The choices that can be written in the wanted characters alone."""

        def fits(node):
            kind, value = node
            if kind in CHARACTERS:
                return any(character in self._wanted for character in self._class(node, self._flags))
            is_optional = kind in LOOKS or (kind in REPEATS and not value[0])
            return is_optional or not children(node) or bool(self._fitting(node))

        key = id(node), self._wanted
        if key not in self._choices:
            self._choices[key] = [choice for choice in children(node) if all(map(fits, choice))]
        return self._choices[key]

    def _pick(self, node, flags):
        members = self._class(node, flags)
        if len(members) > 1:
            members = [character for character in members if character in self._wanted] or members
            known = [character for character in self._used if character in members]
            members = known or sorted(self._telling.intersection(members)) or members
        self._used.append(self._chance.choice(members or "?"))
        return self._used[-1]

    def _taken_by(self, nodes):
        classes = (self._class(node, self._flags) for node in walk(nodes) if node[0] in CHARACTERS)
        return "".join(sorted(set().union(*classes)))

    def _class(self, node, flags):
        if node[0] is op.LITERAL:
            return chr(node[1])
        key = node[0], tuple(node[1]) if node[0] is op.IN else node[1], flags
        if key not in self._classes:
            self._classes[key] = "".join(compile_nodes([node], flags).findall(self._alphabet))
        return self._classes[key]


def _codes_in(node):
    kind, value = node
    if kind in (op.LITERAL, op.NOT_LITERAL):
        return [value]
    if kind is op.IN:
        return [code for item in value for code in _codes_in(item)]
    return value[:1] if kind is op.RANGE else []
