"""How close the estimates come to a known truth, and how often their intervals cover it.

    python benchmarks/accuracy.py [--data FOLDER] [--samples 100] [survey] [panel] [spatial]

`survey` treats Santiago's 2012 travel survey as the population and draws biased operators from it. `panel` simulates
the same people in six periods. `spatial` sets the spatial model beside the full one. A missed target exits with 1.
"""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

import mobmrp_core as mm
from mobmrp_core.demo import santiago
from mobmrp_core.demo.panel import simulate_panel

ROOT = Path(__file__).resolve().parents[1]
LEVELS = {"overall": None, "group": "gse", "area": "comuna", "subarea": "distrito"}
KEYS = ["distrito", "comuna", "gse", "sex"]
Checks = dict[str, bool]


def true_means(population: pd.DataFrame, value: str, weight: str) -> pd.DataFrame:
    parts = []
    for level, key in LEVELS.items():
        domain = population[key].astype(str) if key else np.full(len(population), "overall")
        sums = pd.DataFrame({"total": population[value] * population[weight], "size": population[weight]})
        sums = sums.groupby(domain).sum()
        parts.append(pd.DataFrame({"level": level, "key": sums.index, "truth": sums["total"] / sums["size"]}))
    return pd.concat(parts, ignore_index=True)


def score(runs: list[pd.DataFrame]) -> pd.DataFrame:
    """Errors in % of the truth, over the domains that have users."""
    rows = pd.concat(runs).query("users > 0 and truth > 0")
    errors = rows[["naive", "estimate"]].div(rows["truth"], axis=0) - 1
    covered = rows["truth"].between(rows["lower"], rows["upper"])
    by = rows["level"]
    table = {
        "naive bias": errors["naive"].groupby(by).mean(),
        "MRP bias": errors["estimate"].groupby(by).mean(),
        "naive RMSE": (errors["naive"] ** 2).groupby(by).mean() ** 0.5,
        "MRP RMSE": (errors["estimate"] ** 2).groupby(by).mean() ** 0.5,
        "coverage": covered.groupby(by).mean(),
    }
    return 100 * pd.DataFrame(table).loc[list(LEVELS)]


def operators(persons: pd.DataFrame, users: int, samples: int, seed: int) -> Iterator[pd.DataFrame]:
    """Drawn in proportion to weight x the paper's penetration x 1.2 for men x a lognormal district factor."""
    rng = np.random.default_rng(seed)
    district = persons["distrito"].factorize()[0]
    base = persons["weight"] * persons["gse"].map(santiago.GROUPS["penetration"]) * 1.2 ** (persons["sex"] == "M")
    for _ in range(samples):
        chance = base.to_numpy() * rng.lognormal(0, 0.5, district.max() + 1)[district]
        yield persons.iloc[rng.choice(len(persons), users, p=chance / chance.sum())][[*KEYS, "rog_km"]]


def experiment(persons: pd.DataFrame, users: int, samples: int, seed: int, **settings: object) -> pd.DataFrame:
    frame = persons.groupby(KEYS, as_index=False)["weight"].sum().rename(columns={"weight": "population"})
    truth = true_means(persons, "rog_km", "weight")
    fits = (mm.estimate(sample, frame, **settings) for sample in operators(persons, users, samples, seed))
    return score([fit.estimates.merge(truth) for fit in fits])


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(1).to_string()}", flush=True)


def survey(folder: Path, samples: int, seed: int) -> Checks:
    table = experiment(pd.read_csv(folder / "survey_persons.csv"), 20_000, samples, seed)
    show(f"Real survey, {samples} operators of 20,000 users, default settings (%)", table)
    return {
        "survey: overall bias within 1.5%": abs(table.loc["overall", "MRP bias"]) <= 1.5,
        "survey: RMSE by group below the naive one": table.loc["group", "MRP RMSE"] < table.loc["group", "naive RMSE"],
        "survey: coverage at least 88%": table.loc[["overall", "group", "area"], "coverage"].min() >= 88,
    }


def panel(_: Path, samples: int, seed: int) -> Checks:
    rng = np.random.default_rng(seed)
    districts = pd.DataFrame(santiago.simulate_districts(gpd.read_file(ROOT / "data/comunas.geojson"), rng))
    runs = []
    for _sample in range(samples):
        units = santiago.simulate_population(districts, rng)
        cells = simulate_panel(units.drop(columns="persons"), santiago.PERIODS, santiago.SIGMA, 0.7, rng)
        truth = true_means(units.assign(mean=np.exp(units["log_median"] + santiago.SIGMA**2 / 2)), "mean", "persons")
        runs.append(mm.estimate(cells, units[[*KEYS, "persons"]]).estimates.merge(truth))
    table = score(runs)
    show(
        f"Simulated panel, {samples} operators, the same people in six periods with correlation 0.7 (%)",
        table,
    )
    return {"panel: coverage at least 88%": table.loc[["overall", "group", "area"], "coverage"].min() >= 88}


def spatial(folder: Path, samples: int, seed: int) -> Checks:
    persons, boundaries = (
        pd.read_csv(folder / "survey_persons.csv"),
        gpd.read_file(folder / "comunas.geojson"),
    )
    checks, samples = {}, samples // 2  # a spatial fit takes ten times as long
    for users, limit in ((3_000, 0.60), (20_000, 0.80)):
        settings = {
            "persons": persons.query("rog_km <= 50"),
            "users": users,
            "samples": samples,
            "seed": seed,
        }
        tables = {model: experiment(**settings, model=model, boundaries=boundaries) for model in ("full", "spatial")}
        table = pd.DataFrame({model: table.loc["area"] for model, table in tables.items()}).T
        ratio = table["MRP RMSE"] / table["naive RMSE"]
        show(
            f"By comuna, values up to 50 km, {samples} operators of {users:,} users (%)",
            table.assign(ratio=100 * ratio),
        )
        checks[f"spatial: RMSE at most {limit} of the naive one, {users:,} users"] = ratio["spatial"] <= limit
        checks[f"spatial: coverage at least 88%, {users:,} users"] = table.loc["spatial", "coverage"] >= 88
    for users in (3_000, 20_000):  # a fit that diverges raises FitError
        table = experiment(persons, users, samples // 2, seed, model="spatial", boundaries=boundaries)
        show(
            f"Spatial, values over 50 km left in: all {samples // 2} fits of {users:,} users converged (%)",
            table,
        )
    return checks


def main() -> int:
    parts: dict[str, Callable[[Path, int, int], Checks]] = {
        "survey": survey,
        "panel": panel,
        "spatial": spatial,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data/santiago")
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    os.environ["MOBMRP_CACHE_MB"] = "0"
    logging.disable()
    checks: Checks = {}
    for part in args.parts:
        checks |= parts[part](args.data, args.samples, args.seed)
    print("", *(f"{'met   ' if met else 'MISSED'} {name}" for name, met in checks.items()), sep="\n")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
