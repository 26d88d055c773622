"""A fit read against a frame, for one period."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.checked import Inputs
from mobmrp_core.mrp.cache import cached_fit
from mobmrp_core.mrp.decomposition import decompose
from mobmrp_core.mrp.disclosure import Protection, Rules, withhold
from mobmrp_core.mrp.domains import LEVELS, available_levels, domain_table, population_cells
from mobmrp_core.mrp.effects import effect_table
from mobmrp_core.mrp.model import TARGETS, Model, Specification, specify
from mobmrp_core.mrp.periods import Period, choose_period, select
from mobmrp_core.mrp.posterior import Fit
from mobmrp_core.mrp.poststratify import Domains, poststratify

DEFAULT_INTERVAL = 0.94


@dataclass(frozen=True, eq=False)
class Result:
    """Tables are made when first read. `dataclasses.replace` gives another frame, period or interval, with no refit."""

    inputs: Inputs
    model: Model
    fit: Fit
    period: Period
    interval: float = DEFAULT_INTERVAL
    rules: Rules = field(default_factory=Rules)

    def __post_init__(self) -> None:
        if not 0 < self.interval < 1:
            raise InputError(f"The interval is {self.interval}. Give a probability between 0 and 1, such as 0.94.")

    @property
    def target(self) -> str:
        """`geometric` whenever the data has only `mean_log`, whatever was asked for."""
        return self.fit.target

    @property
    def quantity(self) -> str:
        """Such as "mean radius of gyration"."""
        return f"{TARGETS[self.target]} {self.inputs.metric.name}"

    @cached_property
    def specification(self) -> Specification:
        return specify(self.inputs, self.model)

    @cached_property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """Each level that has estimates, with its keys."""
        return available_levels(self.inputs, self.fit)

    def domains(self, level: str) -> Domains:
        """The posterior draws of one level's estimates."""
        return self.many_domains([level])[0]

    def many_domains(self, levels: list[str]) -> list[Domains]:
        """Those that are not yet at hand come from one pass over the draws."""
        if unknown := set(levels) - set(self.levels):
            raise InputError(f"There is no level {unknown.pop()!r}. Choose one of: {', '.join(self.levels)}.")
        if new := [level for level in levels if level not in self._domains]:
            made = poststratify(self.fit, population_cells(self.inputs, self.period), [self.levels[x] for x in new])
            self._domains.update(zip(new, made, strict=True))
        return [self._domains[level] for level in levels]

    @cached_property
    def _domains(self) -> dict[str, Domains]:
        return {}

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The analyst's working table. Rows flagged confidential still hold their observed figures."""
        table = domain_table(self, self.levels)
        self._domains.pop("subarea", None)  # up to 100 MB, which few pages need
        return table

    @cached_property
    def published(self) -> pd.DataFrame:
        """`estimates` with the confidential figures withheld: what pages, files and reports show."""
        return withhold(self.estimates)

    def published_among(self, level: str, where: dict[str, str]) -> pd.DataFrame:
        """The rows of one level, for only the people with the folded labels in `where`."""
        if not where:
            return self.published[self.published["level"] == level]
        return withhold(domain_table(self, {level: LEVELS[level]}, where))

    @cached_property
    def protection(self) -> Protection:
        return Protection(select(self.inputs.cells, self.period), self.rules)

    @cached_property
    def decomposition(self) -> pd.DataFrame:
        """step, label, value. The steps that would give back a withheld overall figure are withheld too."""
        steps = decompose(self.inputs, self.fit, self.period)
        observed = steps["step"].isin(["naive", "scale", "smoothing"]) & bool(self.protection.withheld([]))
        return steps.assign(value=steps["value"].mask(observed))

    @cached_property
    def effects(self) -> pd.DataFrame:
        return effect_table(self.inputs, self.fit, self.interval)

    @property
    def diagnostics(self) -> pd.DataFrame:
        """parameter, mean, sd, r_hat, ess_bulk, ess_tail, divergences"""
        return self.fit.convergence.assign(divergences=self.fit.divergences)

    @property
    def join_report(self) -> pd.DataFrame:
        return self.inputs.report.unmatched


def correct(
    inputs: Inputs,
    model: Model,
    period: Period | None = None,
    interval: float = DEFAULT_INTERVAL,
    rules: Rules | None = None,
) -> Result:
    """Fit `model` to checked inputs, or find the fit in the cache."""
    spec = specify(inputs, model)
    period = choose_period(inputs) if period is None else period
    return Result(inputs, spec.model, cached_fit(spec), period, interval, rules or Rules())
