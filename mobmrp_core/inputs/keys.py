"""Key columns as folded categoricals, total rows, and sums by key."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from mobmrp_core.inputs import limits
from mobmrp_core.inputs.labels import BLANK, fold, fold_day_types, fold_genders, is_total, listing, spell
from mobmrp_core.inputs.months import AmbiguousDatesError, fold_months
from mobmrp_core.inputs.tables import Table

Labels: TypeAlias = Mapping[str, Mapping[Any, Any]]


@dataclass
class Keyed:
    """Rows whose key columns are folded categoricals, and each key's spellings."""

    name: str
    rows: pd.DataFrame
    labels: dict[str, dict[str, str]]
    notes: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        return [column for column in self.rows.columns if column in self.labels]

    def levels(self, key: str) -> pd.Index:
        return self.rows[key].cat.categories

    def show(self, key: str, levels: Iterable[str]) -> str:
        return listing(self.labels[key][level] for level in levels)


def categorical(codes: np.ndarray, levels: Sequence[str] | pd.Index) -> pd.Categorical:
    """Rows that point into `levels`, which may repeat, with the ones in use as sorted categories."""
    used = np.bincount(codes, minlength=len(levels)) > 0
    recode, categories = pd.factorize(pd.Index(levels, dtype="str").where(used), sort=True)
    return pd.Categorical.from_codes(recode[codes], categories, validate=False)


