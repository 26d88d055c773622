"""Compare specifications by Pareto-smoothed leave-one-out cross-validation (Vehtari, Gelman and Gabry 2017).

What is left out is a unit: a cell in all of its periods, since they hold the same people.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp

from mobmrp_core.checks.verdict import Verdict
from mobmrp_core.mrp.cells import Grouping, cell_keys, pool, unit_keys
from mobmrp_core.mrp.convergence import array_stats
from mobmrp_core.mrp.model import TARGETS, Model, Specification, specify
from mobmrp_core.mrp.posterior import Fit
from mobmrp_core.mrp.result import Result

DRAWS = 2000
UNITS_A_BLOCK = 100
GOOD_K = 0.7


@dataclass(frozen=True, eq=False)
class LooComparison:
    table: pd.DataFrame  # best first: model, elpd, se, p_loo, difference, difference_se, largest_k, high_k
    verdict: Verdict


def pointwise_loo(spec: Specification, fit: Fit) -> pd.DataFrame:
    """One row a unit: elpd, p_loo, pareto_k. Units are taken in blocks, so no cells x draws matrix is held."""
    units, draws = Grouping(spec.cells, unit_keys(spec.cells)), fit.thinned(DRAWS)
    sigma, rho = fit.noise(draws)
    parts = []
    for _, rows in sorted(pd.Series(units.index).groupby(units.index // UNITS_A_BLOCK).indices.items()):
        block = replace(spec, cells=spec.cells.iloc[rows])
        values, log_means = block.values[:, None], np.hstack(list(fit.log_means(block.cells, draws))).astype(float)
        if fit.target == "mean":
            # The importance ratios must undo the linearised likelihood that was sampled. The score is the model's own.
            centre = log_means.mean(1, keepdims=True)
            sampled = _log_density(block, centre + values * np.exp(-centre) - 1 - log_means, 0, sigma, rho)
            density = _log_density(block, values * np.exp(-log_means) - 1, log_means, sigma, rho)
        else:
            sampled = density = _log_density(block, values - log_means, 0, sigma, rho)
        log_weights, k = array_stats().psislw(sampled)
        elpd = logsumexp(log_weights + density, axis=1)
        in_sample = logsumexp(density, axis=1) - np.log(density.shape[1])
        parts.append(pd.DataFrame({"elpd": elpd, "p_loo": in_sample - elpd, "pareto_k": k}))
    return pd.concat(parts, ignore_index=True)


def _log_density(
    spec: Specification, errors: np.ndarray, log_scale: np.ndarray | int, sigma: np.ndarray, rho: np.ndarray
) -> np.ndarray:
    """(units, draws), for (cells, draws) errors in multiples of exp(log_scale) that are correlated within a unit."""
    units, weights = Grouping(spec.cells, unit_keys(spec.cells)), spec.weights
    total = sparse.csr_array((np.ones(len(weights)), (units.index, np.arange(len(weights)))))
    periods, weighted = units.sum()[:, None], total.multiply(weights).tocsr()
    between = (weighted @ errors) ** 2 / units.sum(weights)[:, None]
    within = weighted @ errors**2 - between
    own = sigma**2 * (1 - rho)
    shared = own + periods * sigma**2 * rho
    deviance = (periods - 1) * np.log(own) + within / own + np.log(shared) + between / shared
    jacobian = total @ log_scale if isinstance(log_scale, np.ndarray) else 0
    return -(deviance + units.sum(np.log(2 * np.pi / weights))[:, None]) / 2 - jacobian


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
            "high_k": int((~(each["pareto_k"] <= GOOD_K)).sum()),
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
