import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from mobmrp_core.figures.choropleth import Choropleth
from mobmrp_core.figures.drawing import deck, svg
from mobmrp_core.figures.outlines import UNITS, Outlines, simplified
from mobmrp_core.figures.scales import sequential


def choropleth(shapes):
    keys = [f"place {number}" for number in range(len(shapes))]
    outlines = Outlines.from_shapes(geopandas.GeoDataFrame(geometry=shapes, index=keys, crs=4326), {})
    places = pd.DataFrame({"name": keys, "tip": keys, "value": np.arange(len(keys))}, keys)
    return Choropleth("Title", outlines, places.iloc[::-1], sequential(places["value"], "km"))


def drawn_polygons(choropleth):
    for place in json.loads(deck(choropleth, 400, 400).to_json())["layers"][0]["data"]:
        shape = place["shape"] if isinstance(place["shape"], dict) else {"positions": place["shape"], "holeIndices": []}
        outer, *holes = (ring.reshape(-1, 2) for ring in np.split(np.array(shape["positions"]), shape["holeIndices"]))
        yield place, shapely.Polygon(outer, holes)


def test_drawing_keeps_to_the_budget_without_gaps():
    y = np.linspace(0, 1, 5000)
    border = list(zip(1 + 0.05 * np.sin(40 * y) + 0.001 * np.sin(3000 * y), y, strict=True))
    sides = [shapely.Polygon([(x, 0), *border, (x, 1)]) for x in (0, 2)]
    drawn = simplified(np.array(sides), 200)
    assert 30 < shapely.get_num_coordinates(drawn).sum() <= 200
    assert shapely.union_all(drawn).area == pytest.approx(2)
    assert shapely.area(drawn).sum() == pytest.approx(2)


def test_enclaves_islands_and_slivers_are_all_drawn_with_their_own_figures():
    enclave, island, sliver = (
        shapely.box(0.4, 0.4, 0.6, 0.6),
        shapely.box(0, 1.1, 0.002, 1.102),
        shapely.box(1, 0, 1.001, 1),
    )
    picture = choropleth([shapely.box(0, 0, 1, 1) - enclave, enclave | island, sliver])
    places, polygons = zip(*drawn_polygons(picture), strict=True)
    assert [place["row"] for place in places] == [0, 1, 1, 2] and svg(picture, 400, 400).count("<path") == 4
    for place, polygon in zip(places, polygons, strict=True):
        assert place["tip"].strip() == picture.outlines.keys[place["row"]]
        assert place["fill"] == picture.scale.colours([place["row"]])[0].tolist()
        assert polygon.area > 0 and picture.outlines.shapes[place["row"]].buffer(1).contains(polygon)
    assert shapely.union_all(polygons).area > 0.98 * shapely.area(picture.outlines.shapes).sum()


def test_north_is_up_and_a_square_on_the_ground_stays_square():
    # At 60 degrees, a degree of longitude is half as long as one of latitude.
    south, north = (
        polygon
        for _, polygon in drawn_polygons(choropleth([shapely.box(10, 60 + y, 10.2, 60.1 + y) for y in (0, 0.1)]))
    )
    assert north.centroid.y < south.centroid.y
    assert np.ptp(np.reshape(south.bounds, (2, 2)), axis=0) == pytest.approx([UNITS / 2] * 2, rel=0.02)
