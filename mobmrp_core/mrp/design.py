"""Lay a specification out as columns, and reduce its cells to the moments that the likelihood needs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, helmert

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.checked import PERIOD_KEYS
from mobmrp_core.inputs.grouping import Grouping, Level, indicators, unit_keys
from mobmrp_core.mrp.collapsed import Moments, Prior, coefficient_count
from mobmrp_core.mrp.model import Specification, Term

MAX_DENSE_COLUMNS = 320
MIN_SPREAD = 0.05
# Added to each observation's squared residual, so that cells the model fits exactly still give a proper posterior.
NOISE_FLOOR = 1e-9


@dataclass(eq=False)
class Columns:
    """One term's columns. Its effects by level are `basis @ coefficients`, or the coefficients with no basis."""

    name: str
    term: Term
    levels: list[Level]
    index: np.ndarray  # each cell's level
    basis: np.ndarray | None
    sd: float = 1.0  # of a fixed term's prior
    features: tuple[tuple[int, int], ...] = ()  # of a pooled term's log variance: (reading, parameter)
    start: int = 0

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + (len(self.levels) if self.basis is None else self.basis.shape[1]))


def padded(size: int, step: int) -> int:
    """Round a size up, so that similar data reuses one compiled sampler."""
    return -(-size // step) * step


class Design:
    """Fixed columns come first, then pooled dense ones, then the nested diagonal blocks."""

    def __init__(self, spec: Specification) -> None:
        self.spec = spec
        cells = spec.cells
        self.log_link = spec.model.target == "mean"
        self.values, self.weights = spec.values, spec.weights
        self.users = cells["users"].to_numpy(dtype=float)
        self.units = Grouping(cells, unit_keys(cells))
        self.unit_weights = self.units.sum(self.weights)
        self.centre, self.spread = self._location_and_spread()

        self.parameters = {"sigma": 1.0, "rho": 1.0}  # the variance parameters, with their prior scales
        self.columns = [columns for term in spec.terms for columns in self._expand(term)]
        self._lay_out()
        self._reduce()

    def _location_and_spread(self) -> tuple[float, float]:
        centre = np.average(self.values, weights=self.users)
        logs = self.values
        if self.log_link:
            if centre == 0:
                raise InputError(
                    "Every value in the data is 0, so there is nothing to correct. Check the value column."
                )
            logs = np.log(self.values + centre / 10)  # the offset keeps zeros finite
        spread = np.sqrt(np.average((logs - np.average(logs, weights=self.users)) ** 2, weights=self.users))
        return float(np.log(centre) if self.log_link else centre), max(float(spread), MIN_SPREAD)

    def _expand(self, term: Term) -> list[Columns]:
        cells, priors = self.spec.cells, self.spec.model.priors
        seen = Grouping(cells, term.factors)

        def over(name: str, levels: list[Level], basis: np.ndarray) -> Columns:
            position = {level: row for row, level in enumerate(levels)}
            return Columns(name, term, levels, np.array([position[level] for level in seen.levels])[seen.index], basis)

        if term.kind == "fixed":
            labels = [[level[0] for level in Grouping(cells, [factor]).levels] for factor in term.factors]
            _require_few(int(np.prod([len(levels) - 1 for levels in labels])))
            # Orthonormal contrasts give every label the same prior, whichever sorts first.
            contrasts = reduce(np.kron, [np.ones((1, 1)), *(helmert(len(levels)).T for levels in labels)])
            fixed = over(term.name, list(product(*labels)), contrasts)
            fixed.sd = (priors.interactions if len(labels) > 1 else priors.effects) * self.spread
            return [fixed]

        variance = (0, len(self.parameters))
        scale = priors.covariates if term.kind == "covariates" else priors.pooled
        self.parameters[f"sd({term.name})"] = scale * self.spread
        pooled = Columns(term.name, term, seen.levels, seen.index, None, features=(variance,))
        if term.basis is None:
            return [pooled]
        confined = over(term.name, [(label,) for label in term.basis.index], term.basis.to_numpy(dtype=float))
        if term.kind == "covariates":
            return [replace(confined, features=(variance,))]
        share = len(self.parameters)
        self.parameters[f"phi({term.name})"] = 1.0
        return [
            replace(pooled, features=(variance, (2, share))),
            replace(confined, name=f"{term.name} (spatial)", features=(variance, (1, share))),
        ]

    def _lay_out(self) -> None:
        self.blocks: list[Columns] = []
        for columns in sorted(self.columns, key=lambda columns: -len(columns.levels)):
            timeless = not set(columns.term.factors) & set(PERIOD_KEYS)
            if columns.basis is None and timeless and (not self.blocks or _nests(self.blocks[-1], columns)):
                self.blocks.append(columns)
        fixed = [columns for columns in self.columns if not columns.features]
        pooled = [columns for columns in self.columns if columns.features and columns not in self.blocks]
        self.dense = fixed + pooled
        self.fixed_width = _place(fixed, 0, 16)
        self.dense_width = end = _place(pooled, self.fixed_width, 8)
        _require_few(self.dense_width)
        self.block_widths = []
        for block in self.blocks:
            end = _place([block], end, 64)
            self.block_widths.append(end - block.start)

    def _reduce(self) -> None:
        """The cross-products that do not involve the response."""
        sizes = [len(columns.levels) for columns in self.dense]
        starts = np.cumsum([0, *sizes])
        self._indicators = indicators([columns.index for columns in self.dense], sizes)
        self._basis = np.zeros((starts[-1], self.dense_width))
        placed = np.concatenate([np.arange(columns.span.start, columns.span.stop) for columns in self.dense])
        self._basis[:, placed] = block_diag(
            *(np.eye(len(columns.levels)) if columns.basis is None else columns.basis for columns in self.dense)
        )
        weighted = sparse.diags_array(self.weights) @ self._indicators
        self._unit_sums = (self.units.matrix() @ weighted) @ self._basis

        periods, stratum = np.unique(self.units.sum(), return_inverse=True)
        self._stratum = stratum + 1
        strata, width = padded(len(periods) + 1, 8), self.dense_width + 1
        levels = self.block_widths[0] if self.blocks else 1
        level = self.blocks[0].index[self.units.member] if self.blocks else np.zeros(self.units.size, dtype=int)
        self._by_level = sparse.csr_array(
            (np.ones(self.units.size), (self._stratum * levels + level, np.arange(self.units.size))),
            shape=(strata * levels, self.units.size),
        )
        gram, cross = np.zeros((strata, width, width)), np.zeros((strata, levels, width))
        for k in range(1, len(periods) + 1):
            sums = self._unit_sums[self._stratum == k]
            gram[k, :-1, :-1] = sums.T @ (sums / self.unit_weights[self._stratum == k, None])
        cross[..., :-1] = (self._by_level @ self._unit_sums).reshape(strata, levels, -1)
        count = np.bincount(self._stratum, minlength=strata).astype(float)
        count[0] = len(self.weights) - self.units.size
        if count[0]:
            total = self._basis.T @ ((self._indicators.T @ weighted) @ self._basis)
            gram[0, :-1, :-1] = total - gram[1:, :-1, :-1].sum(0)
        weight = (self._by_level @ self.unit_weights).reshape(strata, levels)
        self._moments = Moments(gram, cross, weight, count, np.pad(periods, (1, strata - len(periods) - 1)) * 1.0)

    def moments(self, response: np.ndarray) -> Moments:
        """The moments for a response on the log scale, less `centre`."""
        gram, cross, _, count, _ = self._moments
        gram, cross = gram.copy(), cross.copy()
        totals = self.units.sum(self.weights * response)
        means = totals / self.unit_weights
        by_stratum = sparse.csr_array((means, (self._stratum, np.arange(len(means)))), shape=(len(count), len(means)))
        within = response - means[self.units.index]
        border = by_stratum @ self._unit_sums
        border[0] = (self._indicators.T @ (self.weights * within)) @ self._basis
        squares = by_stratum @ totals
        squares[0] = self.weights @ within**2
        gram[:, -1, :-1] = gram[:, :-1, -1] = border
        gram[:, -1, -1] = squares + NOISE_FLOOR * count * self.weights.mean()
        cross[..., -1] = (self._by_level @ totals).reshape(cross.shape[:2])
        return self._moments._replace(gram=gram, cross=cross)

    def prior(self, response: np.ndarray) -> Prior:
        """Priors scaled to the data; docs/methods.md lists them."""
        size = len(self.parameters)
        base, loading = np.zeros(self.dense_width), np.zeros((self.dense_width, 3 * size))
        for columns in self.dense:
            base[columns.span] = 0 if columns.features else 2 * np.log(columns.sd)
            loading[columns.span] = self.loading(columns)
        parents = [np.zeros(width, dtype=np.int32) for width in self.block_widths]
        for inner, outer, parent in zip(self.blocks, self.blocks[1:], parents, strict=False):
            parent[inner.index] = outer.index
        scale = np.array(list(self.parameters.values()))
        scale[0] = self._rough_sigma(response)
        block_loading = np.array([self.loading(block) for block in self.blocks]).reshape(-1, 3 * size)
        is_share = np.array([name.startswith(("rho", "phi")) for name in self.parameters])
        return Prior(base, loading, block_loading, tuple(parents), scale, is_share)

    def loading(self, columns: Columns) -> np.ndarray:
        loading = np.zeros((3, len(self.parameters)))
        for feature in columns.features:
            loading[feature] = 1
        return loading.ravel()

    def _rough_sigma(self, response: np.ndarray) -> float:
        areas = Grouping(self.spec.cells, ["area"])
        if self.units.size == areas.size:
            return 1.0  # nothing varies within an area; one person's mobility typically has a CV near 1
        deviations = response - areas.mean(response, self.weights)[areas.index]
        return max(float(np.sqrt(self.weights @ deviations**2 / (len(response) - areas.size))), MIN_SPREAD)

    def linear_predictor(self, coefficients: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Each cell's mean on the log scale, less `centre`: (cells,) or (cells, draws)."""
        indicators = self._indicators if isinstance(rows, slice) and rows == slice(None) else self._indicators[rows]
        total = indicators @ (self._basis @ coefficients[: self.dense_width])
        for block in self.blocks:
            total += coefficients[block.start + block.index[rows]]
        return total

    def zeros(self, prior: Prior) -> np.ndarray:
        return np.zeros(coefficient_count(prior))


def _place(terms: list[Columns], start: int, step: int) -> int:
    end = start
    for columns in terms:
        columns.start = end
        end = columns.span.stop
    return start + padded(end - start, step)


def _nests(inner: Columns, outer: Columns) -> bool:
    parent = np.zeros(len(inner.levels), dtype=int)
    parent[inner.index] = outer.index
    return bool((parent[inner.index] == outer.index).all())


def _require_few(columns: int) -> None:
    if columns > MAX_DENSE_COLUMNS:
        raise InputError(
            f"The model would have {columns:,} coefficients besides those for places, and the limit is "
            f"{MAX_DENSE_COLUMNS}. Check that group, gender and the periods are mapped to the right columns, "
            "merge labels, or remove a term."
        )
