"""Boundaries in any usual format and CRS, as valid polygons.

geopandas and shapely are imported inside the functions, so a run with no boundaries never loads them.
"""

from __future__ import annotations

import io
import json
import re
import warnings
import zipfile
from os import PathLike
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs import limits
from mobmrp_core.inputs.files import PARQUET, ZIP, Upload, as_upload, reading, unpack
from mobmrp_core.inputs.labels import listing
from mobmrp_core.inputs.tables import open_parquet

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

BoundarySource: TypeAlias = "str | PathLike[str] | Upload | GeoDataFrame"

# How PROJ strings, WKT and PROJJSON name a file of their own. Web Mercator's "@null" is none.
_FILE_IN_CRS = re.compile(
    r'(?i)\b(init\s*=(?!\s*epsg:\d+\b)|(\w*grids|file|model)\s*=(?!\s*@null(\s|"|$)))|PARAMETERFILE|PROJ4_GRIDS|"value"\s*:\s*"'
)
_FORMATS = "Give GeoJSON, a GeoPackage, GeoParquet, or a zip with one shapefile's .shp, .shx, .dbf and .prj."


def read_boundaries(source: BoundarySource, crs: Any = None) -> GeoDataFrame:
    """Valid polygons in EPSG:4326, with the file's other columns. `crs` overrides the file's own.

    `attrs` has the file's `name` and the `notes` on what was repaired.
    """
    import geopandas
    import shapely

    if isinstance(source, pd.DataFrame):
        name, shapes = source.attrs.get("name", "the boundaries"), source
    else:
        upload = as_upload(source)
        name = upload.name
        with reading(name, "boundaries", _FORMATS):
            shapes = _read(unpack(upload), name)
    if not isinstance(shapes, geopandas.GeoDataFrame) or shapes.active_geometry_name is None:
        raise InputError(f"{name} has no geometry. {_FORMATS}")
    notes = list(shapes.attrs.get("notes", ()))
    shapes = shapes.reset_index(drop=shapes.index.name is None or shapes.index.name in shapes.columns)
    if shapes.active_geometry_name != "geometry":
        shapes = shapes.drop(columns="geometry", errors="ignore").rename_geometry("geometry")
    vertices = shapely.get_num_coordinates(shapes.geometry.array).sum()
    limits.check_limit(name, vertices, limits.VERTICES, "vertices", "Simplify it first.")

    polygons = shapes.geom_type.isin(["Polygon", "MultiPolygon", "GeometryCollection"]) & ~shapes.is_empty
    shapes = _to_degrees(_only(shapes, polygons, name, notes), name, crs, notes)

    geometry = shapely.force_2d(shapes.geometry.to_numpy())
    for i in np.flatnonzero(shapes.geom_type == "GeometryCollection"):
        geometry[i] = geometry[i].buffer(0)
    if (invalid := ~shapely.is_valid(geometry)).any():
        geometry[invalid] = shapely.make_valid(geometry[invalid], method="structure", keep_collapsed=False)
        notes.append(f"{name}: repaired invalid rings in feature {listing(shapes.index[invalid] + 1)}.")
    # A ring that encloses nothing is empty once repaired.
    shapes = _only(shapes.set_geometry(geometry, crs=4326), ~shapely.is_empty(geometry), name, notes)
    shapes = shapes.reset_index(drop=True)
    shapes.attrs = {"name": name, "notes": tuple(notes)}
    return shapes


def _only(shapes: GeoDataFrame, polygons: np.ndarray, name: str, notes: list[str]) -> GeoDataFrame:
    if not polygons.any():
        raise InputError(f"{name} has no polygons. Give the areas' outlines, not points or lines.")
    if not polygons.all():
        notes.append(f"{name}: not drawn, having no polygon: feature {listing(shapes.index[~polygons] + 1)}.")
    return shapes[polygons]


def _read(content: bytes, name: str) -> GeoDataFrame:
    """GDAL picks a driver from the content, and some drivers follow links.

    So it sees only a checked GeoPackage or shapefile, from memory. GeoJSON never reaches it.
    """
    import geopandas

    if content.startswith(PARQUET):
        from pyarrow import parquet

        metadata = parquet.read_schema(open_parquet(content, name)).metadata or {}
        _check_crs(json.dumps(json.loads(metadata.get(b"geo", "{}"))), name)
        return geopandas.read_parquet(open_parquet(content, name))
    if content.startswith(ZIP):
        content = _shapefile_only(content, name)
    elif content.startswith(b"SQLite format 3\0") and content[68:70] == b"GP":
        _check_geopackage(content, name)
    else:
        return _read_geojson(content)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # about the in-memory name
        layers = geopandas.list_layers(io.BytesIO(content)).dropna()
        layers = layers["name"][~layers["geometry_type"].str.contains("Point|Line")]
        if len(layers) > 1:
            raise InputError(f"{name} has several layers of polygons ({listing(layers)}). Export only one.")
        return geopandas.read_file(io.BytesIO(content), layer=next(iter(layers), None), on_invalid="fix")


