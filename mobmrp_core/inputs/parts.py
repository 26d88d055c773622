"""Multiply census tables into one frame: N = N(place) x P(group | place) x P(gender | area)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs import limits
from mobmrp_core.inputs.checked import PLACE_KEYS
from mobmrp_core.inputs.frames import Part, adds_up_to
from mobmrp_core.inputs.grouping import Grouping
from mobmrp_core.inputs.keys import Keyed
from mobmrp_core.inputs.labels import listing

_ADD_PEOPLE = "Add a population column (--column population=NAME), or a table of population by area."


def combine_parts(parts: Sequence[Part]) -> Keyed:
    """People come from a population column, in the first table that has the finest places.

    Of two mixes for one key, the later is used.
    """
    names = " + ".join(part.table.name for part in parts)
    counted = [(part, part.people) for part in parts if part.people is not None]
    if not counted:
        for column in parts[0].measures:
            parts[0].table.numbers(column)  # names the row, if the cause is a withheld count
        raise InputError(f"{names} has shares or households, but no count of people. {_ADD_PEOPLE}")
    _, base = max(
        counted,
        key=lambda x: ("area" in x[1].rows, x[0].population_column is not None, "subarea" in x[1].rows),
    )
    if "area" not in base.rows:
        raise InputError(f"{base.name} has people by subarea but no area. Add it (--column area=NAME).")
    notes = [note for part in parts for note in part.keyed.notes]
    frame = Keyed(names, base.rows, {key: base.labels[key] for key in base.keys}, notes)
    by_area = np.bincount(base.rows["area"].array.codes, base.rows["population"])
    if adds_up_to(by_area, 1):
        raise InputError(f"{base.name}: the population adds up to 1 in every area, like shares. {_ADD_PEOPLE}")
    if adds_up_to(by_area, 100):
        notes.append(f"{base.name}: every area has 100 people. Are these percentages? {_ADD_PEOPLE}")
    if len(parts) > 1:
        totals = "; ".join(f"{x.name} counts {x.rows['population'].sum():,.0f}" for _, x in counted)
        notes.append(f"The number of people comes from {base.name}, and only mixes from the rest ({totals}).")

    for part in reversed(parts):
        pieces = [piece for piece in (*part.mixes, part.people) if piece is not None and piece is not base]
        for piece in pieces:
            new = [key for key in piece.keys if key not in (*PLACE_KEYS, *frame.keys)]
            if new:
                _split(frame, piece, new)
            elif piece.keys[-1] not in PLACE_KEYS or not part.mixes:
                notes.append(f"{piece.name}: its {piece.keys[-1]} figures are not used; another table gives them.")
    if not frame.rows["population"].any():
        raise InputError(f"{names} has a population of zero in every row. Check the population column.")
    return frame


def _split(frame: Keyed, mix: Keyed, new: list[str]) -> None:
    """Share each row's people over the `new` keys, by the most local mix that is known."""
    given = [key for key in mix.keys if key in frame.keys]
    places = [key for key in given if key in PLACE_KEYS]
    if not places:
        raise InputError(f"{mix.name} has no area or subarea in common with {frame.name}. Add its area.")
    rows, known = frame.rows, mix.rows
    if "area" not in known:
        known = known.merge(rows[["area", "subarea"]].drop_duplicates(), how="left")
        known["area"] = known["area"].cat.add_categories("").fillna("")
        given = ["area", *given]
    kinds = Grouping(known, new)
    limits.check_limit(frame.name, len(rows) * kinds.size, limits.ROWS, "frame cells", "Use fewer labels.")
    counts = known["population"].to_numpy()
    # One withheld number leaves the whole mix of its place unknown.
    by_place = Grouping(known.astype(dict.fromkeys(given, "category")), given)
    counts = np.where(np.isnan(by_place.sum(counts))[by_place.index], 0, counts)

    shares = np.zeros((len(rows), kinds.size))
    todo = np.ones(len(rows), bool)
    steps = {"": given, "their area's": [key for key in given if key != "subarea"], "the overall": []}
    for whose, keys in steps.items():
        local = _mix_of(rows, known, keys, kinds, counts)
        fill = todo & (local.sum(axis=1) > 0)
        shares[fill] = local[fill] / local[fill].sum(axis=1, keepdims=True)
        todo &= ~fill
        if not whose and not fill.any():
            raise InputError(
                f"No {places[-1]} in {mix.name} ({mix.show(places[-1], mix.levels(places[-1]))}) both has "
                f"numbers and is in the table of people. Use the same codes in every part of the frame."
            )
        if whose and fill.any():
            borrowers = rows[places[-1]][fill].unique()
            frame.notes.append(
                f"{mix.name} has no {' and '.join(new)} figures for {len(borrowers):,} {places[-1]}s with "
                f"{rows['population'][fill].sum():,.0f} people ({frame.show(places[-1], borrowers)}). "
                f"They take {whose} mix."
            )
    if len(spare := mix.levels(places[-1]).difference(frame.levels(places[-1]))):
        frame.notes.append(f"{mix.name}: not used, having no count of people: {places[-1]} {listing(spare)}.")

    split = rows.iloc[np.repeat(np.arange(len(rows)), kinds.size)].reset_index(drop=True)
    split["population"] *= shares.ravel()
    for key in new:
        split[key] = known[key].array.take(np.tile(kinds.member, len(rows))).remove_unused_categories()
        frame.labels[key] = mix.labels[key]
    frame.rows = split


def _mix_of(
    rows: pd.DataFrame, known: pd.DataFrame, keys: list[str], kinds: Grouping, counts: np.ndarray
) -> np.ndarray:
    """Row x kind: the counts in `known` that agree with each row on `keys`."""
    both = pd.concat([rows[keys], known[keys]], ignore_index=True).astype("category")
    places = Grouping(both, keys)
    sums = np.zeros((places.size, kinds.size))
    np.add.at(sums, (places.index[len(rows) :], kinds.index), counts)
    return sums[places.index[: len(rows)]]
