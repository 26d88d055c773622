"""Records to the cells that `estimate` takes, with the hexagons and the comparison of the two ways to place homes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.events import queries
from mobmrp_core.events.areas import hexagons_of
from mobmrp_core.events.files import Events
from mobmrp_core.events.pipeline import measured
from mobmrp_core.events.settings import METRICS, Settings, one_of
from mobmrp_core.events.times import name_periods
from mobmrp_core.inputs.boundaries import BoundarySource
from mobmrp_core.inputs.cells import check_floor
from mobmrp_core.inputs.tables import Source
from mobmrp_core.mrp.disclosure import CONFIDENTIAL, Protection, Rules, withhold

METHODS = ("point", "h3")


@dataclass(frozen=True, eq=False)
class EventCells:
    """The analyst's working tables. Only the two `published_` ones have been through disclosure control.

    cells: area, [subarea], [group], [gender], [month, day_type], users, and the metric's mean and, unless a value is
        zero, mean log. Those two are named as in mean_rog_km and mean_log_rog_km, which tells `estimate` the unit.
    hexagons: h3, users and mean, by home.
    agreement: for each place, its users and mean by either method: users_point, mean_point, users_h3, mean_h3.
    borders: the polygons of the boundaries.
    funnel, days: as in `UserMetrics`.
    """

    cells: pd.DataFrame
    metric: str
    hexagons: pd.DataFrame
    agreement: pd.DataFrame
    borders: np.ndarray
    funnel: pd.DataFrame
    days: pd.Series
    notes: tuple[str, ...]

    @property
    def correlation(self) -> float:
        """Pearson's r of the two methods' means, over the places that have users by both."""
        return float(self.agreement[["mean_point", "mean_h3"]].corr().iloc[0, 1])

    def published_hexagons(self, rules: Rules) -> pd.DataFrame:
        hidden = _withheld(self.hexagons[["h3"]].set_axis(["area"], axis=1), self.hexagons["users"], rules)
        return withhold(self.hexagons.assign(flag=hidden.map({True: CONFIDENTIAL, False: ""})), ["users", "mean"])

    def published_agreement(self, rules: Rules) -> pd.DataFrame:
        """A place that is withheld by one method is withheld by both."""
        table, places = self.agreement, self.agreement.filter(["area", "subarea"])
        hidden = _withheld(places, table["users_point"], rules) | _withheld(places, table["users_h3"], rules)
        flagged = table.assign(flag=hidden.map({True: CONFIDENTIAL, False: ""}))
        return withhold(flagged, list(table.columns.difference(places.columns)))


def _withheld(places: pd.DataFrame, users: pd.Series, rules: Rules) -> pd.Series:
    sample = places[users > 0].astype("category").assign(users=users)
    hidden = Protection(sample, rules).withheld(list(places.columns))
    return pd.Series([place in hidden for place in places.itertuples(index=False, name=None)], places.index)


def events_to_cells(
    events: Events,
    antennas: Source | None = None,
    users: Source | None = None,
    boundaries: BoundarySource | None = None,
    *,
    metric: str = "rog_km",
    assign: str = "point",
    floor: float | None = None,
    **settings: Any,
) -> EventCells:
    """Cells, without any user's row leaving the engine. The other keywords are `Settings`.

    metric: "rog_km", "entropy_bits" or "locations".
    assign: "point" puts a user in the place that holds their home; "h3" splits them as their home's hexagon is split.
    floor: raise smaller values to it, for the mean log only.
    """
    chosen = Settings(**settings)
    one_of("metric", metric, list(METRICS))
    one_of("assign", assign, METHODS)
    if boundaries is None:
        raise InputError("Cells need the areas in which to put the homes. Add boundaries (boundaries, --boundaries).")
    check_floor(floor)
    with measured(events, antennas, users, boundaries, chosen) as run:
        assert run.areas is not None
        assert run.inside is not None
        shares = {"point": run.inside, "h3": run.areas.by_hexagon(run.inside, chosen.resolution)}
        run.engine.put("shares", shares[assign])
        lowest = f"CAST({float(floor or 0)!r} AS DOUBLE)"
        cells = run.engine.fetch(queries.CELLS.format(keys=run.keys, metric=metric, floor=lowest))
        homes = run.engine.fetch(queries.HOME_TOTALS.format(metric=metric))

    notes, low, rows = list(run.notes), round(cells.pop("low").sum()), round(cells["users"].sum())
    if low and floor:
        notes.append(f"{low:,} of {rows:,} values were raised to {floor:g}, for the mean log only.")
    elif low:
        del cells["mean_log"]  # leaving out only the zeros would bias it
        notes.append(
            f"{low:,} of {rows:,} values are zero, from users seen at one place, and zero has no log. The cells suit "
            "the mean; for the geometric mean, set a floor such as 0.1 (floor, --floor)."
        )
    cells = cells.sort_values(list(cells.loc[:, :"period"].columns), ignore_index=True)
    cells = name_periods(run.areas.named(cells), chosen.by).rename(columns=lambda c: c + f"_{metric}" * ("mean" in c))
    if assign == "point":
        cells = cells.astype({"users": "int64"})

    hexagons = _means(homes.assign(h3=hexagons_of(homes["lat"], homes["lon"], chosen.resolution), share=1), "h3")
    sides = [_means(homes.merge(share), "place").add_suffix(f"_{method}") for method, share in shares.items()]
    agreement = pd.concat(sides, axis=1).sort_index().fillna({"users_point": 0, "users_h3": 0}).reset_index()
    agreement, borders = run.areas.named(agreement), run.areas.tree.geometries
    return EventCells(cells, metric, hexagons.reset_index(), agreement, borders, run.funnel, run.days, tuple(notes))


def _means(homes: pd.DataFrame, key: str) -> pd.DataFrame:
    sums = homes[["users", "total"]].mul(homes["share"], axis=0).groupby(homes[key]).sum()
    return pd.DataFrame({"users": sums["users"], "mean": sums["total"] / sums["users"]})
