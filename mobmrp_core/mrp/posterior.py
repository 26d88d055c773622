"""A fitted model: its draws, what they predict, and their form on disk."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.grouping import Grouping, Level, indicators

BLOCK_VALUES = 2**19  # values in one block of predictions: it stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Component:
    """One term's draws on the log scale. Draws lie along the last axis, chain after chain."""

    name: str
    factors: tuple[str, ...]
    levels: list[Level]
    coefficients: np.ndarray
    basis: np.ndarray | None = None  # effects by level are basis @ coefficients
    sd: np.ndarray | None = None  # of a pooled term, for levels with no users
    columns: tuple[str, ...] = ()  # the covariates' names

    @cached_property
    def effects(self) -> np.ndarray:
        """(levels, draws)"""
        return self.coefficients if self.basis is None else self.basis.astype(np.float32) @ self.coefficients

    def effects_of(self, levels: list[Level], seed: int) -> np.ndarray:
        """(len(levels), draws). A pooled level with no users is drawn from its term's distribution (eq. 6)."""
        position = {level: row for row, level in enumerate(self.levels)}
        effects = self.effects[[position.get(level, 0) for level in levels]]
        for row, level in enumerate(levels):
            if level in position:
                continue
            if self.sd is None:
                raise InputError(
                    f"The frame has {':'.join(self.factors)} {' / '.join(level)!r}, which the model's "
                    f"{self.name} term has not seen. Use the same labels as in the data, or fit again with this frame."
                )
            effects[row] = self.sd * standard_normal(len(self.sd), seed, self.name, *level)
        return effects


def standard_normal(size: int, seed: int, *names: str) -> np.ndarray:
    """Draws tied to a name, so that they are the same whichever frame, period or table asks for them."""
    generator = np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])
    return generator.standard_normal(size, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Fit:
    """Draws that passed the convergence checks.

    `variances` has sigma, each pooled SD and, where they apply, the correlation across periods (rho) and the spatial
    share (phi). `convergence` has their R-hat and ESS, and those of the intercept. `subarea_sd` is how much subareas
    differ beyond what the terms explain.
    """

    target: str
    seed: int
    chains: int
    components: tuple[Component, ...]
    variances: dict[str, np.ndarray]
    convergence: pd.DataFrame
    divergences: int
    subarea_sd: float

    @property
    def draws(self) -> int:
        return self.components[0].coefficients.shape[1]

    @property
    def factors(self) -> list[str]:
        return list(dict.fromkeys(factor for component in self.components for factor in component.factors))

    def thinned(self, count: int) -> slice:
        """Picks about `count` draws, evenly from every chain."""
        return slice(None, None, max(self.draws // count, 1))

    def noise(self, draws: slice) -> tuple[np.ndarray, np.ndarray]:
        """Sigma, and the correlation between a person's periods."""
        sigma = self.variances["sigma"]
        return sigma[draws], self.variances.get("rho", 0 * sigma)[draws]

    def log_means(self, cells: pd.DataFrame, draws: slice | np.ndarray = slice(None)) -> Iterator[np.ndarray]:
        """The cells' means on the log scale, in blocks of draws: (cells, some draws)."""
        groupings = [Grouping(cells, component.factors) for component in self.components]
        pairs = zip(self.components, groupings, strict=True)
        effects = np.concatenate([part.effects_of(seen.levels, self.seed)[:, draws] for part, seen in pairs])
        design = indicators([seen.index for seen in groupings], [seen.size for seen in groupings], np.float32)
        width = max(BLOCK_VALUES // len(cells), 32)
        for start in range(0, effects.shape[1], width):
            yield design @ effects[:, start : start + width]

    def save(self, file: IO[bytes]) -> None:
        """Write plain arrays and one JSON text to an .npz file."""
        header = {name: getattr(self, name) for name in _SCALARS} | {
            "components": [{name: getattr(part, name) for name in _LABELS} for part in self.components],
            "variances": list(self.variances),
            "convergence": self.convergence.to_dict("list"),
        }
        arrays = {
            f"{name}_{number}": getattr(part, name)
            for number, part in enumerate(self.components)
            for name in _ARRAYS
            if getattr(part, name) is not None
        }
        text = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
        np.savez(file, allow_pickle=False, header=text, variances=list(self.variances.values()), **arrays)

    @classmethod
    def load(cls, file: IO[bytes]) -> Fit:
        with np.load(file, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            components = tuple(
                Component(
                    name=part["name"],
                    factors=tuple(part["factors"]),
                    levels=[tuple(level) for level in part["levels"]],
                    columns=tuple(part["columns"]),
                    **{name: arrays.get(f"{name}_{number}") for name in _ARRAYS},
                )
                for number, part in enumerate(header["components"])
            )
            variances = dict(zip(header["variances"], arrays["variances"], strict=True))
        scalars = {name: header[name] for name in _SCALARS}
        return cls(
            components=components,
            variances=variances,
            convergence=pd.DataFrame(header["convergence"]),
            **scalars,
        )


_SCALARS = ("target", "seed", "chains", "divergences", "subarea_sd")
_LABELS = ("name", "factors", "levels", "columns")
_ARRAYS = ("coefficients", "basis", "sd")
