"""What to fit: the user's choice of model, and the terms that it stands for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.checked import PERIOD_KEYS, PERSON_KEYS, PLACE_KEYS, Inputs
from mobmrp_core.inputs.grouping import cell_keys, pool

MODELS = {"full": "Full MRP", "geography": "Geography-only MRP", "spatial": "Spatial MRP"}
TARGETS = {"mean": "mean", "geometric": "geometric mean"}
RESPONSES = {"mean": "mean", "geometric": "mean_log"}


@dataclass(frozen=True)
class Priors:
    """Prior standard deviations on the log scale, as multiples of the spread of the cells' values."""

    effects: float = 2.5
    interactions: float = 0.5
    covariates: float = 0.5
    pooled: float = 1.0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not (math.isfinite(value) and value > 0):
                raise InputError(f"The prior scale for {name} is {value}. Give a number above zero.")


@dataclass(frozen=True)
class Model:
    """A named model and what the user adds to it. A term is a column, or columns joined by a colon."""

    name: str = "full"
    target: str = "mean"
    seed: int = 0
    fixed: tuple[str, ...] = ()
    pooled: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    priors: Priors = Priors()
    weighted: bool = True

    def __post_init__(self) -> None:
        for what, value, known in (("model", self.name, MODELS), ("target", self.target, TARGETS)):
            if value not in known:
                raise InputError(f"There is no {what} called {value!r}. Choose one of: {', '.join(known)}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed is {self.seed}. Give a whole number from 0 to {2**32 - 1}.")

    @property
    def customised(self) -> bool:
        return self != Model(self.name, self.target, self.seed)

    @property
    def label(self) -> str:
        added = [*self.fixed, *(f"pooled {term}" for term in self.pooled), *self.covariates]
        changes = ["own priors"] * (self.priors != Priors()) + ["unweighted"] * (not self.weighted)
        return ", ".join([" + ".join([MODELS[self.name], *added]), *changes])


@dataclass(frozen=True, eq=False)
class Term:
    """An effect for each combination of `factors`; with no factors, the intercept.

    `basis`, indexed by the labels of a single factor, confines the effects to its columns: covariates, whose
    slopes are pooled, or the scaled eigenvectors of the neighbour graph for a BYM2 term.
    """

    factors: tuple[str, ...]
    kind: Literal["fixed", "pooled", "covariates", "bym2"] = "fixed"
    basis: pd.DataFrame | None = None

    @property
    def name(self) -> str:
        return self.kind if self.kind == "covariates" else ":".join(self.factors) or "intercept"


@dataclass(frozen=True, eq=False)
class Specification:
    """Everything that a fit depends on."""

    model: Model
    cells: pd.DataFrame
    terms: tuple[Term, ...]

    @property
    def values(self) -> np.ndarray:
        """The response: each cell's `mean` or `mean_log`."""
        return self.cells[RESPONSES[self.model.target]].to_numpy(dtype=float)

    @property
    def weights(self) -> np.ndarray:
        return self.cells["users"].to_numpy(dtype=float) if self.model.weighted else np.ones(len(self.cells))

    def without(self, name: str) -> Specification:
        return replace(self, terms=tuple(term for term in self.terms if term.name != name))


def shared_factors(inputs: Inputs) -> list[str]:
    """The kinds of person that both the data and the frame tell apart."""
    return [key for key in (*PERSON_KEYS, *inputs.extras) if key in inputs.cells and key in inputs.frame]


def usable_models(inputs: Inputs) -> list[str]:
    """The named models that these inputs have the columns for, the usual choice first."""
    needs = {
        "full": set(shared_factors(inputs)) & set(PERSON_KEYS),
        "geography": True,
        "spatial": inputs.shapes,
    }
    return [name for name in MODELS if needs[name]]


def paper_terms(persons: Sequence[str], periods: Sequence[str] = ()) -> list[Term]:
    """Eq. 1: the kinds of person and their interaction, the periods, and a pooled effect of area."""
    crossed = [tuple(persons)] * (len(persons) == 2)
    fixed = [(), *((key,) for key in persons), *crossed, *((key,) for key in periods)]
    return [*map(Term, fixed), Term(("area",), "pooled")]


def specify(inputs: Inputs, model: Model) -> Specification:
    """Turn a choice of model into terms and the cells to fit them on, or say why these inputs cannot bear it."""
    if "mean" not in inputs.cells:
        model = replace(model, target="geometric")
    if RESPONSES[model.target] not in inputs.cells:
        raise InputError(inputs.no_geometric)

    persons = [] if model.name == "geography" else [key for key in shared_factors(inputs) if key in PERSON_KEYS]
    if model.name == "full" and not persons and not model.fixed + model.pooled:
        raise InputError(
            "The full model needs a group or gender column in both the data and the frame, and they share "
            "neither. Map those columns, or choose the geography-only model (model, --model geography)."
        )
    periods = [key for key in PERIOD_KEYS if key in inputs.cells]
    terms = paper_terms(persons, periods)
    terms += [Term(_factors(inputs, text)) for text in model.fixed]
    terms += [Term(_factors(inputs, text), "pooled") for text in model.pooled]
    # A term given twice keeps its last form, so `pooled=["group"]` pools the group effect.
    terms = list({frozenset(term.factors): term for term in terms}.values())
    if model.name == "spatial" or model.covariates:
        from mobmrp_core.mrp.spatial import add_area_terms

        terms = add_area_terms(terms, inputs, model)

    used = {factor for term in terms for factor in term.factors}
    _require_matched_labels(inputs, used.difference(PLACE_KEYS, PERIOD_KEYS))
    keys = [key for key in cell_keys(inputs.cells) if key in used or key in PLACE_KEYS]
    return Specification(model, pool(inputs.cells, keys), tuple(terms))


def _factors(inputs: Inputs, term: str) -> tuple[str, ...]:
    known = [key for key in cell_keys(inputs.cells) if key in inputs.frame or key in PERIOD_KEYS]
    factors = [factor.strip() for factor in term.split(":")]
    for factor in factors:
        if factor not in known:
            raise InputError(
                f"The term {term!r} names {factor!r}, which is not a column of both the data and the frame. "
                f"Choose from: {', '.join(known)}."
            )
    return tuple(key for key in known if key in factors)


def _require_matched_labels(inputs: Inputs, factors: set[str]) -> None:
    unmatched = inputs.report.unmatched
    problems = [
        f"{row.role} {row.label!r} ({row.users:,.0f} users) is in the data but not in the frame"
        if row.found_in == "data"
        else f"{row.role} {row.label!r} ({row.people:,.0f} people) is in the frame but has no users"
        for row in unmatched.itertuples()
        if row.role in factors and (row.found_in == "data" or row.people > 0)
    ]
    if problems:
        raise InputError(
            f"Some labels cannot be matched: {'; '.join(problems[:10])}. Say which labels mean the same "
            "(labels, --label), or choose the geography-only model, which does not need them."
        )
