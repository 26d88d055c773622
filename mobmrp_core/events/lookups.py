"""The two small tables beside the events: where each antenna is, and who each user is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.events.roles import ANTENNA_ROLES, USER_ROLES
from mobmrp_core.inputs.checked import PERSON_KEYS
from mobmrp_core.inputs.keys import fold_key, read_keys
from mobmrp_core.inputs.labels import BLANK, fold, listing, spell
from mobmrp_core.inputs.roles import find_column, require_role
from mobmrp_core.inputs.tables import Table

DEGREES = {"lat": 90, "lon": 180}
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-")
WHOLE_NUMBER = r"^0*([0-9]+?)(?:[.]0+)?$"


@dataclass(frozen=True, eq=False)
class Antennas:
    """`sites` numbers the distinct positions from south to north, then west to east. `site` is by antenna id."""

    name: str
    sites: pd.DataFrame
    site: pd.Series
    notes: tuple[str, ...]

    def match(self, written: pd.Series) -> pd.Series:
        """The site of each id: by its exact spelling, or else by a folded one that only one site has."""
        site = written.str.strip().map(self.site)
        if site.isna().any():
            folded = self.site.groupby(self.site.index.map(fold))
            site = site.fillna(written.map(fold).map(folded.first()[folded.nunique() == 1]))
        return site


def read_antennas(table: Table, found: Mapping[str, str]) -> Antennas:
    for role in ANTENNA_ROLES:
        require_role(table, found, ANTENNA_ROLES, role)
    rows = pd.DataFrame({"antenna": table.text(found["antenna"])})
    for role, most in DEGREES.items():
        rows[role] = table.numbers(found[role], withheld=True)
        remedy = "Give degrees (EPSG:4326), and check that latitude and longitude are not swapped."
        table.refuse(found[role], (rows[role].abs() > most).to_numpy(), f"is beyond {most} degrees", remedy)
    # Exports write 0, 0 for a position that is not known.
    placed = rows.notna().all(axis=1) & (rows["antenna"] != "") & ((rows["lat"] != 0) | (rows["lon"] != 0))
    if not placed.any():
        raise InputError(f"{table.name} has no antenna with both an id and a position. Check the column roles.")
    distinct = rows[placed].drop_duplicates()
    moved = rows.index.isin(distinct.index[distinct["antenna"].duplicated()])
    table.refuse(found["antenna"], moved, "has another position in an earlier row", "Keep one row for each antenna.")
    site = distinct.groupby(["lat", "lon"]).ngroup().astype("int32")
    sites = distinct[["lat", "lon"]].assign(site=site).drop_duplicates()
    note = f"{table.name}: left out for having no id or position: row {listing(table.data.index[~placed])}."
    return Antennas(table.name, sites, site.set_axis(distinct["antenna"]), () if placed.all() else (note,))


@dataclass(frozen=True, eq=False)
class Users:
    """`rows` has `id`, `chosen` by the filter, and the `keys` among group and gender, which are null where empty.

    `loose` says that ids are compared as numbers where they are numbers, since a spreadsheet turns 007 into 7.
    """

    name: str
    rows: pd.DataFrame
    keys: tuple[str, ...]
    loose: bool
    notes: tuple[str, ...]


def read_users(table: Table, found: Mapping[str, str], where: Mapping[str, object]) -> Users:
    require_role(table, found, USER_ROLES, "user_id")
    keyed = read_keys(table, {key: found[key] for key in PERSON_KEYS if key in found}, {})
    rows = pd.DataFrame({"id": table.text(found["user_id"])}, table.data.index)
    table.refuse(found["user_id"], (rows["id"] == "").to_numpy(bool), "is empty", "Fill it in, or remove the row.")
    for key in keyed.keys:
        known = {k: label for k, label in keyed.labels[key].items() if k != BLANK and label.lower() not in MISSING}
        rows[key] = keyed.rows[key].astype("str").map(known).astype("str")
    rows["chosen"] = True
    for name, wanted in where.items():
        rows["chosen"] &= _chosen(table, found, name, wanted)
    distinct = rows.drop_duplicates()
    twice = rows.index.isin(distinct.index[distinct["id"].duplicated()])
    table.refuse(found["user_id"], twice, "has other values in an earlier row", "Keep one row for each user.")
    numbers = distinct["id"].str.replace(WHOLE_NUMBER, r"\1", regex=True)
    rows = distinct.assign(id=numbers) if numbers.is_unique else distinct
    return Users(table.name, rows, tuple(keyed.keys), numbers.is_unique, tuple(keyed.notes))


def _chosen(table: Table, found: Mapping[str, str], name: str, wanted: object) -> np.ndarray:
    column = find_column(table, name) or found.get(name)
    if column is None:
        raise InputError(f"{table.name} has no column '{name}' to filter on. It has {listing(table.data.columns, 30)}.")
    codes, written = table.distinct(column)
    values = [spell(value) for value in (wanted if isinstance(wanted, list | tuple | set) else [wanted])]
    keys = fold_key("gender" if column == found.get("gender") else "", [*written, *values])
    for value, key in zip(values, keys[len(written) :], strict=True):
        if key not in keys[: len(written)]:
            raise InputError(f"{table.name}, column '{column}', has no '{value}'. Choose from {listing(written, 20)}.")
    return np.isin(keys[: len(written)], keys[len(written) :])[codes]
