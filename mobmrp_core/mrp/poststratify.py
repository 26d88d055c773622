"""Weight a fit's predictions by the population (eq. 3), domain by domain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from mobmrp_core.inputs.checked import PERIOD_KEYS
from mobmrp_core.inputs.grouping import Grouping, Level
from mobmrp_core.mrp.posterior import Fit, standard_normal
from mobmrp_core.mrp.threads import in_threads

THREADED_VALUES = 2**23  # cells times draws. Each thread sets up its own design, which only a large job repays.


@dataclass(frozen=True, eq=False)
class Domains:
    """The populated domains of one level."""

    levels: list[Level]
    population: np.ndarray
    estimate: np.ndarray  # posterior means, in double precision so that the levels add up exactly
    draws: np.ndarray  # (domains, draws)

    @property
    def cv(self) -> np.ndarray:
        return _by_rows(lambda rows: rows.std(1), self.draws) / self.estimate

    def rows(self, levels: list[Level]) -> np.ndarray:
        """Where each of `levels` is, or -1."""
        position = {level: row for row, level in enumerate(self.levels)}
        return np.array([position.get(level, -1) for level in levels], dtype=int)


def period_mix(sample: pd.DataFrame) -> pd.DataFrame:
    """The periods in `sample`, each with its share of the users: the mix behind the naive figure."""
    periods = Grouping(sample, [key for key in PERIOD_KEYS if key in sample])
    return periods.table(share=periods.sum(sample["users"]) / sample["users"].sum())


def across_periods(frame: pd.DataFrame, mix: pd.DataFrame) -> pd.DataFrame:
    """The frame's populated cells once for each period, with the population shared out by the mix."""
    rows, periods = np.nonzero(np.outer(frame["population"] > 0, mix["share"]))
    columns = {key: frame[key].array.take(rows) for key in frame}
    columns |= {key: mix[key].array.take(periods) for key in PERIOD_KEYS if key in mix}
    columns["population"] = frame["population"].to_numpy()[rows] * mix["share"].to_numpy()[periods]
    return pd.DataFrame(columns)


def poststratify(fit: Fit, frame: pd.DataFrame, by: Sequence[Sequence[str]]) -> list[Domains]:
    """One `Domains` for each list of keys in `by`, from one pass over the draws. `frame` has the period keys."""
    population = frame["population"].to_numpy()
    cells = Grouping(frame, fit.factors)
    groupings = [Grouping(frame, keys) for keys in by]
    totals = [domains.sum(population) for domains in groupings]
    weights = sparse.vstack(
        [
            sparse.csr_array(
                (population / total[domains.index], (domains.index, cells.index)), (domains.size, cells.size)
            )
            for domains, total in zip(groupings, totals, strict=True)
        ],
        format="csr",
    )
    means, draws = _predict(fit, cells.table(), weights)
    estimates = weights @ means

    ends = np.cumsum([domains.size for domains in groupings])
    results = []
    for domains, total, end in zip(groupings, totals, ends, strict=True):
        rows = slice(end - domains.size, end)
        # A small level gets a copy, or keeping it would keep every level's draws.
        own = draws[rows] if 2 * domains.size > len(draws) else draws[rows].copy()
        results.append(Domains(domains.levels, total, estimates[rows], own))
    for keys, result in zip(by, results, strict=True):
        if "subarea" in keys and fit.subarea_sd:
            _add_subarea_spread(fit, result, list(keys).index("subarea"))
    return results


def cell_means(fit: Fit, table: pd.DataFrame) -> np.ndarray:
    """The posterior mean of the prediction for each row."""
    cells = Grouping(table, fit.factors)
    return _predict(fit, cells.table(), sparse.csr_array((0, cells.size)))[0][cells.index]


def _predict(fit: Fit, cells: pd.DataFrame, weights: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    weights = weights.astype(np.float32)
    draws = np.empty((weights.shape[0], fit.draws), np.float32)

    def fill(part: slice) -> np.ndarray:
        totals, start = np.zeros(len(cells)), part.start
        for block in fit.log_means(cells, part):
            np.exp(block, out=block)
            totals += block.sum(1, dtype=float)
            draws[:, start : start + block.shape[1]] = weights @ block
            start += block.shape[1]
        return totals

    step = fit.draws // 4 if len(cells) * fit.draws > THREADED_VALUES else fit.draws
    totals = in_threads(fill, [slice(start, start + step) for start in range(0, fit.draws, step)])
    return np.sum(totals, axis=0) / fit.draws, draws


def _add_subarea_spread(fit: Fit, domains: Domains, position: int) -> None:
    """Widen each subarea's draws by a factor with mean one, which leaves its estimate as it is."""
    factors = np.exp(np.float32(fit.subarea_sd) * standard_normal(fit.draws, fit.seed, "subarea"))
    # Each subarea reads the factors in its own order: as good as fresh draws, and far cheaper.
    twice = np.tile(factors / factors.mean(), 2)
    labels = np.array([level[position] for level in domains.levels], dtype=object)
    for draws, start in zip(domains.draws, pd.util.hash_array(labels) % fit.draws, strict=True):
        draws *= twice[int(start) : int(start) + fit.draws]


def hdi(draws: np.ndarray, interval: float) -> tuple[np.ndarray, np.ndarray]:
    """The narrowest interval that holds `interval` of each row of (rows, draws): ArviZ's rule, all rows at once."""
    inside = int(interval * draws.shape[1])

    def bounds(rows: np.ndarray) -> np.ndarray:
        ordered = np.sort(rows, axis=1)
        start = (ordered[:, inside:] - ordered[:, : draws.shape[1] - inside]).argmin(1)
        return np.take_along_axis(ordered, start[:, None] + [0, inside], axis=1)

    lower, upper = _by_rows(bounds, draws).astype(float).T
    return lower, upper


def _by_rows(summary: Callable[[np.ndarray], np.ndarray], draws: np.ndarray) -> np.ndarray:
    """A few rows at a time, so that no second copy of all the draws is made."""
    return np.concatenate(in_threads(summary, np.array_split(draws, len(draws) // 64 + 1)))


def difference_columns(domains: Domains, baseline: Domains, interval: float) -> dict[str, np.ndarray]:
    """Each domain's estimate, and its difference from `baseline` draw by draw. NaN where the baseline lacks it."""
    rows = baseline.rows(domains.levels)
    paired, gaps = np.where(rows < 0, np.nan, 1), domains.draws - baseline.draws[rows]
    columns = {"baseline": paired * baseline.estimate[rows], "estimate": domains.estimate}
    columns["lower"], columns["upper"] = hdi(domains.draws, interval)
    columns["difference"] = columns["estimate"] - columns["baseline"]
    columns["difference_lower"], columns["difference_upper"] = paired * hdi(gaps, interval)
    return columns
