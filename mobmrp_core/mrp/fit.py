"""Fit a specification: find the mode, sample, check the chains, and assemble the posterior."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from mobmrp_core.errors import FitError
from mobmrp_core.inputs.grouping import Grouping
from mobmrp_core.mrp import collapsed
from mobmrp_core.mrp.convergence import array_stats, convergence_table, failures
from mobmrp_core.mrp.design import Design
from mobmrp_core.mrp.mode import Mode, find_mode
from mobmrp_core.mrp.model import Specification
from mobmrp_core.mrp.posterior import Component, Fit

# Target acceptance rate and thinning. A fit that fails the checks is tried again with smaller and more steps.
ATTEMPTS = ((0.7, 1), (0.95, 1), (0.995, 5))
NEGLIGIBLE_SD = 0.1

# The matrices are small and the chains already fill the cores: BLAS's own threads make a fit four times slower.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


@one_blas_thread
def fit_model(spec: Specification) -> Fit:
    """Raises FitError rather than return draws that failed the checks."""
    from mobmrp_core.mrp import sampler

    design = Design(spec)
    mode = find_mode(design)
    for acceptance, thinning in ATTEMPTS:
        draws = sampler.sample(mode, design.fixed_width, spec.model.seed, acceptance, thinning, meanwhile=array_stats)
        fit = assemble(design, mode, draws.theta, draws.coefficients)
        watched = fit.variances | {"intercept": fit.components[0].coefficients[0]}
        table, divergences = convergence_table(watched, sampler.CHAINS), int(draws.diverging.sum())
        if not (problems := failures(table, divergences)):
            return replace(fit, chains=sampler.CHAINS, convergence=table, divergences=divergences)
    raise FitError(
        f"The fit failed its convergence checks ({'; '.join(problems)}), so there is no result. The data may be too "
        "thin for this model: remove a term, or choose the geography-only model."
    )


@one_blas_thread
def approximate_fit(spec: Specification, draws: int = 400) -> Fit:
    """Exact draws of the coefficients with the variances held at their mode: for the many refits of a simulation."""
    design = Design(spec)
    mode = find_mode(design)
    factors = collapsed.factorise(mode.theta, mode.moments, mode.prior)
    noise = np.random.default_rng(spec.model.seed).standard_normal((len(mode.coefficients), draws // 2))
    coefficients = collapsed.coefficients(factors, mode.prior, np.hstack([noise, -noise]))
    return assemble(design, mode, np.tile(mode.theta[:, None], coefficients.shape[1]), coefficients.astype(np.float32))


def assemble(design: Design, mode: Mode, theta: np.ndarray, coefficients: np.ndarray) -> Fit:
    natural = np.where(mode.prior.is_share[:, None], expit(theta), np.exp(theta))
    variances = dict(zip(design.parameters, natural, strict=True))
    if design.units.size == len(design.values):
        del variances["rho"]  # one period says nothing about it, and it changes nothing
    features = collapsed.features(theta)
    components = tuple(
        Component(
            columns.name,
            columns.term.factors,
            columns.levels,
            coefficients[columns.span],
            columns.basis,
            sd=np.exp(design.loading(columns) @ features / 2).astype(np.float32) if columns.basis is None else None,
            columns=tuple(columns.term.basis)
            if columns.name == "covariates" and columns.term.basis is not None
            else (),
        )
        for columns in design.columns
    )
    offset = design.centre + (_calibration(design, coefficients) if design.log_link else 0)
    components[0].coefficients[:] += offset
    model = design.spec.model
    subarea_sd = _subarea_sd(design, mode, float(variances.get("sd(area)", np.array(design.spread)).mean()))
    return Fit(model.target, model.seed, 1, components, variances, pd.DataFrame(), 0, subarea_sd)


def _calibration(design: Design, coefficients: np.ndarray) -> float:
    """The log of the factor that makes the predictions add up to the sample's own total.

    Shrinking on the log scale does not preserve totals. A few draws are enough for the small convexity term.
    """
    cells = Grouping(design.spec.cells, list({factor: 0 for term in design.spec.terms for factor in term.factors}))
    few = coefficients[:, :: max(coefficients.shape[1] // 128, 1)].astype(float)
    few += (coefficients.mean(1, dtype=float) - few.mean(1))[:, None]
    users, predicted = cells.sum(design.users), 0.0
    for start in range(0, cells.size, 20_000):
        rows = slice(start, start + 20_000)
        predicted += users[rows] @ np.exp(design.linear_predictor(few, cells.member[rows])).mean(1)
    return float(np.log(users.sum() / predicted))


def _subarea_sd(design: Design, mode: Mode, area_sd: float) -> float:
    """How far subareas' true means stray from the model's, by the DerSimonian-Laird moment estimator.

    Without it, an interval for a subarea would claim the precision of its whole area. Where the cells cannot tell
    such differences from noise, subareas are taken to differ as much as areas do.
    """
    cells, units = design.spec.cells, design.units
    if any(term.factors == ("subarea",) for term in design.spec.terms):
        return 0.0
    if "subarea" not in cells:
        return area_sd
    subareas = Grouping(cells.iloc[units.member], ["area", "subarea"])
    areas = Grouping(subareas.table(), ["area"])
    freedom = subareas.size - areas.size
    if units.size < 2 * subareas.size or not freedom:
        return area_sd
    residuals = units.mean(mode.response - design.linear_predictor(mode.coefficients), design.weights)
    precision = design.unit_weights / collapsed.stratum_variance(mode.theta, units.sum())
    means, weights = subareas.mean(residuals, precision), subareas.sum(precision)
    # Sigma has absorbed some of these differences, so the noise is measured again within subareas.
    noise = precision @ (residuals - means[subareas.index]) ** 2 / (units.size - subareas.size)
    excess = weights @ (means - areas.mean(means, weights)[areas.index]) ** 2 - freedom * noise
    scale = weights.sum() - (areas.sum(weights**2) / areas.sum(weights)).sum()
    variance, se = max(excess, 0) / scale, np.sqrt(2 * freedom) * noise / scale
    if variance > 2 * se:
        return float(np.sqrt(variance))
    # No sign of differences counts as none only if the data could have shown any that matter.
    return 0.0 if variance + 2 * se < NEGLIGIBLE_SD**2 else float(np.sqrt(variance + se))
