"""Compare specifications by Pareto-smoothed leave-one-out cross-validation (Vehtari, Gelman and Gabry 2017).

What is left out is a unit: a cell in all of its periods, since they hold the same people.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mobmrp_core.checks.verdict import Verdict
from mobmrp_core.inputs.grouping import Grouping, cell_keys, pool, unit_keys
from mobmrp_core.mrp.convergence import array_stats
from mobmrp_core.mrp.model import TARGETS, Model, Specification, specify
from mobmrp_core.mrp.posterior import Fit
from mobmrp_core.mrp.result import Result
from mobmrp_core.mrp.threads import in_threads

DRAWS = 2000
UNITS_A_BLOCK = 100
GOOD_K = 0.7
# Importance weights this even, in effective draws over draws, have no tail to smooth.
EVEN_WEIGHTS = 0.9


@dataclass(frozen=True, eq=False)
class LooComparison:
    table: pd.DataFrame  # best first: model, elpd, se, p_loo, difference, difference_se, largest_k, high_k
    verdict: Verdict


def pointwise_loo(spec: Specification, fit: Fit) -> pd.DataFrame:
    """One row a unit: elpd, p_loo, pareto_k. Units are taken in blocks, so no cells x draws matrix is held."""
    units, draws = Grouping(spec.cells, unit_keys(spec.cells)), fit.thinned(DRAWS)
    sigma, rho = fit.noise(draws)

    def score(rows: np.ndarray) -> pd.DataFrame:
        block = replace(spec, cells=spec.cells.iloc[rows])
        values = block.values[:, None]
        log_means = np.hstack(list(fit.log_means(block.cells, draws)), dtype=float)
        log_density = _likelihood(block, sigma, rho)
        if fit.target == "mean":
            # The importance ratios must undo the linearised likelihood that was sampled. The score is the model's own.
            centre = log_means.mean(1, keepdims=True)
            sampled = log_density(centre + values * np.exp(-centre) - 1 - log_means, None)
            density = log_density(values * np.exp(-log_means) - 1, log_means)
        else:
            sampled = density = log_density(values - log_means, None)
        log_weights, k = _importance_weights(sampled)
        elpd = _log_sum(log_weights + density)
        in_sample = _log_sum(density) - np.log(density.shape[1])
        return pd.DataFrame({"elpd": elpd, "p_loo": in_sample - elpd, "pareto_k": k})

    blocks = pd.Series(units.index).groupby(units.index // UNITS_A_BLOCK).indices
    return pd.concat(in_threads(score, [blocks[number] for number in sorted(blocks)]), ignore_index=True)


def _log_sum(logs: np.ndarray) -> np.ndarray:
    """By row. SciPy's logsumexp handles signs and infinities too, at twice the cost."""
    top = logs.max(1)
    return top + np.log(np.exp(logs - top[:, None]).sum(1))


def _importance_weights(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Normalised log weights, and Pareto k: NaN where no smoothing was needed, and infinite where it failed."""
    log_weights, k = -log_likelihood - _log_sum(-log_likelihood)[:, None], np.full(len(log_likelihood), np.nan)
    evenness = 1 / np.exp(2 * log_weights).sum(1) / log_weights.shape[1]
    uneven = ~(evenness > max(EVEN_WEIGHTS, evenness.min()))
    log_weights[uneven], shapes = array_stats().psislw(log_likelihood[uneven])
    k[uneven] = np.where(np.isnan(shapes), np.inf, shapes)
    return log_weights, k


def _likelihood(
    spec: Specification, sigma: np.ndarray, rho: np.ndarray
) -> Callable[[np.ndarray, np.ndarray | None], np.ndarray]:
    """Gives (units, draws), for (cells, draws) errors in multiples of exp(log_scale), correlated within a unit."""
    units, weights = Grouping(spec.cells, unit_keys(spec.cells)), spec.weights
    periods, total, weighted = units.sum()[:, None], units.matrix(), units.matrix(weights)
    own = sigma**2 * (1 - rho)
    shared = own + periods * sigma**2 * rho
    constant = (periods - 1) * np.log(own) + np.log(shared) + units.sum(np.log(2 * np.pi / weights))[:, None]
    on_sums = (1 / shared - 1 / own) / units.sum(weights)[:, None]

    def log_density(errors: np.ndarray, log_scale: np.ndarray | None) -> np.ndarray:
        deviance = constant + weighted @ errors**2 / own + (weighted @ errors) ** 2 * on_sums
        return -deviance / 2 - (0 if log_scale is None else total @ log_scale)

    return log_density


def candidates(result: Result, others: Sequence[Model]) -> dict[str, Specification]:
    """The model on show, the paper's two simpler forms of it, and `others` with its target, all on the same cells."""
    shown, label = result.specification, result.model.label
    specs = {label: shown}
    for term, name in (("group:gender", "no interaction"), ("area", "no area effect")):
        if len((simpler := shown.without(term)).terms) < len(shown.terms):
            specs[f"{label}, {name}"] = simpler
    for model in others:
        if model.target == result.target:
            specs.setdefault(model.label, specify(result.inputs, model))
    keys = [key for key in cell_keys(result.inputs.cells) if any(key in spec.cells for spec in specs.values())]
    cells = pool(result.inputs.cells, keys)
    return {name: replace(spec, cells=cells) for name, spec in specs.items()}


def compare_loo(result: Result, others: Sequence[Model], fit: Callable[[Specification], Fit]) -> LooComparison:
    points = {name: pointwise_loo(spec, fit(spec)) for name, spec in candidates(result, others).items()}
    best = max(points, key=lambda name: points[name]["elpd"].sum())
    root = np.sqrt(len(points[best]))
    rows = [
        {
            "model": name,
            "elpd": each["elpd"].sum(),
            "se": root * each["elpd"].std(ddof=0),
            "p_loo": each["p_loo"].sum(),
            "difference": (each["elpd"] - points[best]["elpd"]).sum(),
            "difference_se": root * (each["elpd"] - points[best]["elpd"]).std(ddof=0),
            "largest_k": each["pareto_k"].max(),
            "high_k": int((each["pareto_k"] > GOOD_K).sum()),
        }
        for name, each in points.items()
    ]
    shown = rows[0]
    # A difference under 4 is too small to matter, whatever its standard error (Sivula et al. 2020).
    passed = -shown["difference"] <= max(2 * shown["difference_se"], 4)
    text = (
        f"No: none of the {len(rows) - 1} alternatives predicts left-out cells clearly better."
        if passed
        else f"Yes: {best} predicts left-out cells better, "
        f"by {-shown['difference']:,.0f} ± {shown['difference_se']:,.0f}."
    )
    if shown["high_k"]:
        text += f" The approximation is unreliable for {shown['high_k']:,} of {len(points[best]):,} cells (Pareto k)."
    if skipped := {TARGETS[model.target] for model in others if model.target != result.target}:
        text += f" Fits of the {skipped.pop()} are left out, since they model another response."
    table = pd.DataFrame(rows).sort_values("elpd", ascending=False, ignore_index=True)
    return LooComparison(table, Verdict("Would other terms fit better?", bool(passed), text))
