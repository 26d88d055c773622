"""One census table, long or wide, as counts by key."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.checked import PERSON_KEYS, PLACE_KEYS
from mobmrp_core.inputs.grouping import Grouping
from mobmrp_core.inputs.keys import (
    Keyed,
    Labels,
    categorical,
    fold_key,
    read_keys,
    relabel,
    repeat_note,
    sum_by,
)
from mobmrp_core.inputs.labels import BLANK, listing
from mobmrp_core.inputs.roles import FRAME_ROLES, require_role
from mobmrp_core.inputs.tables import Table
from mobmrp_core.inputs.totals import drop_totals

# What may stand beside a label in a column's name, as in pop_female or "% ABC1".
_AFFIX = "%|n|pct|percent|share|prop|pop|population|persons|pob|poblacion|total|households|hogares|gse|group"
_AFFIXES = re.compile(rf"(?i)^(?:(?:{_AFFIX})[ _.]+|%)+|(?:[ _.]+\(?(?:{_AFFIX})\)?|%)+$")


@dataclass
class Part:
    """What one table gives. Every piece has its numbers in a `population` column, NaN where withheld.

    people: counts of people, if it has them. mixes: numbers that only give proportions within a place.
    """

    table: Table
    keyed: Keyed
    people: Keyed | None
    mixes: list[Keyed]
    used: set[str]
    population_column: str | None
    measures: list[str]


def wide_columns(table: Table, role: str, taken: set[str], cells: Keyed, labels: Labels) -> dict[str, str]:
    """Column -> label, where there is a column for each gender, or for each of the data's groups."""
    columns = [column for column in table.data.columns if column not in taken]
    written = relabel([_AFFIXES.sub("", column) for column in columns], labels.get(role, {}))
    wanted = {"f", "m"} if role == "gender" else set()
    if role in cells.rows:
        wanted |= set(cells.levels(role))
    first: dict[str, tuple[str, str]] = {}
    for column, label, key in zip(columns, written, fold_key(role, written), strict=True):
        if key in wanted:  # counts may be followed by the same as shares
            first.setdefault(key, (column, label))
    return dict(first.values()) if len(first) > 1 else {}


def _complete(table: Table, role: str, wide: dict[str, str], taken: set[str], keyed: Keyed) -> dict[str, str]:
    """Add the columns of labels that have no users: those beside the others that complete a known total."""
    numeric = {}
    for column in table.data.columns:
        try:
            numeric[column] = np.nan_to_num(table.numbers(column, withheld=True))
        except InputError:
            if column in wide:
                raise
    names = list(numeric)
    low, high = names.index(next(iter(wide))), max(map(names.index, wide))
    spans = [(a, b) for a in range(max(0, low - 4), low + 1) for b in range(high, min(len(names), high + 5))]
    # An exact total comes before a rounded one, which could hide a small group.
    for tolerance, (a, b) in product((1e-9, 0.011), sorted(spans, key=lambda span: span[1] - span[0])):
        block = [column for column in names[a : b + 1] if column not in taken]
        sums = np.sum([numeric[column] for column in block], axis=0)
        totals = [1, 100, *(numeric[column] for column in names if column not in block)]
        if any((np.isclose(sums, total, rtol=tolerance) | (sums == 0)).all() for total in totals):
            return {column: wide.get(column, _AFFIXES.sub("", column)) for column in block}
    if beside := [column for column in names[max(0, low - 1) : high + 2] if column not in {*wide, *taken}]:
        keyed.notes.append(
            f"{table.name}: the columns {listing(wide, 20)} are read as every {role}. If {listing(beside)} "
            f"is one too, with no users, give the frame a {role} column instead."
        )
    return wide


def _melt(part: Part, role: str, wide: Mapping[str, str], size: str | None) -> tuple[Keyed, bool]:
    """A column for each label as long rows, and whether they are full counts rather than shares."""
    table, keyed, written = part.table, part.keyed, list(wide.values())
    keyed.notes.append(f"{table.name}: {role} is read from the columns {listing(wide, 20)}.")
    counts = np.array([table.numbers(c, withheld=True, negative=False, counts=True) for c in wide])
    sums = counts.sum(axis=0)
    shares = adds_up_to(sums, 1) or adds_up_to(sums, 100)
    if shares and size:  # so that zones pool into a district by their size
        counts = counts * table.numbers(size, withheld=True, negative=False, counts=True)

    levels = fold_key(role, written)
    rows = keyed.rows.iloc[np.tile(np.arange(len(sums)), len(wide))]
    rows = rows.assign(**{role: categorical(np.repeat(np.arange(len(wide)), len(sums)), levels)})
    pooled = sum_by(rows, [*keyed.keys, role], {"population": counts.ravel()})
    if len(pooled) < len(sums) * len(set(levels)) and not (size and part.people):
        keyed.notes += repeat_note(table, keyed, "averaged as equals" if shares and not size else "added up")
    piece = Keyed(table.name, pooled, keyed.labels | {role: dict(zip(levels, written, strict=True))})
    return piece, not shares and not np.isnan(sums).any()


