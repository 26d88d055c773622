"""Hold out whole areas and predict them (section 6.1), drawing their effects by eq. 6."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from mobmrp_core.checks.predictive import COVERAGE_SLACK, Ranks, replicates
from mobmrp_core.checks.verdict import Verdict
from mobmrp_core.errors import MobmrpError
from mobmrp_core.inputs.checked import Inputs
from mobmrp_core.inputs.grouping import Grouping
from mobmrp_core.mrp.fit import approximate_fit
from mobmrp_core.mrp.model import MODELS, Model, Specification, specify, usable_models
from mobmrp_core.mrp.periods import choose_period, select
from mobmrp_core.mrp.posterior import Fit

FOLDS = 5
REPLICATES = 400
TITLE = "Can it predict areas with no users?"


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """`rmse` is in the metric's unit for the mean, and on the log scale for the geometric mean."""

    table: pd.DataFrame  # level (cell, group within a fold, area), count, rmse, coverage
    area_scores: np.ndarray  # each held-out area's log predictive density, to compare models by
    verdict: Verdict


def cross_validate(spec: Specification, fit: Callable[[Specification], Fit], interval: float) -> CrossValidation:
    """The intervals are predictive: they include the noise of the held-out cells, shared across their periods."""
    areas = Grouping(spec.cells, ["area"])
    if areas.size < FOLDS:
        verdict = Verdict(TITLE, False, f"Not tested: that takes at least {FOLDS} areas with users.")
        return CrossValidation(pd.DataFrame(columns=["level", "count", "rmse", "coverage"]), np.zeros(0), verdict)
    rng = np.random.default_rng(spec.model.seed)
    fold = (rng.permutation(areas.size) % FOLDS)[areas.index]
    levels = {"cell": list(spec.cells.select_dtypes("category")), "group": ["group"], "area": ["area"]}
    ranks: dict[str, list[Ranks]] = {level: [] for level, keys in levels.items() if keys[0] in spec.cells}
    for number in range(FOLDS):
        train = spec.cells[fold != number]
        test = replace(spec, cells=_predictable(spec.cells[fold == number], train, spec))
        if test.cells.empty:
            continue
        averages = {level: _averages(test.cells, levels[level]) for level in ranks}
        for level, average in averages.items():
            ranks[level].append(Ranks(average @ test.values))
        for block in replicates(test, fit(replace(spec, cells=train)), REPLICATES, rng):
            for level, average in averages.items():
                ranks[level][-1].add(average @ block)

    rows = []
    for level, parts in ranks.items():
        errors = np.concatenate([part.error for part in parts])
        coverage = np.concatenate([part.covered(interval) for part in parts]).mean()
        rows.append({"level": level, "count": len(errors), "rmse": np.sqrt((errors**2).mean()), "coverage": coverage})
    cells, by_area = rows[0], rows[-1]
    chance = 2 * np.sqrt(interval * (1 - interval) / by_area["count"])
    passed = min(cells["coverage"], by_area["coverage"] + chance) >= interval - COVERAGE_SLACK
    text = (
        f"{'Yes' if passed else 'Not reliably'}: when hidden from the model, {by_area['coverage']:.0%} of areas and "
        f"{cells['coverage']:.0%} of cells fell inside their {interval:.0%} prediction intervals."
    )
    if untested := len(spec.cells) - cells["count"]:
        text += f" {untested:,} cells could not be tested, because their labels occur in one fold only."
    scores = np.concatenate([part.log_score for part in ranks["area"]])
    return CrossValidation(pd.DataFrame(rows), scores, Verdict(TITLE, bool(passed), text))


def _predictable(test: pd.DataFrame, train: pd.DataFrame, spec: Specification) -> pd.DataFrame:
    for factor in {factor for term in spec.terms if term.kind == "fixed" for factor in term.factors}:
        test = test[test[factor].isin(train[factor].unique())]
    return test


def _averages(cells: pd.DataFrame, keys: list[str]) -> sparse.csr_array:
    """(domains, cells) weights for means over users."""
    domains, users = Grouping(cells, keys), cells["users"].to_numpy()
    return domains.matrix(users / domains.sum(users)[domains.index])


@dataclass(frozen=True)
class Recommendation:
    model: str
    verdict: Verdict


def recommend(inputs: Inputs, target: str, shown: str = "") -> Recommendation | None:
    """The spatial model or its plain counterpart, whichever predicts held-out areas better. None without boundaries.

    Both are fitted to the default period with their variances at the mode, which is quick and treats them alike.
    """
    names = usable_models(inputs)
    if "spatial" not in names:
        return None
    inputs = replace(inputs, cells=select(inputs.cells, choose_period(inputs)))
    try:
        specs = [specify(inputs, Model(name, target)) for name in (names[0], "spatial")]
        plain, spatial = (cross_validate(spec, approximate_fit, 0.5).area_scores for spec in specs)
    except MobmrpError:
        return None  # fitting that model gives the reason
    if not len(plain):
        return None
    gain, se = (spatial - plain).sum(), (spatial - plain).std() * np.sqrt(len(plain))
    winner, loser = ("spatial", names[0]) if gain > 0 else (names[0], "spatial")
    clear = abs(gain) > 2 * se
    text = (
        f"{MODELS[winner]} is recommended: it predicts hidden areas {'clearly' if clear else 'slightly'} better than "
        f"{MODELS[loser]} (log score {abs(gain):.1f} ± {se:.1f} higher)."
    )
    return Recommendation(winner, Verdict("Which model suits this data?", not (clear and shown == loser), text))
