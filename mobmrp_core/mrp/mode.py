"""The posterior mode: where the log link is linearised, and where the chains start."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from mobmrp_core.errors import FitError, InputError, MobmrpError
from mobmrp_core.inputs.grouping import Grouping, people
from mobmrp_core.mrp import collapsed
from mobmrp_core.mrp.collapsed import Moments, Prior
from mobmrp_core.mrp.design import Design

MAX_STEPS = 300
FEW_USERS = 20
# A cell's mean this many times under the overall one can only come from an effect that is running off to -infinity.
LOG_VANISHING = -np.log(1e5)


@dataclass(frozen=True)
class Mode:
    theta: np.ndarray
    coefficients: np.ndarray
    response: np.ndarray  # the working response under a log link
    moments: Moments
    prior: Prior


def find_mode(design: Design) -> Mode:
    """Alternate between the variances and, under a log link, the working response (Breslow and Clayton 1993)."""
    if design.log_link:
        ratio = _relative_values(design)
        response = ratio - 1
    else:
        response = design.values - design.centre
    prior = design.prior(response)
    theta = np.where(prior.is_share, 0, np.log(prior.scale))
    theta[2:] -= ~prior.is_share[2:]
    predictor = np.zeros(len(response))
    for number in itertools.count():
        if design.log_link:
            predictor, response = _linearise(design, ratio, predictor, theta, prior)
        moments = design.moments(response)
        best = _best_variances(theta, moments, prior)
        # Thin data can swing between noisy users and unlike areas for ever. Shrinking steps settle between the two.
        step = (best - theta) / max(number - 1, 1)
        if not design.log_link or np.abs(step).max() < 0.05:
            break
        theta = theta + step
    return Mode(best, _mean(design, best, moments, prior), response, moments, prior)


def _relative_values(design: Design) -> np.ndarray:
    """Values over their mean. A few users who are all at zero get a tenth of one average person between them.

    Like a continuity correction, that keeps their area's effect finite when little else pins the variances down.
    """
    areas = Grouping(design.spec.cells, ["area"])
    by_chance = (areas.sum(design.values) == 0) & (areas.sum(people(design.spec.cells)) < FEW_USERS)
    return design.values / np.exp(design.centre) + (0.1 * by_chance / areas.sum(design.users))[areas.index]


def _mean(design: Design, theta: np.ndarray, moments: Moments, prior: Prior) -> np.ndarray:
    return collapsed.coefficients(collapsed.factorise(theta, moments, prior), prior, design.zeros(prior))


def _best_variances(start: np.ndarray, moments: Moments, prior: Prior) -> np.ndarray:
    # Log sigma and logit rho are far better determined than the rest; the optimiser works in rough SDs.
    unit = np.full(len(start), 0.3)
    unit[:2] = 1 / np.sqrt(1 + moments.count.sum()), 3 / np.sqrt(9 + moments.count[0])

    def objective(step: np.ndarray) -> float:
        try:
            return collapsed.potential(start + unit * step, moments, prior)
        except np.linalg.LinAlgError:
            return 1e100

    bounds = np.column_stack([(-14 - start) / unit, (14 - start) / unit])
    options = {"eps": 1e-4, "gtol": 0.05, "ftol": 0}
    return start + unit * minimize(objective, 0 * start, method="L-BFGS-B", bounds=bounds, options=options).x


def _linearise(
    design: Design, ratio: np.ndarray, predictor: np.ndarray, theta: np.ndarray, prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    """Fisher scoring for a variance of mu^2 sigma^2 / n. It overshoots on heavy tails, so the steps are damped."""
    damping, last = 1.0, np.zeros(len(ratio))
    for _ in range(MAX_STEPS):
        response = predictor + ratio * np.exp(-predictor) - 1
        step = design.linear_predictor(_mean(design, theta, design.moments(response), prior)) - predictor
        size = np.abs(step).max()
        if size < 2e-4:
            return predictor, response
        if step @ last < -0.5 * (last @ last):
            damping /= 2
        predictor, last = predictor + step * min(damping, 1 / size), step
        if predictor.min() < LOG_VANISHING:
            break
    raise _unsettled(design, predictor)


def _unsettled(design: Design, predictor: np.ndarray) -> MobmrpError:
    for columns in design.columns:
        level = columns.index[predictor.argmin()]
        if not design.values[columns.index == level].any():
            return InputError(
                f"Every user of {columns.name} {' / '.join(columns.levels[level])!r} has the value 0, which no "
                "positive mean can explain. If 0 stands for a missing value there, remove those rows."
            )
    return FitError(
        "The model's means did not settle: some cells are thousands of times larger than others. Check the data "
        "for mixed units or codes for missing values, or choose the geometric target."
    )


def curvature(mode: Mode, step: float = 0.02) -> np.ndarray:
    """The Laplace covariance of `theta`, kept within what the priors alone would allow."""
    moves = step * np.eye(len(mode.theta))
    centre = collapsed.potential(mode.theta, mode.moments, mode.prior)

    def rise(move: np.ndarray) -> float:
        sides = (collapsed.potential(mode.theta + sign * move, mode.moments, mode.prior) for sign in (1, -1))
        return (sum(sides) - 2 * centre) / step**2

    hessian = np.diag([rise(move) for move in moves])
    for i, j in zip(*np.triu_indices(len(moves), 1), strict=True):
        hessian[i, j] = hessian[j, i] = (rise(moves[i] + moves[j]) - hessian[i, i] - hessian[j, j]) / 2
    values, vectors = np.linalg.eigh(hessian)
    return (vectors / np.maximum(values, 0.3)) @ vectors.T