def adds_up_to(sums: np.ndarray, whole: float) -> bool:
    """Whether the sums that are known and not zero are all `whole`, but for rounding."""
    return bool((sums > 0).any()) and np.allclose(sums[sums > 0], whole, rtol=0.025)


def _drop_grand_total(table: Table, keyed: Keyed, column: str, cells: Keyed) -> Table:
    """An "area" with no users and exactly as many people as all the others is their total, by any name."""
    area = keyed.rows["area"].array
    sums = np.bincount(area.codes, np.nan_to_num(table.numbers(column, withheld=True, counts=True)))
    if (sums > 0).sum() < 4 or not np.isclose(sums.sum(), 2 * sums.max(), rtol=1e-7):
        return table
    total, level = area.codes == sums.argmax(), area.categories[sums.argmax()]
    note = (
        f"{table.name}: {keyed.labels['area'][level]} (row {listing(table.data.index[total])}) equals the "
        "sum of all other areas."
    )
    if level in cells.levels("area"):
        keyed.notes.append(f"{note} It has users, so it is kept. If it is a total, remove it from both files.")
        return table
    keyed.notes.append(f"{note} It is left out as their total.")
    keyed.rows = keyed.rows[~total]
    return table.take(~total)


def read_part(
    table: Table,
    found: Mapping[str, str],
    extras: Mapping[str, str],
    cells: Keyed,
    labels: Labels,
    off: set[str],
) -> Part:
    """`off` has the roles that the user switched off."""
    require_role(table, found, FRAME_ROLES, *PLACE_KEYS)
    columns = {key: found[key] for key in (*PLACE_KEYS, *PERSON_KEYS) if key in found} | dict(extras)
    taken = {*found.values(), *extras.values()}
    wides: dict[str, dict[str, str]] = {}
    for role in PERSON_KEYS:  # groups first, since H and M may be high and middle
        if role not in {*found, *off} and (
            wide := wide_columns(table, role, taken.union(*wides.values()), cells, labels)
        ):
            wides[role] = wide
    if not wides:
        require_role(table, found, FRAME_ROLES, "population", "share")
    measures = [found[role] for role in ("population", "share") if role in found]
    measures += [column for wide in wides.values() for column in wide]

    keyed = read_keys(table, columns, labels)
    table = drop_totals(table, keyed, columns, measures)
    if "area" in keyed.rows:
        table = _drop_grand_total(table, keyed, measures[0], cells)
    for key in keyed.keys:
        remedy = f"Give every row its {key}; fill merged cells down, and remove total rows."
        table.refuse(columns[key], (keyed.rows[key] == BLANK).to_numpy(), "is empty", remedy)
    for role, wide in wides.items():
        wides[role] = _complete(table, role, wide, taken.union(*wides.values()) - set(wide), keyed)

    part = Part(table, keyed, None, [], taken.union(*wides.values()), found.get("population"), measures)
    if "population" in found:
        _read_long(part, found)
    elif "share" in found and not wides:
        part.mixes.append(_read_share(part, found["share"]))
    for role, wide in reversed(wides.items()):
        mix, counted = _melt(part, role, wide, found.get("population") or found.get("share"))
        if counted and part.people is None and "share" not in found:
            part.people = mix
        else:
            part.mixes.append(mix)
    return part


def _read_share(part: Part, column: str) -> Keyed:
    share = part.table.numbers(column, withheld=True, negative=False)
    rows = sum_by(part.keyed.rows, part.keyed.keys, {"population": share})
    if len(rows) < len(share):
        part.keyed.notes += repeat_note(part.table, part.keyed, "added up")
    return replace(part.keyed, rows=rows)


def _read_long(part: Part, found: Mapping[str, str]) -> None:
    table, keyed = part.table, part.keyed
    people = table.numbers(found["population"], negative=False, counts=True)
    table.refuse(found["population"], people > 1e11, "is too large", "Correct or remove the row.")
    rows = sum_by(keyed.rows, keyed.keys, {"population": people})
    if len(rows) < len(people):
        keyed.notes += repeat_note(table, keyed, "added up")
    places = [key for key in PLACE_KEYS if key in rows]
    if "share" in found and places != keyed.keys:
        by_place = Grouping(keyed.rows, places)
        if by_place.constant(people):  # each row repeats its place's total beside a share
            part.mixes.append(_read_share(part, found["share"]))
            rows = sum_by(keyed.rows.iloc[by_place.member], places, {"population": people[by_place.member]})
    part.people = replace(keyed, rows=rows)


def numeric_attributes(table: Table, area: pd.Categorical, used: set[str]) -> pd.DataFrame:
    """The table's other columns of numbers that have one value in each area."""
    member = np.zeros(len(area.categories), np.intp)
    member[area.codes] = np.arange(len(area))
    columns = {}
    for column in table.data.columns.difference(list(used), sort=False):
        try:
            values = table.numbers(column, withheld=True)
        except InputError:
            continue
        if np.isfinite(values).any() and np.array_equal(values, values[member][area.codes], equal_nan=True):
            columns[column] = values[member]
    present = np.bincount(area.codes, minlength=len(member)) > 0
    return pd.DataFrame(columns, index=area.categories)[present]
