"""The choices that hold on every page: which fit, which period, and how wide the intervals are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from mobmrp_core.figures.wording import level_name
from mobmrp_core.inputs.checked import PERIOD_KEYS
from mobmrp_core.mrp.model import TARGETS
from mobmrp_core.mrp.periods import ALL, period_labels, select
from mobmrp_core.ui import session

INTERVALS = (0.5, 0.8, 0.9, 0.94, 0.95, 0.99)


def bound(label: str, options: Sequence[Any], value: Any, store: Callable[[Any], None], **style: Any) -> None:
    """A box that shows a field of the study, wherever else that is changed."""
    key = f"bound {label}"
    st.session_state[key] = value
    st.selectbox(label, options, key=key, on_change=lambda: store(st.session_state[key]), **style)


def view_controls() -> None:
    study = session.study()
    if study.model is None:
        return
    corner = st.container(horizontal=True, horizontal_alignment="right", key="view")
    with corner.popover("Model and period", icon=":material/tune:"):
        models = {f"{model.label} ({TARGETS[model.target]})": model for model in study.fits}
        shown = next(name for name, model in models.items() if model == study.model)
        bound("Model on show", list(models), shown, lambda name: session.update(model=models[name]))
        for key in PERIOD_KEYS:
            if key in study.inputs.cells:
                _period(key)
        widths = sorted({*INTERVALS, study.interval})
        bound(
            "Interval",
            widths,
            study.interval,
            lambda width: session.update(interval=width),
            format_func="{:.0%}".format,
        )


def _period(key: str) -> None:
    study = session.study()
    others = {other: label for other, label in study.period.items() if other != key}
    names = {label: study.inputs.labels[key][label] for label in period_labels(select(study.inputs.cells, others), key)}

    def store(label: str) -> None:
        session.update(period=others if label == ALL else others | {key: label})

    names[ALL] = "All"
    bound(
        level_name(key.replace("_", " ")),
        list(names),
        study.period.get(key, ALL),
        store,
        format_func=names.get,
    )
