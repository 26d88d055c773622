"""Split the step from the naive figure to the corrected one into parts that add up exactly."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mobmrp_core.inputs.checked import PERIOD_KEYS, PLACE_KEYS, Inputs
from mobmrp_core.inputs.grouping import Grouping
from mobmrp_core.mrp.domains import naive_means, population_cells
from mobmrp_core.mrp.periods import Period, select
from mobmrp_core.mrp.posterior import Fit
from mobmrp_core.mrp.poststratify import cell_means

STEPS = {
    "naive": "Naive",
    "scale": "Change of scale",
    "smoothing": "Model smoothing",
    "mix": "Group and gender mix",
    "coverage": "Geographic coverage",
    "corrected": "Corrected",
}


def decompose(inputs: Inputs, fit: Fit, period: Period) -> pd.DataFrame:
    """The overall figure, one change at a time: step, label, value. The rows above `corrected` sum to it.

    The model first replaces the users' values (smoothing). Then kinds of person get their population shares, each
    still living where its users do (mix). Then they are moved to where the population lives (coverage). A geometric
    fit starts from the arithmetic naive mean where the data has one, as the paper does, and shows that change first.
    """
    sample, frame = select(inputs.cells, period), population_cells(inputs, period)
    everyone, users, population = Grouping(sample, []), sample["users"], frame["population"]
    in_sample, in_frame = cell_means(fit, sample), cell_means(fit, frame)

    kinds = [factor for factor in fit.factors if factor not in (*PLACE_KEYS, *PERIOD_KEYS)]
    seen, counted = Grouping(sample, kinds), Grouping(frame, kinds)
    # A kind of person with no users has no geography to keep, so all of its effect counts as mix.
    by_kind = dict(zip(counted.levels, counted.mean(in_frame, population), strict=True))
    by_kind |= dict(zip(seen.levels, seen.mean(in_sample, users), strict=True))

    naive = naive_means(sample, everyone, fit.target)[0]
    path = {"naive": naive}
    if fit.target == "geometric" and "mean" in sample:
        path = {"naive": naive_means(sample, everyone, "mean")[0], "scale": naive}
    path["smoothing"] = np.average(in_sample, weights=users)
    path["mix"] = np.average([by_kind[kind] for kind in counted.levels], weights=counted.sum(population))
    path["coverage"] = np.average(in_frame, weights=population)
    steps = [*path, "corrected"]
    values = [*np.diff(list(path.values()), prepend=0), path["coverage"]]
    return pd.DataFrame({"step": steps, "label": [STEPS[step] for step in steps], "value": values})