def _check_crs(definition: str, name: str) -> None:
    if _FILE_IN_CRS.search(definition):
        raise InputError(f"The coordinate system of {name} refers to another file. Use an EPSG code instead.")


def _read_geojson(content: bytes) -> GeoDataFrame:
    import charset_normalizer
    import geopandas
    import shapely

    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    document = json.loads(str(text.best()))
    features = document.get("features", [document])
    rows = [({"id": f["id"]} if "id" in f else {}) | (f.get("properties") or {}) for f in features]
    # A CRS is taken only as an EPSG code: the old standard also allowed a link.
    code = re.search(r"EPSG:+(?:[\d.]+:)?(\d+)", json.dumps(document.get("crs")))
    geometry = [shapely.geometry.shape(f["geometry"]) if f.get("geometry") else None for f in features]
    shapes = geopandas.GeoDataFrame(pd.DataFrame(rows), geometry=geometry, crs=code and int(code[1]))
    return shapes if code else shapes.set_crs(4326)


def _check_geopackage(content: bytes, name: str) -> None:
    """A virtual table can stand for another file, and a view can run functions that open one."""
    import sqlite3
    from contextlib import closing

    with closing(sqlite3.connect(":memory:")) as database:
        # Bytes 18 and 19 may ask for a write-ahead log, which a database in memory cannot have.
        database.deserialize(content[:18] + b"\1\1" + content[20:])
        definitions = database.execute("SELECT sql FROM sqlite_master WHERE type != 'trigger'").fetchall()
        plain = (
            r"(?is)CREATE (TABLE|(UNIQUE )?INDEX)\b.*"
            r'|CREATE VIRTUAL TABLE ("[^"]+"|\w+) USING rtree ?\([\w, ]+\)'
        )
        if not all(sql is None or re.fullmatch(plain, sql) for (sql,) in definitions):
            raise InputError(f"{name} has views or virtual tables, which are not read. Export the layer alone.")
        for row in database.execute("SELECT * FROM gpkg_spatial_ref_sys").fetchall():
            _check_crs(" ".join(map(str, row)), name)


def _shapefile_only(content: bytes, name: str) -> bytes:
    """A new archive with only the shapefile's own members, under fixed names."""
    archive, result = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    members = {PurePosixPath(member.lower()): member for member in archive.namelist()}
    found = [path for path in members if path.suffix == ".shp" and not path.name.startswith("._")]
    if len(found) != 1:
        raise InputError(f"{name} holds {len(found)} shapefiles. {_FORMATS}")
    with zipfile.ZipFile(result, "w") as clean:
        for suffix in (".shp", ".shx", ".dbf", ".prj", ".cpg"):
            member = members.get(found[0].with_suffix(suffix))
            part = archive.read(member) if member else b""
            if suffix in (".shp", ".shx") and not part.startswith(b"\0\0\x27\x0a"):
                raise InputError(f"{name} has no valid {suffix} file. {_FORMATS}")
            if suffix == ".prj":
                _check_crs(part.decode("latin-1"), name)
            if part:
                clean.writestr(f"shapes{suffix}", part)
    return result.getvalue()


def _to_degrees(shapes: GeoDataFrame, name: str, crs: Any, notes: list[str]) -> GeoDataFrame:
    remedy = "Give its coordinate system, such as EPSG:32719 (crs, --crs)."
    _check_crs(crs if isinstance(crs, str) else "", name)
    if crs is None and shapes.crs is None:
        notes.append(f"{name} names no coordinate system, and is read as longitude and latitude.")
    with reading(name, f"coordinates in {crs or 'its own system'}", remedy):
        shapes = shapes.set_crs(crs or shapes.crs or 4326, allow_override=True).to_crs(4326)
    if not (np.abs(shapes.total_bounds) <= [360, 90.001, 360, 90.001]).all():
        raise InputError(f"{name} has coordinates that are not longitude and latitude. {remedy}")
    return shapes