def group_rows(rows: pd.DataFrame, keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group, numbered in key order, and one row of each group."""
    combined, size = np.zeros(len(rows), np.int64), 1
    for key in keys:
        values = rows[key].array
        if size > 2**40:
            combined, size = np.unique(combined, return_inverse=True)[1], len(rows)
        combined = combined * len(values.categories) + values.codes
        size *= len(values.categories)
    if size <= 4 * len(rows):  # counting beats sorting when most combinations occur
        group = (np.cumsum(np.bincount(combined) > 0) - 1)[combined]
    else:
        group = np.unique(combined, return_inverse=True)[1]
    member = np.empty(group.max(initial=-1) + 1, np.intp)
    member[group] = np.arange(len(group))
    return group, member


def sum_by(rows: pd.DataFrame, keys: Sequence[str], values: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """One row for each combination of keys, sorted, with no unused categories."""
    group, member = group_rows(rows, keys)
    columns: dict[str, Any] = {
        key: categorical(rows[key].array.codes[member], rows[key].array.categories) for key in keys
    }
    return pd.DataFrame(columns | {name: np.bincount(group, x, len(member)) for name, x in values.items()})


def relabel(written: Sequence[str], meant: Mapping[Any, Any]) -> list[str]:
    """Apply the user's mapping. An exact spelling wins, so that labels which fold together can be parted."""
    if not meant:
        return list(written)
    exact = {spell(old): spell(new) for old, new in meant.items()}
    spelled = {fold(old) for old in exact.keys() & written}
    loose = {fold(old): new for old, new in exact.items() if fold(old) not in spelled}
    return [exact.get(label, loose.get(fold(label), label)) for label in written]


def fold_key(role: str, written: Sequence[str], column: str = "") -> list[str]:
    folded = [fold(label) for label in written]
    if role == "gender":
        folded = fold_genders(folded)
    if role == "day_type":
        folded = fold_day_types(folded, column)
    return [key or BLANK for key in folded]


def _months(table: Table, column: str, codes: np.ndarray, written: list[str]) -> list[str]:
    try:
        months = fold_months(written, table.options.date_order)
    except AmbiguousDatesError:
        remedy = "Set the order to dmy or mdy (date_order, --date-order)."
        table.refuse(column, codes >= 0, "may have the day or the month first", remedy)
    keys = [month or fold(x) or BLANK for month, x in zip(months, written, strict=True)]
    bad = [not (month or key == BLANK or is_total(key)) for month, key in zip(months, keys, strict=True)]
    remedy = "Write it as 5, May, 2023-05 or a date, map it with labels, or switch the month role off."
    table.refuse(column, np.array(bad)[codes], "is not a month", remedy)
    lengths = np.array([len(month or "") for month in months])
    if 7 in lengths:
        table.refuse(column, (lengths == 2)[codes], "has no year, unlike other rows", "Add its year.")
    return keys


def read_keys(table: Table, columns: Mapping[str, str], labels: Labels) -> Keyed:
    """Fold the columns that `columns` gives for each key. Only distinct values are ever looked at."""
    keyed, folded = Keyed(table.name, pd.DataFrame(), {}), {}
    for role, column in columns.items():
        codes, written = table.distinct(column)
        where, remedy = f"{table.name}, column '{column}',", f"Check that it is the column for {role}."
        limits.check_limit(where, len(written), limits.SPELLINGS, "labels", remedy)
        written = relabel(written, labels.get(role, {}))
        keys = _months(table, column, codes, written) if role == "month" else fold_key(role, written, column)
        folded[role] = categorical(codes, keys)
        limits.check_limit(where, len(set(keys)), limits.LEVELS.get(role, limits.SPELLINGS), "labels", remedy)

        shown: dict[str, str] = {}
        merged = []
        for label, key in sorted(set(zip(written, keys, strict=True))):
            if shown.setdefault(key, label or BLANK) != (label or BLANK) and role != "month":
                merged.append(f"'{label}' as '{shown[key]}'")
            if key in ("weekday", "weekend") or (role == "month" and not label.isalpha()):
                shown[key] = key.lstrip("0")
        keyed.labels[role] = shown
        if merged:
            keyed.notes.append(f"{table.name}, column '{column}': read {listing(merged)}.")
    keyed.rows = pd.DataFrame(folded, index=table.data.index)
    return keyed


def total_rows(table: Table, columns: Iterable[str]) -> np.ndarray:
    """Rows that say "Total" or the like in one of these columns."""
    totals = np.zeros(len(table.data), bool)
    for column in columns:
        if not is_numeric_dtype(table.data[column]):
            codes, written = table.distinct(column)
            totals |= np.array([not label[:1].isdigit() and is_total(fold(label)) for label in written])[codes]
    return totals


def _could_be_total(table: Table, keyed: Keyed, column: str, marked: np.ndarray) -> np.ndarray:
    """For "Total" in a column with no role: it is a place's name, or has the keys of the rows it sums."""
    group, _ = group_rows(keyed.rows, keyed.keys)
    codes, written = table.distinct(column)
    place, member = group_rows(keyed.rows, keyed.keys[:1])
    names = (codes == codes[member][place]).all() and len(written) > max(2, len(member) / 2)
    return names | (np.bincount(group, ~marked) > 0)[group] | (keyed.rows == BLANK).any(axis=1).to_numpy()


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
        if column not in {*columns.values(), *measures} and (marked := total_rows(table, [column])).any():
            totals |= marked & _could_be_total(table, keyed, column, marked)
    if (nowhere := (rows == BLANK).all(axis=1).to_numpy()).any():
        totals[nowhere] |= total_rows(table.take(nowhere), table.data.columns)
    if totals.any():
        keyed.notes.append(f"{table.name}: left out as totals: row {listing(rows.index[totals])}.")
        keyed.rows = rows[~totals]
    table.refuse(table.data.columns[0], totals & totals.all(), "is a total, like every row", "Add the detail.")
    return table.take(~totals)


def repeat_note(table: Table, keyed: Keyed, verb: str) -> list[str]:
    """Say which rows share their keys, and which of those look like accidental copies."""
    group, _ = group_rows(keyed.rows, keyed.keys)
    repeated = np.bincount(group)[group] > 1
    note = (
        f"{table.name}: rows with the same {', '.join(keyed.keys)} were {verb}: "
        f"row {listing(table.data.index[repeated])}."
    )
    copies = table.data[repeated].astype("str").duplicated()
    if copies.any():
        note += f" Row {listing(copies.index[copies])} repeats an earlier row exactly: remove any copies."
    return [note]
