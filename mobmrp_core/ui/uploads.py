"""Upload boxes that keep their files, and the widgets that say how to read them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from mobmrp_core.figures.wording import column_title
from mobmrp_core.inputs.files import Upload
from mobmrp_core.inputs.roles import Columns, Role, guess_roles
from mobmrp_core.inputs.tables import ReadOptions, Table, read_table
from mobmrp_core.ui import session
from mobmrp_core.ui.binding import kept
from mobmrp_core.ui.text import markdown

_READING = {
    "decimal": ("Decimal mark", {".": "Point", ",": "Comma"}),
    "separator": ("Separator", {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"}),
    "date_order": ("Dates", {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}),
    "encoding": (
        "Encoding",
        {
            "utf_8": "UTF-8",
            "utf_16": "UTF-16",
            "cp1252": "Windows, Western",
            "cp1250": "Windows, Central European",
            "cp1251": "Windows, Cyrillic",
            "cp1254": "Windows, Turkish",
            "mac_roman": "Mac Roman",
        },
    ),
}


def uploads(slot: str, label: str, help: str = "", several: bool = False) -> list[Upload]:
    """The files in `slot`. Streamlit's own box forgets them on a page switch, so they move to the visitor's draft."""
    draft = session.draft()
    turn = st.session_state.setdefault("uploader turns", {})
    key = f"uploader {slot} {turn.get(slot, 0)}"

    def take() -> None:
        given = st.session_state[key]
        new = [Upload(file.name, file.getvalue()) for file in (given if several else [given]) if file]
        kept = [old for old in draft.files.get(slot, []) if several and old.name not in {file.name for file in new}]
        set_files(slot, kept + new)
        turn[slot] = turn.get(slot, 0) + 1  # a new key empties the box

    with st.container(key=f"upload_{slot}", gap="xsmall"):
        st.file_uploader(label, accept_multiple_files=several, key=key, on_change=take, help=help or None)
        files = draft.files.get(slot, [])
        for number, file in enumerate(files):
            rest = files[:number] + files[number + 1 :]
            style: dict[str, Any] = {
                "icon": ":material/close:",
                "icon_position": "right",
                "help": "Remove this file",
            }
            st.button(
                markdown(file.name),
                key=f"remove {slot} {number}",
                on_click=set_files,
                args=(slot, rest),
                **style,
            )
    return files


def set_files(slot: str, files: list[Upload]) -> None:
    """Choices about a file (those named "slot/file/...") go when it does."""
    draft = session.draft()
    gone = tuple(f"{slot}/{old.name}/" for old in draft.files.get(slot, []) if old not in files)
    draft.files[slot] = files
    draft.choices = {name: value for name, value in draft.choices.items() if not name.startswith(gone)}


def read_options(prefix: str, **style: Any) -> ReadOptions:
    """A box for each setting that a file can leave open. They are kept in the draft under `prefix`."""
    style["placeholder"] = "Automatic"
    chosen = {
        name: kept(st.selectbox, label, prefix + name, None, list(names), format_func=names.get, index=None, **style)
        for name, (label, names) in _READING.items()
    }
    row = kept(st.number_input, "Header row", prefix + "header_row", min_value=1, value=None, **style)
    return ReadOptions(header_row=row, **chosen)


def table_of(slot: str, upload: Upload) -> Table:
    """The table in an upload, with the reading settings folded away beside it."""
    name = f"{slot}/{upload.name}/"

    with st.popover("Reading settings", icon=":material/tune:", type="tertiary", key=f"settings {name}"):
        settings = read_options(name)

    def read(sheet: str | None) -> Table:
        options = replace(settings, sheet=sheet)
        return session.remembered("table", (upload, options), lambda: read_table(upload, options))

    table = read(session.draft().choices.get(name + "sheet"))
    if len(table.sheets) > 1:
        kept(st.selectbox, "Sheet", name + "sheet", table.options.sheet, table.sheets, width=240)
    return table


def role_pickers(
    slot: str,
    upload: Upload,
    table: Table,
    roles: Mapping[str, Role],
    others: Sequence[Columns] = (),
    guess: Callable[[Table, Mapping[str, Role], Columns], dict[str, str]] = guess_roles,
) -> dict[str, str | None]:
    """A box for each role, showing the guess. Returns what the user changed, as `columns` takes it.

    A role changed in the `others`, mappings that would apply to this table too, is pinned to what is shown here.
    """
    name, columns = f"{slot}/{upload.name}/role/", list(table.data.columns)
    choices = session.draft().choices
    changed = {role: choices[name + role] for role in roles if choices.get(name + role, 0) in [None, *columns]}
    guessed = guess(table, roles, changed)
    with st.container(horizontal=True):
        for role, spec in roles.items():
            label = column_title(role)
            style = {"help": spec.description, "width": 165, "index": None, "placeholder": "None"}
            kept(st.selectbox, label, name + role, guessed.get(role), columns, **style)
    return {role: guessed[role] for other in others for role in other if role in guessed} | changed


def preview(table: Table) -> None:
    st.dataframe(table.data.head(50).astype("str"), height=180, placeholder="")
    st.caption(f"The first rows of {len(table.data):,}, as you uploaded them.")
