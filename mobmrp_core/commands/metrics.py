"""Turn raw call records into each user's mobility metrics and home, or into cells."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mobmrp_core.commands.options import add_reading, pair, read_options
from mobmrp_core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("events", type=Path, nargs="+", metavar="EVENTS", help="CSV, gzip or Parquet files or folders")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="CSV, or Parquet if named .parquet")
    parser.add_argument("--antennas", type=Path, metavar="FILE", help="each antenna's latitude and longitude")
    parser.add_argument("--users", type=Path, metavar="FILE", help="each user's group, gender and other columns")
    parser.add_argument("--boundaries", type=Path, metavar="FILE", help="the areas in which to put the homes")
    parser.add_argument("--funnel", type=Path, metavar="FILE", help="also write what each step removed, by group")

    rules = parser.add_argument_group("the metrics")
    rules.add_argument("--by", choices=["user", "period"], default="period", help="period: month and day type")
    rules.add_argument("--min-events-per-day", type=float, default=1.0, metavar="X", help="default: 1; 0 is no filter")
    rules.add_argument("--where", type=pair, action="append", default=[], metavar="COLUMN=VALUE", help="users to keep")
    rules.add_argument("--time-zone", metavar="ZONE", help="such as America/Santiago, for times in UTC or with a zone")
    rules.add_argument("--night", type=int, nargs=2, default=[20, 6], metavar="HOUR", help="default: 20 6")
    rules.add_argument("--weekend", default="sat,sun", metavar="DAYS", help="default: sat,sun")
    rules.add_argument("--resolution", type=int, default=8, metavar="N", help="of the H3 hexagons (default: 8)")

    cells = parser.add_argument_group("cells")
    cells.add_argument("--cells", action="store_true", help="write cells in place of users; needs --boundaries")
    cells.add_argument("--metric", choices=["rog_km", "entropy_bits", "locations"], help="default: rog_km")
    cells.add_argument("--assign", choices=["point", "h3"], help="how homes go to areas (default: point)")
    cells.add_argument("--floor", type=float, help="raise smaller values to this, for the mean log")

    engine = parser.add_argument_group("the engine")
    engine.add_argument("--engine", choices=["duckdb", "spark"], default="duckdb")
    engine.add_argument("--memory-limit", default="2GB", metavar="SIZE", help="default: 2GB")
    engine.add_argument("--spark-address", metavar="ADDRESS", help="a master, or sc://HOST:PORT (default: local)")

    reading = add_reading(parser)
    reading.add_argument("--crs", help="of the boundaries, if they name none")
    reading.add_argument("--skip-unreadable", action="store_true", help="count bad times and coordinates, and go on")


def run(args: argparse.Namespace) -> None:
    from mobmrp_core.events import findings
    from mobmrp_core.events.cells import events_to_cells
    from mobmrp_core.events.funnel import overall
    from mobmrp_core.events.metrics import user_metrics

    files = (args.events, args.antennas, args.users, args.boundaries)
    inputs = {path.resolve() for path in (*args.events, *files[1:]) if path}
    for path in (path for path in (args.out, args.funnel) if path):
        if inputs & {path.resolve(), *path.resolve().parents}:
            raise InputError(f"{path} is an input, or in a folder of events. Write the result somewhere else.")
    of_cells: dict[str, Any] = {k: x for k in ("metric", "assign", "floor") if (x := getattr(args, k)) is not None}
    if args.cells:
        cells = events_to_cells(*files, **(of_cells | _settings(args)))
        table, funnel, days, notes = cells.cells, cells.funnel, cells.days, cells.notes
        notes += (findings.agreement_finding(cells),)
    elif of_cells:
        raise InputError(f"--{next(iter(of_cells))} is for cells. Add --cells, or leave it out.")
    else:
        rows = user_metrics(*files, **_settings(args))
        table, funnel, days, notes = rows.table, rows.funnel, rows.days, rows.notes
    _write(table, args.out)
    if args.funnel:
        _write(funnel, args.funnel)
    print(
        f"{findings.finding(funnel)} ({findings.dates(days)})",
        overall(funnel).drop(columns="group").to_string(index=False),
        findings.funnel_finding(funnel),
        *notes,
        f"Wrote {len(table):,} rows to {args.out}. It is a working file with no disclosure control: keep it private.",
        sep="\n",
    )


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    where: dict[str, list[str]] = {}
    for column, value in args.where:
        where.setdefault(column, []).append(value)
    same = "by min_events_per_day time_zone resolution crs skip_unreadable engine memory_limit spark_address"
    return {name: getattr(args, name) for name in same.split()} | {
        "night": tuple(args.night),
        "weekend": [day.strip().lower()[:3] for day in args.weekend.split(",")],
        "where": where,
        "columns": dict(args.column),
        "options": read_options(args),
        "progress": _bar,
    }


def _bar(done: float) -> None:
    if sys.stderr.isatty():
        bar = f"[{'#' * round(30 * done):<30}] {done:4.0%}"
        print(f"\r{' ' * len(bar) if done == 1 else bar}\r", end="", file=sys.stderr, flush=True)


def _write(table: pd.DataFrame, path: Path) -> None:
    from mobmrp_core.publish.tables import csv_bytes
    from mobmrp_core.storage import write_file

    write_file(path, table.to_parquet(index=False) if path.suffix == ".parquet" else csv_bytes(table))
