"""Whether the estimates depend on the weights (appendix D.2) or the priors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace

import pandas as pd

from mobmrp_core.checks.verdict import Verdict
from mobmrp_core.errors import FitError
from mobmrp_core.formatting import percent
from mobmrp_core.mrp.model import Priors, Specification
from mobmrp_core.mrp.posterior import Fit
from mobmrp_core.mrp.result import Result

PRIOR_FACTOR = 4


@dataclass(frozen=True, eq=False)
class Sensitivity:
    table: pd.DataFrame  # variant, the overall estimate, lower, upper, and the largest changes
    verdicts: tuple[Verdict, ...]


def sensitivity(result: Result, fit: Callable[[Specification], Fit]) -> Sensitivity:
    model = result.model

    def priors(factor: float) -> Priors:
        return Priors(*(factor * scale for scale in astuple(model.priors)))

    variants = {
        "Unweighted" if model.weighted else "Weighted": replace(model, weighted=not model.weighted),
        f"Priors {PRIOR_FACTOR} times narrower": replace(model, priors=priors(1 / PRIOR_FACTOR)),
        f"Priors {PRIOR_FACTOR} times wider": replace(model, priors=priors(PRIOR_FACTOR)),
    }
    rows = [_changes("As fitted", result, result)]
    for name, variant in variants.items():
        try:
            other = replace(result, model=variant, fit=fit(replace(result.specification, model=variant)))
        except FitError:
            rows.append({"variant": f"{name} (did not converge)"})
        else:
            rows.append(_changes(name, result, other))
    table = pd.DataFrame(rows)
    verdicts = (
        _verdict("Do the weights matter?", "With cells weighted the other way", table.iloc[1:2], table.iloc[0]),
        _verdict(
            "Do the priors matter?",
            f"With priors {PRIOR_FACTOR} times narrower or wider",
            table.iloc[2:],
            table.iloc[0],
        ),
    )
    return Sensitivity(table, verdicts)


def _changes(name: str, base: Result, other: Result) -> dict[str, object]:
    old, new = base.estimates, other.estimates
    change = (new["estimate"] / old["estimate"] - 1).abs()
    overlap = (other.effects["lower"] <= base.effects["upper"]) & (other.effects["upper"] >= base.effects["lower"])
    return {
        "variant": name,
        **new.iloc[0][["estimate", "lower", "upper"]],
        "overall_change": change.iloc[0],
        "largest_area_change": change[old["level"] == "area"].max(),
        "largest_effect_change": (other.effects["mean"] - base.effects["mean"]).abs().max(),
        "effects_overlap": bool(overlap.all()),
    }


def _verdict(title: str, opening: str, variants: pd.DataFrame, base: pd.Series) -> Verdict:
    if variants["estimate"].isna().any():
        return Verdict(title, False, f"Perhaps: {opening.lower()}, a fit did not converge.")
    passed = variants["estimate"].between(base["lower"], base["upper"]).all()
    return Verdict(
        title,
        bool(passed),
        f"{'Little' if passed else 'Yes'}. {opening}, the overall figure moves by "
        f"{percent(variants['overall_change'].max())}, "
        f"which is {'inside' if passed else 'outside'} its interval, and no area by more than "
        f"{percent(variants['largest_area_change'].max())}.",
    )
