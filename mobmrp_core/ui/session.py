"""One visitor's study and uploads: kept across pages in the session, and across restarts on disk."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import streamlit as st

from mobmrp_core.errors import InputError
from mobmrp_core.study.store import Draft, Store
from mobmrp_core.study.study import Study
from mobmrp_core.ui.server import COOKIE, opening_study
from mobmrp_core.ui.text import markdown

T = TypeVar("T")
KEPT_VALUES = 24
_OPEN: WeakValueDictionary[Path, Workspace] = WeakValueDictionary()


def store() -> Store | None:
    """None where the browser keeps no cookie or the disk takes no files."""
    token = st.context.cookies.get(COOKIE)
    if not isinstance(token, str) or len(token) < 32:
        return None
    # Work on a study named on the command line is kept apart, so that the named file is what opens.
    if opened := os.environ.get("MOBMRP_STUDY"):
        token += opened + str(Path(opened).stat().st_mtime_ns if Path(opened).exists() else "")
    try:
        return Store(token)
    except OSError:
        return None


class Workspace:
    """The visitor's study and draft, and how much of them is on disk."""

    def __init__(self, store: Store | None) -> None:
        self.store, self._writing = store, threading.Lock()
        self.load()

    def load(self) -> None:
        stored, self.draft, self.problem = None, Draft(), ""
        if self.store:
            try:
                stored = self.store.load_study()
            except InputError as error:
                st.warning(markdown(f"{error} It is kept as {self.store.set_aside().name}."))
            try:
                self.draft = self.store.load_draft()
            except InputError as error:
                st.warning(markdown(error))
        with st.spinner("Fitting the demo for the first time…"):
            self.study = stored or opening_study()
        self._saved = self._snapshot()

    def _snapshot(self) -> tuple[Study, dict[str, Any], dict[str, Any]]:
        return self.study, dict(self.draft.files), dict(self.draft.choices)

    def save(self) -> None:
        """Write what has changed. It calls nothing of Streamlit's, so it can run after `st.stop`."""
        with self._writing:  # a run that a click interrupted may still be saving
            self._write(self._snapshot())

    def _write(self, now: tuple[Study, dict[str, Any], dict[str, Any]]) -> None:
        if self.store is None:
            self.problem = "Your work cannot be stored on this server, so a refresh will lose it."
            return
        self.store.visit()
        try:
            if now[0] is not self._saved[0]:
                self.store.save_study(self.study)
            if now[1] != self._saved[1]:
                self.store.save_files(self.draft)
            if now[2] != self._saved[2]:
                self.store.save_choices(self.draft)
        except InputError as error:
            self.problem = f"Your latest changes are not stored: {error}"
        else:
            self._saved, self.problem = now, ""


def workspace() -> Workspace:
    """The tabs of one browser share it, or each would overwrite what the others stored."""
    if "workspace" not in st.session_state:
        if disk := store():
            st.session_state.workspace = _OPEN.get(disk.folder) or _OPEN.setdefault(disk.folder, Workspace(disk))
        else:
            st.session_state.workspace = Workspace(None)
    return st.session_state.workspace


def study() -> Study:
    return workspace().study


def set_study(new: Study) -> None:
    workspace().study = new


def update(**changes: Any) -> None:
    """Change fields of the study. It is written to disk when the page has been drawn."""
    set_study(replace(study(), **changes))


def draft() -> Draft:
    return workspace().draft


def forget() -> None:
    """Delete everything that is stored for this visitor, and go back to the opening study."""
    if disk := workspace().store:
        disk.delete()
    workspace().load()
    st.session_state.clear()


def remembered(name: str, key: Hashable, make: Callable[[], T]) -> T:
    """`make()`, kept in this visitor's session while `key` is the same. Streamlit's own caches are shared by all."""
    kept: dict[Hashable, Any] = st.session_state.setdefault("remembered", {})
    if (name, key) not in kept:
        value = make()
        for stale in list(kept)[:-KEPT_VALUES]:
            del kept[stale]
        kept[name, key] = value
    kept[name, key] = kept.pop((name, key))
    return kept[name, key]


def recalled(name: str, key: Hashable) -> Any:
    """What `remembered` holds for this key, or None."""
    return st.session_state.get("remembered", {}).get((name, key))
