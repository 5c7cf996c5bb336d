"""Plain text from a line of Markdown with LaTeX in it."""

import re
from html import unescape

_MATHS = re.compile(r"\\\(((?:(?!\\\().)+?)\\\)|(?<![\\$])\$(?!\$)([^$\n]+?)(?<!\\)\$(?![$\d])")
_WRAPPER = re.compile(r"\\(?:text|textbf|textit|mathrm|mathbf|mathit|operatorname|underline)\s*\{([^{}]*)\}")
_DEGREE = re.compile(r"\^\s*(?:\{\s*\\circ\s*\}|\\circ)")
_SCRIPT = re.compile(r"(?:\^\{([^{}]*)\})|(?:(?<=[A-Za-z])_(?:\{([^{}]*)\}|(\w)))")
_COMMAND = re.compile(r"\\([A-Za-z]+) ?|\\([%#&,;! ])")
_SYMBOLS = {
    "uparrow": "↑",
    "downarrow": "↓",
    "rightarrow": "→",
    "to": "→",
    "times": "×",
    "pm": "±",
    "cdot": "·",
    "mu": "μ",
    "alpha": "α",
    "beta": "β",
    "gamma": "γ",
    "delta": "δ",
    "kappa": "κ",
    "lambda": "λ",
    "le": "≤",
    "leq": "≤",
    "leqslant": "≤",
    "ge": "≥",
    "geq": "≥",
    "geqslant": "≥",
    "lt": "<",
    "gt": ">",
    "sim": "~",
    "approx": "≈",
    "dagger": "†",
    "square": "☐",
    "checkmark": "✓",
    "quad": " ",
    "%": "%",
    "#": "#",
    "&": "&",
    ",": " ",
    ";": " ",
    " ": " ",
    "!": "",
}
# A single star is left alone: it is part of `10*9/L` and of `N08.3*`.
_BOLD = re.compile(r"(?<![\d*])\*\*(?=[^\s*])((?:(?!\s\*\*[^\s*]).)+?)(?<=[^\s*])\*\*")
_ESCAPE = re.compile(r"\\([$*_#|<>~.+-])")
_STYLE_TAG = re.compile(r"</?(?:b|i|u|em|strong|sub|span|center)(?:\s+[\w-]+=[^<>]*)?>|</sup>", re.I)
_LINE_BREAK = re.compile(r"<br\s*/?>", re.I)


def plain_text(text: str) -> str:
    text = _LINE_BREAK.sub("\n", _STYLE_TAG.sub("", without_maths(text))).replace("<sup>", "^")
    return re.sub(r"&#?\w+;", lambda entity: unescape(entity[0]), _ESCAPE.sub(r"\1", _BOLD.sub(r"\1", text))).strip()


def without_maths(text: str) -> str:
    r"""`$10^{9}/L$` becomes `10^9/L`, and `\(\mu g\)` becomes `μg`. A real formula stays as it is."""
    return _MATHS.sub(_spelled_out, text)


def _spelled_out(maths: re.Match[str]) -> str:
    source = maths[1] or maths[2]
    is_between_prices = maths[2] and not re.search(r"[\\^_<>=]", source) and " " in source.lstrip()
    text = _WRAPPER.sub(r"\1", _DEGREE.sub("°", source))
    text = _SCRIPT.sub(lambda script: f"^{script[1]}" if script[1] else script[2] or script[3] or "", text)
    text = _COMMAND.sub(lambda command: _SYMBOLS.get(command[1] or command[2], command[0]), text)
    return maths[0] if is_between_prices or re.search(r"[\\{}]", text) else text.strip()
