"""Inputs whose value lives outside Streamlit's session state, which forgets it on a page switch or refresh."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from mobmrp_core.ui import session


def bound(widget: Any, label: str, name: str, value: Any, store: Callable[[Any], object], /, **style: Any) -> Any:
    """A Streamlit input that shows `value`, wherever else that is changed, and hands its own changes to `store`."""
    key = f"bound {name}"
    st.session_state[key] = value
    return widget(label, key=key, on_change=lambda: store(st.session_state[key]), **style)


def kept(
    widget: Any, label: str, name: str, default: Any = None, options: Sequence[Any] | None = None, /, **style: Any
) -> Any:
    """An input bound to the visitor's draft. `name` is in the draft only once changed."""
    value = session.draft().choices.get(name, default)
    if options is not None:
        value, style["options"] = value if value in options else default, options
    return bound(widget, label, name, value, lambda new: session.draft().choices.update({name: new}), **style)
