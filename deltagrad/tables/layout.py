"""Where the table lies among a file's rows: its header, and its rows of data.

A row that holds an expected name is the header. Failing that, the data starts at the first row
whose cells are like those below them, and the header is a full row just above it. What stands
higher is a title. If a row is partly like names and partly like data, the user is asked.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from deltagrad.numerals import is_number, parse_number
from deltagrad.tables.rows import SAMPLE, Row, find_header, is_blank, normalise, usual_width

MAX_COLUMNS = 2_000
SKIP = "Keep one table in a file, or leave rows out with --skip-rows"


def find_table(
    rows: Iterator[Row], is_heading: Callable[[str], bool], header: bool | None, notes: list[str]
) -> tuple[list[str] | None, Iterator[Row]]:
    """The columns' names, or None if there is no header, and the rows of data."""
    sample = list(islice(rows, SAMPLE))
    divided = [row for row in sample if row.width > 1]
    width = usual_width(divided)[0]
    if not divided:
        raise ValueError("found no columns. Separate them with commas, semicolons or tabs")
    if width > MAX_COLUMNS:
        raise ValueError(f"the table has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    top = find_header(divided, is_heading)
    votes = _votes(top, sample) if top and header is not False else None
    # In a table of words, the name may be a value, in a row that is like all the others.
    if top and votes is not None and (votes["name"] or votes["data"] < len(top.cells)):
        header = True
    else:
        top, header = _first_row(sample, width, header, notes)
    start = sample.index(top)
    _refuse_data_above(sample[:start])
    _note_skipped(sample[:start], "row(s) above the table", notes)
    used = max(len(row.cells) for row in sample[start:] if row.width == top.width)
    if not header:
        notes.append(f"There is no header: row {top.line} is data, and columns go by position.")
        return None, _data_rows(chain(sample[start:], rows), [""] * used, notes)
    for name, count in Counter(map(normalise, filter(None, top.cells))).items():
        if count > 1:
            raise ValueError(f"{count} columns are called '{name}'. Give each its own name")
    titles = list(map(top.cell, range(used)))
    return titles, _data_rows(chain(sample[start + 1 :], rows), titles, notes)


def _refuse_data_above(above: list[Row]) -> None:
    """The rows above a table may be titles, but not numbers, or rows that are like each other."""
    alike = Counter((len(row.cells), row.cells[-1]) for row in above)
    for row in above:
        cells = list(filter(None, row.cells))
        is_numbers = sum(map(is_number, cells)) > len(cells) / 2
        if len(cells) > 1 and (is_numbers or alike[len(row.cells), cells[-1]] > 1):
            problem = f"row {row.line} looks like data, but does not fit the table further down"
            raise ValueError(f"{problem}. Is there a second table? {SKIP}")


def _votes(row: Row, sample: list[Row]) -> Counter[str]:
    """How many cells are a "name" above numbers, "data" like those below, or an "odd" number."""
    below = [other for other in sample if other.line > row.line and other.cells != row.cells]
    votes: Counter[str] = Counter()
    for place, cell in enumerate(row.cells[:100]):
        column = [other.cell(place) for other in below if not is_blank(other.cell(place))]
        numbers = [n for text in column if (n := _number(text)) is not None]
        if cell in column:
            votes["data"] += 1
        elif len(numbers) > len(column) / 2 and not is_blank(cell):
            number, reach = _number(cell), max(numbers) - min(numbers)
            if number is None:
                votes["name"] += 1
            else:
                is_near = len(numbers) < 5 or min(numbers) - reach <= number <= max(numbers) + reach
                votes["data" if is_near else "odd"] += 1
    return votes


def _number(cell: str) -> float | None:
    number = parse_number(cell, ".")
    return parse_number(cell, ",") if number is None else number


def _first_row(
    sample: list[Row], width: int, header: bool | None, notes: list[str]
) -> tuple[Row, bool]:
    """The table's first row, and whether it holds names."""
    full = [row for row in sample if len(row.cells) <= width <= row.width and len(row.cells) > 1]
    first, *_ = full or sample
    for above, row in zip([None, *full], full):
        votes = _votes(row, sample)
        if votes["data"] > votes["name"] + votes["odd"]:
            first = above if above and sum(map(bool, above.cells)) > len(row.cells) / 2 else row
            break
    if header is not None:
        return first, header
    votes = _votes(first, sample)
    if votes["name"] > votes["data"] or not (votes["data"] or votes["odd"]):
        if not votes["name"]:
            notes.append(f"Took row {first.line} for the columns' names. --no-header keeps it.")
        return first, True
    # A data frame's columns are called 0, 1, 2 by default.
    cells = list(filter(None, first.cells))
    is_numbered = len(cells) > 2 and cells == list(map(str, range(len(cells))))
    if votes["data"] > votes["odd"] and not votes["name"] and not is_numbered:
        return first, False
    raise ValueError(
        f"cannot tell whether row {first.line} holds names or data: {', '.join(first.cells):.200}. "
        "Say which with --header or --no-header"
    )


def _note_skipped(rows: list[Row], kind: str, notes: list[str]) -> None:
    if rows:
        text = " ".join(rows[0].cells).strip()
        notes.append(f"Skipped {len(rows)} {kind}, from row {rows[0].line}: {text!r:.60}.")


def _data_rows(rows: Iterable[Row], titles: list[str], notes: list[str]) -> Iterator[Row]:
    comments: list[Row] = []
    footnotes: list[Row] = []  # unless more data follows them
    width = len(titles)
    for row in rows:
        is_prose = (row.width < width or len(row.cells) == 1) and not any(map(is_number, row.cells))
        if re.match("#" if row.width < width else "#( |$)", row.cells[0]):  # but `#1,Ann,5` is data
            comments.append(row)
        elif len(row.cells) < width and (is_prose or re.search(r"\D:", row.cells[0])):
            footnotes.append(row)  # it does not fill the table, so it could be no example anyway
        else:
            yield from (_padded(one, titles) for one in (*footnotes, row))
            footnotes.clear()
    _note_skipped(comments, "comment(s)", notes)
    _note_skipped(footnotes, "footnote(s)", notes)


def _padded(row: Row, titles: list[str]) -> Row:
    width, is_long = len(titles), len(row.cells) > len(titles)
    if is_long or row.width < width:
        cause = "a separator inside a cell, a column with no name" if is_long else "a cell left out"
        raise ValueError(
            f"row {row.line} has {len(row.cells) if is_long else row.width} cells, but the table "
            f"has {width}. Is there {cause}, or a second table? {SKIP}"
        )
    cells = row.cells + [""] * (width - len(row.cells))
    if cells == titles:
        raise ValueError(f"row {row.line} repeats the header. {SKIP}")
    return Row(row.line, cells, width)
