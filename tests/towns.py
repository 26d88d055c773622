"""Small simulated studies with a known truth."""

from dataclasses import dataclass
from itertools import product

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from mobmrp_core.demo.panel import simulate_panel

GROUP_EFFECTS = {"high": 0.25, "low": -0.2, "mid": 0.0}
SIGMA = 0.5


@dataclass
class Town:
    cells: pd.DataFrame
    frame: pd.DataFrame
    shapes: gpd.GeoDataFrame
    truth: pd.DataFrame  # the frame with each cell's true mean in the first period

    def true_mean(self, key=None):
        totals = self.truth.assign(total=self.truth["mean"] * self.truth["population"], overall="overall")
        sums = totals.groupby(key or "overall")[["total", "population"]].sum()
        return sums["total"] / sums["population"]


def town(seed=0, areas=12, subareas=2, months=1, users=(5, 40), unsampled=1, area_sd=0.2, subarea_sd=0.0, presence=1):
    """Areas A00, A01, ... are squares, four to a row. Group `high` has a third of its due users."""
    rng = np.random.default_rng(seed)
    rows = list(product(range(areas), range(subareas), GROUP_EFFECTS, "FM"))
    area, subarea, group, gender = (np.array(column) for column in zip(*rows, strict=True))
    frame = pd.DataFrame({"area": [f"A{a:02}" for a in area], "group": group, "gender": gender})
    frame.insert(1, "subarea", frame["area"] + "s" + subarea.astype(str))
    frame["population"] = rng.integers(500, 3000, len(frame)).astype(float)
    place = rng.normal(0, area_sd, areas)[area] + rng.normal(0, subarea_sd, (areas, subareas))[area, subarea]
    log_median = 2 + place + frame["group"].map(GROUP_EFFECTS) + 0.15 * (gender == "M")
    counts = np.maximum(rng.integers(*users, len(frame)) // np.where(group == "high", 3, 1), users[0])
    units = frame.drop(columns="population").assign(users=counts, log_median=log_median)[area < areas - unsampled]
    periods = pd.DataFrame({"month": range(1, months + 1), "effect": -0.1 * np.arange(months)})
    cells = simulate_panel(units, periods if months > 1 else periods[["effect"]], SIGMA, 0.7, rng, presence)
    squares = [
        shapely.box(a % 4 / 10, 40 + a // 4 / 10, (a % 4 + 1) / 10, 40 + (a // 4 + 1) / 10) for a in range(areas)
    ]
    shapes = gpd.GeoDataFrame({"code": frame["area"].unique()}, geometry=shapely.set_precision(squares, 1e-6), crs=4326)
    return Town(cells, frame, shapes, frame.assign(mean=np.exp(log_median + SIGMA**2 / 2)))


def level(result, name):
    return result.estimates.query("level == @name").set_index("key")
