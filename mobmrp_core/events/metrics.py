"""Each user's radius of gyration, entropy, places and home (sections 2.1 and 2.2 and appendix B of the MRP paper)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from mobmrp_core.events import queries
from mobmrp_core.events.areas import hexagons_of
from mobmrp_core.events.files import Events
from mobmrp_core.events.pipeline import measured
from mobmrp_core.events.settings import Settings
from mobmrp_core.events.times import name_periods
from mobmrp_core.inputs.boundaries import BoundarySource
from mobmrp_core.inputs.tables import Source


@dataclass(frozen=True, eq=False)
class UserMetrics:
    """The rows of single people, which are personal data.

    table: user_id, rog_km, entropy_bits, locations, events, home_lat, home_lon, home_h3, and where they apply area,
        subarea, group, gender, month and day_type.
    funnel: the records and users that each step removed and left, for everyone and by group.
    days: the number of records on each local day.
    """

    table: pd.DataFrame
    funnel: pd.DataFrame
    days: pd.Series
    notes: tuple[str, ...]


def user_metrics(
    events: Events,
    antennas: Source | None = None,
    users: Source | None = None,
    boundaries: BoundarySource | None = None,
    **settings: Any,
) -> UserMetrics:
    """One row for each user, month and day type, or with `by="user"` for each user. The keywords are `Settings`.

    With boundaries each home gets its area by point in polygon, and `estimate` takes the table as it is. Without
    them, users with no night record stay, with an empty home.
    """
    chosen = Settings(**settings)
    with measured(events, antennas, users, boundaries, chosen) as run:
        rows = run.engine.fetch(queries.USER_ROWS.format(keys=run.keys))
    homes = rows[["home_lat", "home_lon"]].dropna().drop_duplicates()
    homes["home_h3"] = pd.array(hexagons_of(homes["home_lat"], homes["home_lon"], chosen.resolution), "str")
    if run.areas and run.inside is not None:
        places = run.areas.named(run.inside.drop(columns="share"))
        homes = homes.merge(places.rename(columns={"lat": "home_lat", "lon": "home_lon"}))
    order = list(dict.fromkeys([*rows.columns[:5], *homes.columns, *rows.columns]))
    rows = rows.merge(homes, "left")[order].sort_values(["user_id", "period"], ignore_index=True)
    notes = run.notes
    if homeless := rows["user_id"][rows["home_lat"].isna()].nunique():
        notes += (f"{homeless:,} users have no night record, so their home is empty.",)
    return UserMetrics(name_periods(rows, chosen.by), run.funnel, run.days, notes)
