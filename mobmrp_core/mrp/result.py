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
from mobmrp_core.mrp.domains import LEVELS, available_levels, domain_table
from mobmrp_core.mrp.effects import effect_table
from mobmrp_core.mrp.model import Model, specify
from mobmrp_core.mrp.periods import Period, choose_period, select
from mobmrp_core.mrp.posterior import Fit

DEFAULT_INTERVAL = 0.94


@dataclass(frozen=True, eq=False)
class Result:
    """The tables are made when first read. `dataclasses.replace` gives another frame, period or interval, unrefitted."""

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

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The analyst's working table. Rows flagged confidential still hold their observed figures."""
        return domain_table(self, available_levels(self.inputs, self.fit))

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
        return decompose(self.inputs, self.fit, self.period)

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
