"""Find the table in a grid of cells that may also have titles, blank rows and footnotes."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np
import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.labels import listing, spell

HEAD_ROWS = 100
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_REMARK = re.compile(r"(?i)#|\*+ ?\w|(source|fuente|fonte|quelle|not[ae])s?\b.*:")


def distinct_names(names: list[object]) -> list[str]:
    """A second column named X becomes "X (2)", and one with no name "column 3"."""
    seen: Counter[str] = Counter()
    result: list[str] = []
    for position, written in enumerate(names, 1):
        name = base = " ".join(spell(written).split()) or f"column {position}"
        while name in seen:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] = 1
        result.append(name)
    return result


def _cells(row: np.ndarray) -> list[str]:
    return [text for cell in row if (text := spell(cell))]


def _find_header(rows: list[list[str]], positions: np.ndarray) -> int:
    """The first row as full as a typical one, or the row of words just above it if that one has numbers."""
    sizes = [0 if row and _REMARK.match(row[0]) else len(row) for row in rows]
    typical = np.median([size for size in sizes if size > 1] or [min(1, max(sizes))])
    first = next(i for i, size in enumerate(sizes) if size >= typical)

    def numeric(i: int) -> bool:
        return any(_NUMBER.fullmatch(cell) for cell in rows[i])

    # A title with commas can be as full as a narrow table, but a blank row parts it from the header.
    for i in range(first + 1, len(rows) - 1):
        if numeric(i):
            break
        if positions[i] > positions[i - 1] + 1 and sizes[i] >= typical and numeric(i + 1):
            return i
    above = next((i for i in reversed(range(first)) if rows[i]), None)
    if above is not None and numeric(first) and not numeric(above) and len(rows[above]) > typical / 2:
        return above
    return first


def cut_table(grid: pd.DataFrame, name: str, header_row: int | None) -> tuple[pd.DataFrame, list[str]]:
    """The rows under the header, indexed by their number in the file. Empty cells in `grid` are ""."""
    grid = grid.set_axis(pd.RangeIndex(1, len(grid) + 1))
    filled = (grid != "").to_numpy(bool)
    used = np.flatnonzero(filled.any(axis=1))
    if not len(used) or (header_row is not None and header_row - 1 not in used):
        raise InputError(f"{name} has no header row. It needs a row of column names, then the data.")
    head = [_cells(row) for row in grid.iloc[used[:HEAD_ROWS]].to_numpy()]
    header = header_row - 1 if header_row else used[_find_header(head, used)]
    body = used[used > header]

    width, end = filled[header].sum(), len(body)
    gaps = np.flatnonzero(np.diff(body) > 1)
    for position in range(len(body) - 1, max(0, len(body) - HEAD_ROWS), -1):
        cells = _cells(grid.iloc[body[position]].to_numpy())
        numbers = any(_NUMBER.fullmatch(cell) for cell in cells)
        apart = len(gaps) and position > gaps[-1] and len(cells) < width
        if cells and not _REMARK.match(cells[0]) and (numbers or not (apart or len(cells) == 1 < width)):
            break
        end = position
    footer, body = body[end:], body[:end]

    # Pasting one export under another repeats the header.
    first = filled[header].argmax()
    again = body[(grid[first] == grid.iat[header, first]).to_numpy(bool)[body]]
    again = again[(grid.iloc[again] == grid.iloc[header]).all(axis=1).to_numpy(bool)]
    body = body[~np.isin(body, again)]

    top = [" ".join(_cells(row)) for row in grid.iloc[body[:2]].to_numpy()]
    has_units = [bool(re.search(r"\d", row)) for row in top] == [False, True]
    has_units = has_units and not re.search(r"\w", spell(grid.iat[body[0], first]))  # a place's name is data
    units, body = body[: int(has_units)], body[int(has_units) :]

    skipped = {
        "titles": used[used < header],
        "units": units,
        "footnotes": footer,
        "repeats of the header": again,
    }
    notes = [f"{name}: skipped as {kind}: row {listing(rows + 1)}." for kind, rows in skipped.items() if len(rows)]
    columns = filled[header] | filled[body].any(axis=0)
    data = grid.set_axis(distinct_names(list(grid.iloc[header])), axis=1).iloc[body, columns]
    return data, notes
