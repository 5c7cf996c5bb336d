"""Makes the data frames that expectations run on: stored columns, and those that rules derive."""

from collections import defaultdict, namedtuple
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chartlake.tables import Tables, columns_of
from chartlake.tasks.quality.facts import Facts
from chartlake.tasks.quality.rule import PRESENT, Rule


class Selection(NamedTuple):
    """Rules that apply to the same rows, with those rows."""

    rules: Sequence[Rule]
    frame: pd.DataFrame
    """Indexed by position in the table."""
    underived: Mapping[str, set[str]] = {}
    """By rule name, the documents for which deriving one of its columns raised an error."""


def selections(tables: Tables, rules: Iterable[Rule], facts: Mapping[str, Facts]) -> Iterator[Selection]:
    same_rows: defaultdict[Any, list[Rule]] = defaultdict(list)
    for rule in rules:
        same_rows[rule.table, tuple(rule.where.items())].append(rule)
    for (table, _), group in same_rows.items():
        yield _select(tables[table], group, facts)


def _select(table: pa.Table, rules: Sequence[Rule], facts: Mapping[str, Facts]) -> Selection:
    applies = pa.repeat(True, table.num_rows)
    for column, values in rules[0].where.items():
        is_known = table[column].is_valid()
        applies = pc.and_(applies, is_known if values is PRESENT else pc.is_in(table[column], pa.array(values)))
    positions = pc.indices_nonzero(applies)
    columns = list(dict.fromkeys(["document_id", *(column for rule in rules for column in rule.columns)]))
    chosen = table.select(columns).take(positions)
    derived, underived = _derive(chosen, [rule for rule in rules if rule.derived], facts)
    return Selection(rules, chosen.to_pandas().assign(**derived).set_axis(positions.to_pylist()), underived)


def _derive(
    table: pa.Table, rules: Sequence[Rule], facts: Mapping[str, Facts]
) -> tuple[dict[str, list[Any]], dict[str, set[str]]]:
    columns: dict[str, list[Any]] = {}
    underived: dict[str, set[str]] = {}
    row_type: Any = namedtuple("row_type", table.column_names)  # type: ignore[misc]
    rows: list[Any] = [row_type(*values) for values in columns_of(table, *table.column_names)] if rules else []
    for rule in rules:
        for name, derive in rule.derived.items():
            values = columns[name] = []
            for row in rows:
                try:
                    values.append(derive(row, facts[row.document_id]))
                # The exception may quote a cell, so it goes nowhere.
                except Exception:
                    values.append(None)
                    underived.setdefault(rule.name, set()).add(row.document_id)
    return columns, underived
