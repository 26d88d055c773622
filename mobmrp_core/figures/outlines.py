"""Boundaries made ready to draw, once, and the view that opens on where the people live."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mobmrp_core.inputs.boundaries import for_drawing

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

VERTICES = 14_000  # four maps are sent on each click
PEOPLE_IN_VIEW = 0.85
Bounds = tuple[float, float, float, float]  # west, south, east, north
Ring = list[list[float]]


@dataclass(frozen=True, eq=False)
class Outlines:
    """By folded key: each place's polygons, as rings of longitude and latitude, and a point inside it."""

    polygons: dict[str, list[list[Ring]]]
    points: dict[str, list[float]]
    weights: dict[str, float]
    populated: Bounds
    whole: Bounds

    @classmethod
    def from_shapes(cls, shapes: GeoDataFrame, population: Mapping[str, float] | None = None) -> Outlines:
        """`population` may be any weight by key; without it the view is the whole region."""
        import shapely

        geometry = for_drawing(shapes, max(VERTICES, 10 * len(shapes))).geometry.to_numpy()
        polygons = {
            key: [
                [shapely.get_coordinates(ring).round(5).tolist() for ring in shapely.get_rings(part)]
                for part in shapely.get_parts(shape)
                if part.geom_type == "Polygon"
            ]
            for key, shape in zip(shapes.index, geometry, strict=True)
        }
        points = shapely.get_coordinates(shapely.point_on_surface(geometry)).round(5)
        weights = np.array([(population or {}).get(key, 0.0) for key in shapes.index])
        densest = np.argsort(-weights / shapely.area(geometry))
        core = densest[: np.searchsorted(weights[densest].cumsum(), PEOPLE_IN_VIEW * weights.sum()) + 1]
        whole = tuple(shapely.total_bounds(geometry))
        populated = whole
        if weights.any() and len(core) >= 10:
            # Outlying towns are dense too, so the view is framed on the bulk of the dense places.
            low, high = np.quantile(points[core], [0.02, 0.98], axis=0, weights=weights[core], method="inverted_cdf")
            margin = 0.22 * (high - low).max()
            populated = (*np.maximum(low - margin, whole[:2]), *np.minimum(high + margin, whole[2:]))
        # A large place at the edge of the view gets its marker in the part that is seen.
        seen = shapely.intersection(geometry, shapely.box(*populated))
        cut = shapely.area(seen) > 0.004 * shapely.box(*populated).area
        points[cut] = shapely.get_coordinates(shapely.point_on_surface(seen[cut])).round(5)
        by_key = [dict(zip(shapes.index, values.tolist(), strict=True)) for values in (points, weights)]
        return cls(polygons, by_key[0], by_key[1], populated, whole)


def mercator(points: object) -> np.ndarray:
    """Longitude and latitude to the unit square of web maps, with y downwards."""
    longitude, latitude = np.radians(np.asarray(points, dtype=float)).T
    return np.stack([longitude, -np.arcsinh(np.tan(latitude.clip(-1.48, 1.48)))], axis=-1) / (2 * np.pi)


def fit_view(bounds: Bounds, width: float, height: float) -> tuple[np.ndarray, float]:
    """The centre in longitude and latitude, and the pixels to one turn of the globe, that show `bounds`."""
    corners = np.reshape(bounds, (2, 2))
    size = np.abs(np.diff(mercator(corners), axis=0)[0]) + 1e-9
    return corners.mean(0), float(min(width / size[0], height / size[1]))
