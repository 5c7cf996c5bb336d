"""A site's own table as an edition."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from chartlake.errors import SettingsError
from chartlake.tasks.coding.data_files import common_diagnoses
from chartlake.tasks.coding.edition import CodeEntry, Edition, Name, NameSource, dotted, pair_key
from chartlake.tasks.coding.sheets import Row, read_sheets
from chartlake.tasks.coding.syntax import Code, parse_code, plain_spelling
from chartlake.tasks.coding.wording import has_chinese, wording

_NOT_CURRENT = re.compile(r"删除|停用|作废|废止|变更|对照|对比|旧|delet|retire|obsolete|change|\bold\b", re.I)
_TITLE_HEADING = re.compile(r"名称|诊断名|title|desc|name|term", re.I)
_SAMPLED_ROWS = 2000
_SYNONYM = re.compile(r"[\[［]([^\]］]{3,200})[\]］]$")


def load_site_table(path: Path, encoding: str | None = None) -> tuple[Edition, str]:
    """The edition and the language of its titles."""
    sheets = {name: _read_entries(rows) for name, rows in read_sheets(path, encoding=encoding).items()}
    entries: dict[str, CodeEntry] = {}
    for name in sorted(sheets, key=lambda name: (bool(_NOT_CURRENT.search(name)), -len(sheets[name]))):
        # A sheet that mostly repeats a larger one is another release of the table, or a list of changes.
        is_repeat = 2 * len(sheets[name].keys() & entries.keys()) > len(sheets[name])
        if not entries or not (is_repeat or _NOT_CURRENT.search(name)):
            entries = sheets[name] | entries
    if not entries:
        raise SettingsError(
            f"No ICD-10 codes with titles were found in {path}. "
            "It needs a column of codes, such as J18.900, and a column of their titles."
        )
    subdivided = {key[:3] for key in entries if key[3:4].isdigit() and "/" not in key}
    entries |= {key: entries[key]._replace(is_complete=False) for key in subdivided & entries.keys()}
    is_chinese = 2 * sum(has_chinese(entry.title) for entry in entries.values()) >= len(entries)
    edition = Edition(f"site:{path.stem}", f"the site's table {path.name}", entries, partial(_names, entries))
    return edition, "zh" if is_chinese else "en"


def _read_entries(rows: list[Row]) -> dict[str, CodeEntry]:
    columns = _find_columns(rows)
    if columns is None:
        return {}
    main, additional, title_column = columns
    entries: dict[str, CodeEntry] = {}
    for row in rows:
        written = _join(_cell(row, main), _cell(row, additional))
        code, title = parse_code(written), _cell(row, title_column)
        if code and title:
            entry = CodeEntry(_spelling(written, code), title, code.key)
            entries.setdefault(code.key, entry)
            if code.asterisk:
                entries.setdefault(pair_key(code), entry)
    return entries


def _cell(row: Row, column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _join(main: str, additional: str) -> str:
    second = parse_code(additional)
    if not second:
        return main
    first = parse_code(main)
    if not first:
        return additional
    if first.asterisk or not second.category or (first.mark, second.mark) == ("", ""):
        return main
    return f"{main.rstrip('+†＋')}+{additional.rstrip('*＊')}*"


def _spelling(written: str, code: Code) -> str:
    """The table's own spelling, in plain characters and with its dot."""
    plain = plain_spelling(written)
    return dotted(plain) if code.category and plain.isalnum() and "xx" not in plain else plain


def _find_columns(rows: list[Row]) -> tuple[int, int | None, int] | None:
    """The columns of the main code, the additional code and the title, judged by what they hold."""
    codes: dict[int, list[Code]] = {}
    texts: dict[int, set[str]] = {}
    stands_in: Counter[int] = Counter()
    for row in rows[:: len(rows) // _SAMPLED_ROWS + 1]:
        parsed = {column: code for column, cell in enumerate(row) if (code := parse_code(cell))}
        for column, cell in enumerate(row) if parsed else ():
            if column in parsed:
                codes.setdefault(column, []).append(parsed[column])
                stands_in[column] += len(parsed) == 1 or parsed[column].mark == "*" or not parsed[column].category
            elif has_chinese(cell) or re.search(r"[a-z]{2}|[A-Z]{2} [A-Z]|^[A-Z]{4,}$", cell):
                texts.setdefault(column, set()).add(cell)
    if not codes or not texts:
        return None

    def detail(column: int) -> tuple[int, int, int]:
        keys = {code.key for code in codes[column] if code.mark != "*"}
        return len(keys), min(6, max(map(len, keys), default=0)), -column

    main = max(codes, key=detail)
    beside = [column for column in (main + 1, main - 1, main + 2) if 2 * stands_in[column] > len(codes.get(column, ()))]
    headings = _headings(rows, main)
    most = max(map(len, texts.values()))

    def likeness_to_title(column: int) -> tuple[bool, bool, bool, bool, int]:
        is_prose = any(has_chinese(text) or not text.isupper() or " " in text for text in texts[column])
        is_headed = bool(_TITLE_HEADING.search(_cell(headings, column)))
        return 2 * len(texts[column]) > most, is_prose, is_headed, column > main, -abs(column - main)

    return main, next(iter(beside), None), max(texts, key=likeness_to_title)


def _headings(rows: list[Row], main: int) -> Row:
    above: Row = []
    for row in rows:
        if parse_code(_cell(row, main)):
            break
        above = row if _cell(row, main) else above
    return above


def _names(entries: dict[str, CodeEntry], language: str) -> Iterator[Name]:
    # Where codes share a title, the longest is the one in use and the others are its headings.
    rows = sorted((entry for entry in dict.fromkeys(entries.values()) if entry.is_complete), key=_preference)
    words = wording(language)

    def meaning(name: str) -> tuple[frozenset[str], str | None]:
        read = words.read(name)
        return words.essence(read.tokens), words.head(read) if language == "zh" else None

    titled: dict[object, list[CodeEntry]] = {}
    general: dict[str, CodeEntry] = {}
    for entry in rows:
        yield Name(entry.title, entry, NameSource.TITLE)
        titled.setdefault(meaning(entry.title), []).append(entry)
        if is_general(entry):
            general.setdefault(entry.stem, entry)
        if synonyms := _SYNONYM.search(entry.title):
            yield from (Name(synonym, entry, NameSource.BORROWED) for synonym in synonyms[1].split("/"))
    for diagnosis in common_diagnoses(language):
        stem = diagnosis.who_code.replace(".", "")
        own = {name: titled.get(meaning(name), []) for name in diagnosis.names}
        listed = sorted(
            (entry for found in own.values() for entry in found if entry.key[0] == stem[0]), key=_preference
        )
        for name, found in own.items():
            # A name that the table has keeps its own row, and the others follow the first synonym that it has.
            if rows := [entry for entry in listed if entry in found or not found]:
                yield Name(name, next((entry for entry in rows if entry.title == name), rows[0]), NameSource.COMMON)
            elif not found and (entry_for_stem := general.get(stem) or general.get(stem[:3])):
                yield Name(name, entry_for_stem, NameSource.STAND_IN)


def _preference(entry: CodeEntry) -> tuple[bool, bool]:
    return "/" in entry.key, len(entry.key) <= 4


def is_general(entry: CodeEntry) -> bool:
    """Whether it is a WHO code itself (`J18.9`, `J18.900`, `I10.x00`) and no narrower."""
    return entry.key[4:] in ("", "00")
