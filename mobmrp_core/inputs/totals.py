"""Rows that only sum other rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

import numpy as np
from pandas.api.types import is_numeric_dtype

from mobmrp_core.inputs.grouping import Grouping
from mobmrp_core.inputs.keys import Keyed
from mobmrp_core.inputs.labels import BLANK, fold, is_total, listing
from mobmrp_core.inputs.tables import Table


def _total_rows(table: Table, columns: Iterable[str]) -> np.ndarray:
    """Rows that say "Total" or the like in one of these columns."""
    totals = np.zeros(len(table.data), bool)
    for column in columns:
        if not is_numeric_dtype(table.data[column]):
            codes, written = table.distinct(column)
            totals |= np.array([not label[:1].isdigit() and is_total(fold(label)) for label in written])[codes]
    return totals


def _could_be_total(table: Table, keyed: Keyed, column: str, marked: np.ndarray) -> np.ndarray:
    """For "Total" in a column with no role: it is a place's name, or has the keys of the rows it sums."""
    groups, places = Grouping(keyed.rows, keyed.keys), Grouping(keyed.rows, keyed.keys[:1])
    codes, written = table.distinct(column)
    names = places.constant(codes) and len(written) > max(2, places.size / 2)
    return names | (groups.sum(~marked) > 0)[groups.index] | (keyed.rows == BLANK).any(axis=1).to_numpy()


def drop_totals(table: Table, keyed: Keyed, columns: Mapping[str, str], measures: Collection[str]) -> Table:
    """Leave total rows out of both the table and its keys, so that nobody is counted twice."""
    rows, totals = keyed.rows, np.zeros(len(table.data), bool)
    whole: dict[str, np.ndarray] = {}
    for key in keyed.keys:
        flags = np.array([is_total(level) for level in keyed.levels(key)])
        if key != "area" and (flags.all() or list(keyed.levels(key)) == [BLANK]):
            keyed.notes.append(f"{table.name}: the column '{columns[key]}' divides nothing and is not used.")
            del keyed.labels[key], rows[key]
        elif flags.any() and not flags.all():
            whole[key] = flags[rows[key].array.codes]
            totals |= whole[key]
    if whole and "area" in rows:
        area = rows["area"].array
        covered = np.bincount(area.codes, ~totals, len(area.categories)) > 0
        alone = ~covered[area.codes] & ~whole.get("area", np.False_) & np.asarray(area != BLANK)
        remedy = "Add the area's detailed rows, or keep only the total rows of every area."
        table.refuse(columns["area"], alone, "has a total row but no other rows", remedy)

    for column in table.data.columns:
        if column not in {*columns.values(), *measures} and (marked := _total_rows(table, [column])).any():
            totals |= marked & _could_be_total(table, keyed, column, marked)
    if (nowhere := (rows == BLANK).all(axis=1).to_numpy()).any():
        totals[nowhere] |= _total_rows(table.take(nowhere), table.data.columns)
    if totals.any():
        keyed.notes.append(f"{table.name}: left out as totals: row {listing(rows.index[totals])}.")
        keyed.rows = rows[~totals]
    table.refuse(table.data.columns[0], totals & totals.all(), "is a total, like every row", "Add the detail.")
    return table.take(~totals)
