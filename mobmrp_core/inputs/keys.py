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
    recode, categories = pd.factorize(np.where(used, np.asarray(levels, object), None), sort=True)
    return pd.Categorical.from_codes(recode[codes], pd.Index(categories, dtype="str"), validate=False)


def group_rows(rows: pd.DataFrame, keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group, numbered in key order, and one row of each group."""
    combined, size = np.zeros(len(rows), np.int64), 1
    for key in keys:
        values = rows[key].array
        if size > 2**40:
            combined, size = np.unique(combined, return_inverse=True)[1], len(rows)
        combined = combined * len(values.categories) + values.codes
        size *= len(values.categories)
    distinct, group = np.unique(combined, return_inverse=True)
    member = np.empty(len(distinct), np.intp)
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
    keys = [month or ("total" if is_total(fold(x)) else "") for month, x in zip(months, written, strict=True)]
    remedy = "Write it as 5, May, 2023-05 or a date, map it with labels, or switch the month role off."
    table.refuse(column, np.array([not key for key in keys])[codes], "is not a month", remedy)
    lengths = np.array([len(month or "") for month in months])
    if 7 in lengths:
        table.refuse(column, (lengths == 2)[codes], "has no year, unlike other rows", "Add its year.")
    return keys


def read_keys(table: Table, columns: Mapping[str, str], labels: Labels) -> Keyed:
    """Fold the columns that `columns` gives for each key. Only distinct values are ever looked at."""
    keyed, folded = Keyed(table.name, pd.DataFrame(), {}), {}
    for role, column in columns.items():
        codes, written = table.distinct(column)
        most = limits.ROWS if role == "month" else limits.LEVELS.get(role, limits.LEVELS["subarea"])
        where, remedy = f"{table.name}, column '{column}',", f"Check that it is the column for {role}."
        limits.check_limit(where, len(written), min(most, limits.LEVELS["subarea"]), "labels", remedy)
        written = relabel(written, labels.get(role, {}))
        keys = _months(table, column, codes, written) if role == "month" else fold_key(role, written, column)
        folded[role] = categorical(codes, keys)
        limits.check_limit(where, len(set(keys)), limits.LEVELS.get(role, most), "labels", remedy)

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
    """Rows that say "Total" or the like in one of these columns, unless every row says so."""
    totals = np.zeros(len(table.data), bool)
    for column in columns:
        if not is_numeric_dtype(table.data[column]):
            codes, written = table.distinct(column)
            flags = np.array([is_total(fold(label)) for label in written])
            if not flags.all():
                totals |= flags[codes]
    return totals


def drop_totals(table: Table, keyed: Keyed, columns: Mapping[str, str], measures: Collection[str]) -> Table:
    """Leave total rows out of both the table and its keys, so that nobody is counted twice."""
    rows, totals = keyed.rows, np.zeros(len(table.data), bool)
    whole: dict[str, np.ndarray] = {}
    for key in keyed.keys:
        flags = np.array([is_total(level) for level in keyed.levels(key)])
        if flags.all() and key != "area":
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

    # A total over a column with no role, such as age, has the keys of the rows that it sums.
    others = [c for c in table.data.columns if c not in columns.values() and c not in measures]
    if (marked := total_rows(table, others)).any():
        group, _ = group_rows(rows, keyed.keys)
        totals |= marked & (np.bincount(group, ~marked) > 0)[group]
        totals |= marked & (rows == BLANK).all(axis=1).to_numpy()
    if totals.any():
        keyed.notes.append(f"{table.name}: left out as totals: row {listing(rows.index[totals])}.")
        keyed.rows = rows[~totals]
    table.refuse(
        table.data.columns[0], totals & totals.all(), "is a total, like every row", "Add the detail."
    )
    return table.take(~totals)


def repeat_note(table: Table, keyed: Keyed, verb: str) -> list[str]:
    """Say which rows share their keys, and which of those look like accidental copies."""
    group, _ = group_rows(keyed.rows, keyed.keys)
    repeated = np.bincount(group)[group] > 1
    note = (
        f"{table.name}: {repeated.sum():,} rows share their {', '.join(keyed.keys)} with another and were "
        f"{verb} (row {listing(table.data.index[repeated][:3])} and so on)."
    )
    copies = table.data[repeated].select_dtypes(exclude=object).duplicated()
    if copies.any():
        note += f" Row {listing(copies.index[copies])} repeats an earlier row exactly: remove any copies."
    return [note]
