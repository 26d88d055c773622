"""A study's results as a folder of files."""

from __future__ import annotations

from pathlib import Path

from mobmrp_core.publish.contents import Contents
from mobmrp_core.publish.geo import geojson_bytes
from mobmrp_core.publish.netcdf import netcdf_bytes
from mobmrp_core.publish.tables import write_tables
from mobmrp_core.storage import write_file


def write_results(contents: Contents, folder: Path) -> None:
    """A CSV file for each table, GeoJSON where there are boundaries, and the posterior after a validation."""
    result = contents.study.result
    write_tables(contents.tables, folder)
    for level in result.inputs.shapes:
        if level in result.levels:
            write_file(folder / f"{level}_estimates.geojson", geojson_bytes(result, level))
    if contents.validation:
        write_file(folder / "posterior.nc", netcdf_bytes(result))
