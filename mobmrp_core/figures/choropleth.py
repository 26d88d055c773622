"""A map of one figure, drawn by deck.gl for the screen or as SVG for print. Neither asks any server for anything."""

from __future__ import annotations

import html
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pydeck as pdk
from pydeck.bindings.json_tools import serialize

from mobmrp_core.figures.outlines import Outlines, fit_view, mercator
from mobmrp_core.figures.scales import Scale

NO_VALUE = [205, 209, 214]
INK = [33, 41, 54]
# Told apart by lightness and size as well as hue: label, fill, radius in pixels.
MARKERS = {
    "model-only": ("Model only", [255, 255, 255], 4.5),
    "confidential": ("Confidential", INK, 3.5),
    "imprecise": ("Imprecise", [255, 200, 60], 2.5),
    "very-imprecise": ("Very imprecise", [213, 60, 0], 3.0),
}
LAYER = "places"


class _Deck(pdk.Deck):
    def to_json(self) -> str:
        # pydeck indents by default, which takes Python's slow encoder and triples the size.
        return serialize(self, compact=True)


@dataclass(frozen=True, eq=False)
class Choropleth:
    """`places` is indexed by folded key: `name`, `value`, a plain-text `tip`, and perhaps a `marker` from MARKERS."""

    title: str
    outlines: Outlines
    places: pd.DataFrame
    scale: Scale

    def _painted(self) -> list[tuple[str, list[int], str]]:
        places = self.places.reindex(list(self.outlines.polygons))
        fills = np.where(places[["value"]].isna(), NO_VALUE, self.scale.colours(places["value"])).tolist()
        tips = places["tip"].fillna("In the boundaries only: no figure")
        return list(zip(places.index, fills, tips, strict=True))

    @cached_property
    def _flags(self) -> tuple[dict[str, str], str]:
        """The markers to draw by key, and the kind left unmarked: where all have one, dots only clutter."""
        kinds = self.places.get("marker", pd.Series()).reindex(list(self.outlines.points))
        counts = kinds[kinds.isin(MARKERS)].value_counts()
        everywhere = counts.sum() == len(kinds) > 60 and counts.index[0].endswith("imprecise")
        unmarked = counts.index[0] if everywhere else ""
        return {key: kind for key, kind in kinds.items() if kind in MARKERS and kind != unmarked}, unmarked

    def _markers(self) -> list[tuple[list[float], list[int], float]]:
        """Position, fill and radius."""
        shrink = 0.7 if len(self.outlines.points) > 150 else 1
        return [
            (self.outlines.points[key], MARKERS[kind][1], shrink * MARKERS[kind][2])
            for key, kind in self._flags[0].items()
        ]

    def _names(
        self, centre: np.ndarray, pixels: float, width: int, height: int
    ) -> list[tuple[str, list[float], np.ndarray]]:
        """The most populous places in view whose names do not collide: name, position, pixel."""
        keys = sorted(
            (key for key in self.outlines.points if key in self.places.index),
            key=lambda key: -self.outlines.weights[key],
        )
        if not 0 < len(keys) <= 120:
            return []
        placed: list[tuple[str, list[float], np.ndarray]] = []
        spots = (mercator([self.outlines.points[key] for key in keys]) - mercator(centre)) * pixels
        for key, name, spot in zip(keys, self.places["name"].loc[keys].str.slice(0, 22), spots, strict=True):
            room = (abs(spot - other) > [3.8 * (len(name) + len(text)) + 14, 34] for text, _, other in placed)
            if (abs(spot) < [width / 2 - 3 * len(name), height / 2 - 20]).all() and all(gap.any() for gap in room):
                placed.append((name, self.outlines.points[key], spot))
        return placed[:12]

    def deck(self, width: int = 480, height: int = 440, whole: bool = False) -> pdk.Deck:
        """`width` is a guess at the container's, for the opening zoom."""
        centre, pixels = fit_view(self.outlines.whole if whole else self.outlines.populated, width, height)
        # deck.gl evaluates any string that starts with "@@", so users' text never comes first.
        polygons = [
            {"key": f" {key}", "rings": rings, "fill": fill, "tip": f"\u200b{tip}"}
            for key, fill, tip in self._painted()
            for rings in self.outlines.polygons[key]
        ]
        markers = [{"at": at, "fill": fill, "size": size} for at, fill, size in self._markers()]
        names = [{"name": f" {name} ", "at": at} for name, at, _ in self._names(centre, pixels, width, height)]
        outline: dict[str, Any] = {"stroked": True, "line_width_units": "'pixels'"}
        layers = [
            pdk.Layer(
                "PolygonLayer",
                polygons,
                id=LAYER,
                get_polygon="rings",
                get_fill_color="fill",
                get_line_color=[255, 255, 255, 200],
                get_line_width=0.7,
                pickable=True,
                auto_highlight=True,
                highlight_color=[255, 255, 255, 80],
                **outline,
            ),
            pdk.Layer(
                "ScatterplotLayer",
                markers,
                id="markers",
                get_position="at",
                get_fill_color="fill",
                get_radius="size",
                radius_units="'pixels'",
                get_line_color=INK,
                get_line_width=0.8,
                **outline,
            ),
            pdk.Layer(
                "TextLayer",
                names,
                id="names",
                get_position="at",
                get_text="name",
                get_size=12,
                get_color=INK,
                get_pixel_offset=[0, -12],
                outline_width=6,
                outline_color=[255, 255, 255, 230],
                character_set="'auto'",
                font_family="'sans-serif'",
                font_weight=600,
                font_settings={"sdf": True, "fontSize": 32, "radius": 12, "buffer": 8},
            ),
        ]
        view = pdk.ViewState(longitude=centre[0], latitude=centre[1], zoom=float(np.log2(pixels / 512)))
        tooltip = {"text": "{tip}", "style": {"fontSize": "13px", "color": "white", "whiteSpace": "pre-line"}}
        return _Deck(
            [layer for layer in layers if layer.data],
            initial_view_state=view,
            map_provider=None,
            tooltip=tooltip,
        )

    def svg(self, width: int = 420, height: int = 400, whole: bool = False) -> str:
        centre, pixels = fit_view(self.outlines.whole if whole else self.outlines.populated, width, height)

        def path(ring: list[list[float]]) -> str:
            return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in (mercator(ring) - mercator(centre)) * pixels) + "Z"

        parts = [
            f'<path fill="{_css(fill)}" stroke="#fff" stroke-width=".5" fill-rule="evenodd" d="'
            + "".join(path(ring) for rings in self.outlines.polygons[key] for ring in rings)
            + f'"><title>{html.escape(tip)}</title></path>'
            for key, fill, tip in self._painted()
        ]
        for at, fill, size in self._markers():
            x, y = (mercator(at) - mercator(centre)) * pixels
            parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{size}" fill="{_css(fill)}" stroke="{_css(INK)}"/>')
        parts += [
            f'<text x="{x:.0f}" y="{y - 8:.0f}" font-size="11" text-anchor="middle" fill="{_css(INK)}" stroke="#fff" '
            f'stroke-width="2.5" paint-order="stroke">{html.escape(name)}</text>'
            for name, _, (x, y) in self._names(centre, pixels, width, height)
        ]
        box = f"{-width / 2} {-height / 2} {width} {height}"
        return f'<svg viewBox="{box}" role="img" aria-label="{html.escape(self.title)}">{"".join(parts)}</svg>'

    def legend(self) -> str:
        """HTML: the scale, then the markers that this map uses."""
        used, unmarked = set(self._flags[0].values()), self._flags[1]
        dot = f"border-radius:50%;outline:1px solid {_css(NO_VALUE)};border:1px solid {_css(INK)}"
        keys = [(label, fill, dot) for kind, (label, fill, _) in MARKERS.items() if kind in used]
        if self.places["value"].reindex(list(self.outlines.polygons)).isna().any():
            keys.append(("No figure", NO_VALUE, ""))
        swatches = "".join(
            '<span style="white-space:nowrap"><span style="display:inline-block;width:9px;height:9px;'
            f'margin-right:5px;background:{_css(fill)};{shape}"></span>{label}</span>'
            for label, fill, shape in keys
        )
        swatches += f"<span>All others: {MARKERS[unmarked][0].lower()}</span>" if unmarked else ""
        return (
            f'{self.scale.legend()}<div style="font-size:.8rem;display:flex;flex-wrap:wrap;gap:0 1rem">{swatches}</div>'
        )


def _css(colour: list[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)
