"""Read a frame's tables against the cells: the same areas, subareas and further categories."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd
from pandas.api.types import is_numeric_dtype

from mobmrp_core.inputs import limits
from mobmrp_core.inputs.checked import PLACE_KEYS
from mobmrp_core.inputs.frames import Part, numeric_attributes
from mobmrp_core.inputs.geography import Geography, through_boundaries
from mobmrp_core.inputs.keys import Keyed
from mobmrp_core.inputs.labels import fold, words
from mobmrp_core.inputs.places import (
    best_column,
    folded_columns,
    names_for,
    qualify_subareas,
    rename_areas,
    subareas_repeat,
    translation,
)
from mobmrp_core.inputs.roles import DATA_ROLES, FRAME_ROLES
from mobmrp_core.inputs.tables import Table

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def spare_columns(table: Table, found: Mapping[str, str]) -> dict[str, str]:
    """Key name -> column, for the columns with no role."""
    spare = {words(c).replace(" ", "_"): c for c in table.data.columns if c not in found.values()}
    return {key: column for key, column in spare.items() if key not in DATA_ROLES | FRAME_ROLES}


def shared_categories(
    data: Table, found: Mapping[str, str], frames: Sequence[tuple[Table, Mapping[str, str]]]
) -> dict[str, str]:
    """The data's columns, such as age, that also divide the people of a place in a frame table."""
    extras = {}
    for table, roles in frames:
        theirs, places = spare_columns(table, roles), [roles[key] for key in PLACE_KEYS if key in roles]
        for key, column in spare_columns(data, found).items():
            if key not in theirs or not places or key.startswith("column_"):
                continue
            codes, written = table.distinct(theirs[key])
            ours = data.distinct(column)[1]
            few = max(len(written), len(ours)) <= limits.EXTRA_LEVELS
            if few and len(ours) > 1 and set(map(fold, written)) & set(map(fold, ours)):
                divides = table.data[places].assign(code=codes).drop_duplicates().duplicated(places).any()
                # A row number is in both tables too, but never repeats.
                if divides and len(written) < len(codes):
                    extras[key] = column
    return dict(sorted(extras.items()))


def _share(levels: Collection[str], wanted: pd.Index) -> float:
    return len(set(levels).intersection(wanted.tolist())) / len(wanted)


def find_areas(table: Table, found: dict[str, str], cells: Keyed) -> None:
    """Where the column's name did not give the data's areas, look for them by value."""
    wanted = cells.levels("area")
    if "area" in found and _share([fold(x) for x in table.distinct(found["area"])[1]], wanted) > 0:
        return
    free = [c for c in table.data.columns if c not in found.values() or c == found.get("subarea")]
    columns = {c: pd.Series([fold(x) for x in table.distinct(c)[1]]) for c in free}
    best = best_column(columns, wanted)
    if best is None or _share(columns[best], wanted) <= 0.5:
        return
    if "area" in found:
        # A code that has one name is translated later. "Area" may also be urban or rural, or a surface.
        pairs = table.data[[found["area"], best]].drop_duplicates()
        surface = pairs[found["area"]].astype("str").str.fullmatch(r"\d+[.,]\d*[1-9]").any()
        if pairs[found["area"]].dropna().is_unique and not surface:
            return
    found["area"] = best
    if best == found.get("subarea"):
        del found["subarea"]


def _pieces(part: Part) -> list[Keyed]:
    return [piece for piece in (part.keyed, part.people, *part.mixes) if piece is not None]


def align_places(parts: Sequence[Part], cells: Keyed, boundaries: GeoDataFrame | None) -> Keyed:
    """Key the parts' places like the cells', and return the cells, whose subareas may have been qualified."""
    wanted = cells.levels("area")
    strangers = [p for p in parts if "area" in p.keyed.rows and _share(p.keyed.levels("area"), wanted) <= 0.5]
    new: dict[str, str] = {}
    for part in strangers:
        columns = folded_columns(part.table.data.drop(columns=list(part.used)))
        best = best_column(columns, wanted)
        if best and _share(columns[best], wanted) > 0.5:
            new |= translation(part.keyed.rows["area"], columns[best], wanted, part.table.name)
        elif boundaries is not None:
            new |= through_boundaries(boundaries, part.keyed.levels("area"), wanted)
    for part in strangers:
        own = part.keyed.levels("area")
        if _share([new.get(area, area) for area in own], wanted) > _share(own, wanted):
            part.keyed.notes.append(f"{part.table.name}: areas are matched to the data's by code and name.")
            for piece in _pieces(part):
                rename_areas(piece, new)

    if not any(map(subareas_repeat, [cells, *(part.people or part.keyed for part in parts)])):
        return cells
    for part in parts:
        part.keyed, part.mixes = qualify_subareas(part.keyed), [qualify_subareas(mix) for mix in part.mixes]
        part.people = part.people and qualify_subareas(part.people)
    return qualify_subareas(cells)


def describe_places(parts: Sequence[Part], geography: Geography) -> None:
    """Add the names and area attributes that the frame's tables have."""
    for part in parts:
        data, rows = part.table.data, part.keyed.rows
        spare = [column for column in data.columns if column not in part.used]
        if not spare:
            continue
        wordy = [column for column in spare if not is_numeric_dtype(data[column])]
        for role in PLACE_KEYS:
            if role in rows and (names := names_for(data, wordy, "", rows[role])):
                geography.names[role] = geography.names.get(role, {}) | names
        if "area" in rows:
            own = numeric_attributes(part.table, rows["area"].array, part.used)
            geography.attributes = own.combine_first(geography.attributes)
