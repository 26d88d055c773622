"""Attach boundaries to a study's areas and subareas."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.frames import numeric_attributes
from mobmrp_core.inputs.keys import Keyed, Labels, relabel
from mobmrp_core.inputs.labels import fold, listing, spell
from mobmrp_core.inputs.places import best_column, folded_columns, names_for, translation
from mobmrp_core.inputs.tables import Table

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


@dataclass
class Geography:
    """What is known about the places, by folded key."""

    shapes: dict[str, GeoDataFrame] = field(default_factory=dict)
    names: dict[str, dict[str, str]] = field(default_factory=dict)
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)


def through_boundaries(boundaries: GeoDataFrame, own: pd.Index, wanted: pd.Index) -> dict[str, str]:
    """The data's key for each of a frame's areas, where the boundaries carry both, as code and name."""
    columns = folded_columns(boundaries.drop(columns="geometry"))
    source, target = best_column(columns, own), best_column(columns, wanted)
    if source is None or target is None or source == target:
        return {}
    return translation(columns[source], columns[target], wanted, boundaries.attrs["name"])


def _columns_as_meant(properties: pd.DataFrame, labels: Labels, role: str) -> dict[str, pd.Series]:
    if role in labels:
        written = properties.map(spell, na_action="ignore").fillna("")
        properties = written.apply(lambda column: pd.Series(relabel(list(column), labels[role]), column.index))
    return folded_columns(properties)


def _matched(keys: pd.Series | None, wanted: set[str]) -> float:
    return 0 if keys is None else len(wanted & set(keys)) / len(wanted)


def attach(boundaries: GeoDataFrame, cells: Keyed, frame: Keyed, labels: Labels) -> Geography:
    properties = pd.DataFrame(boundaries.drop(columns="geometry"))
    sides = [side for side in (cells, frame) if "subarea" in side.rows]
    areas = {*cells.levels("area"), *frame.levels("area")}
    columns = _columns_as_meant(properties, labels, "area")
    # The frame's own spellings are its codes, where its areas were renamed to match the data.
    spelled = {fold(label): key for key, label in frame.labels["area"].items() if fold(label) not in areas}
    columns = {name: column.map(lambda x: spelled.get(x, x)) for name, column in columns.items()}
    chosen = {"area": best_column(columns, areas)}
    keys = {"area": columns[chosen["area"]]} if chosen["area"] is not None else {}

    if sides:
        parent = dict(pd.concat([s.rows[["subarea", "area"]].drop_duplicates() for s in sides]).to_numpy())
        fine = _columns_as_meant(properties, labels, "subarea")
        if "/" in next(iter(parent)):
            fine = {name: keys["area"] + "/" + column for name, column in fine.items()} if keys else {}
        best = best_column({name: x for name, x in fine.items() if name != chosen["area"]}, parent.keys())
        if best is not None:
            implied = fine[best].map(parent)
            known = implied.notna()
            # Small numbers match by chance, so the two levels must also agree with each other.
            agree = "area" in keys and (implied[known] == keys["area"][known]).mean() > 0.9
            if agree and (fine[best].nunique() > keys["area"].nunique() or len(parent) <= len(areas)):
                chosen["subarea"], keys["subarea"] = best, fine[best]
            elif _matched(implied, areas) > _matched(keys.get("area"), areas):
                chosen = {"area": None, "subarea": best}
                keys = {"area": implied.fillna(""), "subarea": fine[best]}
    if "area" not in keys:
        raise _no_match(boundaries, areas)

    result = Geography({role: _dissolve(boundaries, key) for role, key in keys.items()})
    for role, key in keys.items():
        if names := names_for(properties, list(columns), chosen[role] or "", key):
            result.names[role] = names
    table = Table(boundaries.attrs["name"], properties)
    result.attributes = numeric_attributes(table, pd.Categorical(keys["area"]), {c for c in chosen.values() if c})
    return result


def match_shapes(shapes: GeoDataFrame, keys: Collection[str]) -> tuple[GeoDataFrame, dict[str, str]]:
    """One shape for each label of the column that matches the most folded keys, and the places' names."""
    columns = folded_columns(shapes.drop(columns="geometry"))
    column = best_column(columns, keys)
    if column is None:
        raise _no_match(shapes, keys)
    return _dissolve(shapes, columns[column]), names_for(shapes, columns, column, columns[column])


def _no_match(shapes: GeoDataFrame, keys: Collection[str]) -> InputError:
    first: Mapping[str, object] = shapes.drop(columns="geometry").iloc[0].to_dict()
    has = listing((f"{column} = {spell(value)}" for column, value in first.items()), 10)
    return InputError(
        f"No column of {shapes.attrs.get('name', 'the boundaries')} has the areas {listing(sorted(keys))}. "
        f"Its first feature has {has or 'no properties'}. Use boundaries that carry the same codes or names."
    )


def _dissolve(shapes: GeoDataFrame, keys: pd.Series) -> GeoDataFrame:
    """One shape a key, sorted. Pieces are joined; a feature with no key is named by its position."""
    keys = keys.mask(keys == "", pd.Series([fold(f"feature {i + 1}") for i in range(len(keys))], keys.index))
    keyed = shapes[["geometry"]].assign(key=keys)
    joined = keyed.set_index("key").sort_index() if keys.is_unique else keyed.dissolve("key")
    joined.attrs = {}
    return joined.rename_axis(None)
