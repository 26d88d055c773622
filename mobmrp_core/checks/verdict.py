"""What a check concludes."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    """`text` is plain sentences. `passed` is false when the reader should act or take care."""

    title: str
    passed: bool
    text: str
