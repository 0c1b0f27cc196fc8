"""Finding the table in the first rows of a sheet: its separator, its header and what lies above that."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from catalyst.expressions.semistructured.csv_records import Dialect
from catalyst.sources.lines import as_array
from catalyst.sources.served.notations import MISSING
from columnar.kernels.delimited import MISQUOTED

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_PREAMBLE_ROWS = 30
_VALUE = re.compile(
    r"[($€£¥+−-]{0,2} ?[.,]?\d[\d.,'’ ]*(e[+-]?\d+)?[)%$€£¥-]{0,2}|nan|[+-]?inf(inity)?|true|false"
    r"|(\d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]|[a-z]{3,9} \d\d?,? )\d{1,4}([ t]\d\d?:\d.*)?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"\[.*\]|\(.*\)")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header: tuple[str, ...]
    """A name, which may be empty, for each column."""
    skipped: int
    """The records before the data, the header among them."""
    notes: tuple[str, ...]


def find_layout(head: bytes, is_whole: bool, likely_separator: str) -> Layout:
    dialect = _find_dialect(head, is_whole, likely_separator)
    rows = _sample(head, is_whole, dialect)[0]
    numbered = [(number, row) for number, row in enumerate(rows) if any(row) and not _is_markup(row)]
    if not numbered:
        raise ValueError("it has no rows")
    numbers, rows = [number for number, _ in numbered], [row for _, row in numbered]
    comments = _leading_comments(rows)
    top, data = (comments + place for place in _find_header(rows[comments:]))
    notes = []
    if top:
        notes.append(
            f"the {top} row(s) above the header are left out, from '{next(filter(None, rows[0]))}' on"
        )
    if data > top + 1:
        notes.append("the row of units below the header is left out")
    if data == top:
        notes.append("it has no header, so its columns are _c0, _c1 and so on")
        return Layout(dialect, ("",) * max(map(len, rows)), numbers[top], tuple(notes))
    return Layout(dialect, tuple(rows[top]), numbers[data - 1] + 1, tuple(notes))


def _leading_comments(rows: list[Row]) -> int:
    """A header may start with `#` too, so they are comments only if labels and then values follow them."""
    count = next((i for i, row in enumerate(rows) if not row[0].startswith("#")), 0)
    labels, *below = rows[count : count + 2]
    return count if below and any(map(_is_value, below[0])) and all(map(_is_word, labels)) else 0


def _is_markup(row: Row) -> bool:
    return not any(row[1:]) and re.fullmatch(r"```\w*|(?i:sep=).?", row[0]) is not None


def _sample(head: bytes, is_whole: bool, dialect: Dialect) -> tuple[list[Row], int]:
    """The first rows, and how many fields among all of `head` are misquoted."""
    records = dialect.find(as_array(head))
    count = len(records) if is_whole else max(len(records) - 1, 1)
    rows = [[cell.strip() for cell in records.texts(row)] for row in range(min(count, _SAMPLE_ROWS))]
    fields = int(records.counts[:count].sum())
    return rows, int(np.count_nonzero(records.quoting[:fields] == MISQUOTED))


def _find_dialect(head: bytes, is_whole: bool, likely_separator: str) -> Dialect:
    """The one that gives the most rows the same number of fields, above one."""
    declared = re.match(rb'"?(?i:sep=)([!-~\t])"?\s', head)
    separators = declared[1].decode() if declared else likely_separator + _SEPARATORS
    standard = Dialect(escape="", escaped_escape="", trims_left=True, trims_right=True)
    dialects = [replace(standard, separator=separator) for separator in dict.fromkeys(separators)]
    if b'\\"' in head:
        dialects += [replace(dialect, escape="\\", escaped_escape="\\") for dialect in dialects]

    def merit(dialect: Dialect) -> tuple[float, int, int]:
        rows, misquoted = _sample(head, is_whole, dialect)
        widths = [len(row) for row in rows if any(row) and not _is_markup(row)] or [1]
        width = _usual(widths)
        regular = widths[widths.index(width) :]
        has_header = width == widths[0] or not all(map(_is_value, next(r for r in rows if len(r) == width)))
        share = regular.count(width) / (len(regular) + (width != widths[0]) / 2)
        return share * (width > 1 and has_header) - misquoted / len(widths), -misquoted, width

    best = max(dialects, key=merit)
    # A single column has no separator, whatever its cells hold.
    return best if declared or merit(best)[0] > 0.3 else replace(best, separator="\x1f")


def _usual(numbers: list[int]) -> int:
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))


def _is_value(cell: str) -> bool:
    return _VALUE.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _find_header(rows: list[Row]) -> tuple[int, int]:
    """Where the header and the data start. They start together if there is no header."""
    body = rows[len(rows) // 2 :]
    width = _usual([len(row) for row in body])
    cells = [[row[i] for row in body if i < len(row) and row[i] not in MISSING] for i in range(width)]
    typed = [i for i in range(width) if 2 * sum(map(_is_value, cells[i])) > len(cells[i])]
    used = sum(map(bool, cells))

    def is_wide(row: Row) -> bool:
        return 2 * _filled(row) > used and len(row) >= width - 1

    def is_labels(row: Row) -> bool:
        labels = [row[i] if i < len(row) else "" for i in typed]
        years = [label for label in labels if re.fullmatch(r"(19|20)\d\d", label)]
        is_years = len(years) > 1 and years in (sorted(set(years)), sorted(set(years), reverse=True))
        words = [label for label in labels if label not in MISSING and not _is_value(label)]
        return (
            is_wide(row)
            and bool(words or is_years)
            and not any(map(_is_value, set(labels).difference(years)))
        )

    leading = rows[:_PREAMBLE_ROWS]
    first_wide = next((i for i, row in enumerate(leading) if is_wide(row)), 0)
    if not typed:  # only its width tells a header from a title, and nothing tells it from data
        top = next((i for i, row in enumerate(leading) if _filled(row) >= used - (not row[0])), first_wide)
        return top, top + 1
    run = [i for i, row in enumerate(leading) if is_labels(row)]
    if (
        not run
        or sum(map(is_wide, leading[: run[0]])) > len(rows) - run[0]
        or _holds_data(leading[: run[0]], typed)
    ):
        has_names = any(i < len(rows[first_wide]) and _is_word(rows[first_wide][i]) for i in typed)
        return first_wide, first_wide + has_names
    top = run[0]
    while top + 1 in run and _is_grouping(rows[top], rows[top + 1]):
        top += 1
    below = rows[top + 1] if top + 1 < len(rows) else []
    if any(map(_is_value, below)) or not any(_is_word(below[i]) for i in typed if i < len(below)):
        return top, top + 1
    if all(_UNIT.fullmatch(cell) or (i in typed and len(cell) <= 5) for i, cell in enumerate(below) if cell):
        return top, top + 2
    raise ValueError(
        f"its header seems to have two rows, {rows[top]} and {below}. Keep one of them, or read the file "
        "with the option header"
    )


def _is_word(cell: str) -> bool:
    return cell not in MISSING and not _is_value(cell)


def _holds_data(rows: list[Row], typed: list[int]) -> bool:
    """Whether rows above a supposed header are really the table's own."""
    return bool(rows) and all(any(i < len(row) and _is_value(row[i]) for i in typed) for row in rows)


def _is_grouping(upper: Row, lower: Row) -> bool:
    """Whether the upper row names groups of the columns that the lower one names."""
    return len(set(filter(None, upper))) < len(set(filter(None, lower)))
