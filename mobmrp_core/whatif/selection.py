"""Selection that the census cannot see: non-customers who differ from customers like them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mobmrp_core.errors import InputError
from mobmrp_core.mrp.poststratify import Domains
from mobmrp_core.mrp.result import Result
from mobmrp_core.whatif.population import by_label
from mobmrp_core.whatif.scenario import Selection


def unseen_part(result: Result, scenario: Selection, levels: list[str]) -> list[Domains]:
    """The part of each domain's figure that the affected non-customers make up: a gap adds this times itself."""
    inputs, frame = result.inputs, result.inputs.frame
    affected = 1 - _customer_share(result, scenario.customer_share)
    for key, label in scenario.among.items():
        affected = affected * by_label(inputs, key, {label: 1.0}, 0.0)[frame[key].array.codes]
    unseen = replace(result, inputs=replace(inputs, frame=frame.assign(population=frame["population"] * affected)))
    parts = []
    for level, whole in zip(levels, result.many_domains(levels), strict=True):
        estimate, draws = np.zeros_like(whole.estimate), np.zeros_like(whole.draws)
        if unseen.inputs.frame["population"].any():
            part = unseen.many_domains(levels)[levels.index(level)]
            rows = whole.rows(part.levels)
            share = part.population / whole.population[rows]
            estimate[rows], draws[rows] = share * part.estimate, share[:, None] * part.draws
        parts.append(replace(whole, estimate=estimate, draws=draws))
    return parts


def _customer_share(result: Result, overall_share: float | None) -> np.ndarray:
    """For each row of the frame. It varies by group only, from published counts, so it gives no small count away."""
    if overall_share is not None and not 0 <= overall_share <= 1:
        raise InputError(f"The customers' share is {overall_share}. Give a fraction from 0 to 1.")
    table, frame = result.published, result.inputs.frame
    penetration = (table["users"] / table["population"]).set_axis(table["key"])
    overall = np.nan_to_num(penetration.iloc[0])
    share = np.full(len(frame), overall)
    if "group" in frame:
        by_group = penetration[(table["level"] == "group").to_numpy()]
        share = frame["group"].astype(str).map(result.inputs.labels["group"]).map(by_group).fillna(overall).to_numpy()
    if overall_share is not None:
        share = share * overall_share / overall if overall else share + overall_share
    return share.clip(0, 1)


def tipping_gap(result: Result, unseen: Domains, threshold: float) -> float:
    """The gap at which the overall estimate equals `threshold`; NaN if no possible gap takes it there."""
    gap = (threshold - result.domains("overall").estimate[0]) / unseen.estimate[0] if unseen.estimate[0] else np.nan
    return gap if gap > -1 else np.nan
