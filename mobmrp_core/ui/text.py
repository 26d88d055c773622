"""Users' text in Streamlit's Markdown."""

from __future__ import annotations

import re


def markdown(text: object) -> str:
    """Text that shows as it is wherever Streamlit reads Markdown: no emphasis, link, image, formula, icon or emoji."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))
    # Links, emoji and icons are found in the text after its escapes are read, so they are broken up as well.
    return re.sub(r"(\\:|\\@|www)(?=\S)", "\\1\u2060", escaped).replace("\n", " ")
