"""Combine a travel survey with an operator's trip counts, and say which shares to publish."""

from __future__ import annotations

import argparse
from pathlib import Path

from mobmrp_core.commands.options import add_reading, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="one row for each domain and period")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for shares.csv and more")

    # An option that is left out takes the library's default.
    shares = parser.add_argument_group("the shares", argument_default=argparse.SUPPRESS)
    shares.add_argument("--method", choices=["moment", "reml"], help="for LP's variance (default: moment)")
    shares.add_argument("--publish", choices=["lp", "tl", "mx"], help="default: the recommended one")
    shares.add_argument("--interval", type=float, metavar="P", help="default: 0.94")
    shares.add_argument("--plug-in", choices=["mx", "lp", "tl", "survey"], help="the bootstrap's truth (default: mx)")
    shares.add_argument("--replicates", type=int, metavar="N", help="default: 100000")
    shares.add_argument("--respondents", type=int, metavar="N", help="the survey's size in one period")
    shares.add_argument("--seed", type=int, help="default: 0")

    reading = add_reading(parser)
    reading.add_argument("--confidence", type=float, metavar="P", help="of the survey's limits (default: 0.95)")
    reading.add_argument("--cv-unit", choices=["fraction", "percent"], help="default: from the column")


def run(args: argparse.Namespace) -> None:
    from dataclasses import fields

    from mobmrp_core.publish.tables import write_tables
    from mobmrp_core.storage import write_file
    from mobmrp_core.trips.settings import Settings
    from mobmrp_core.trips.shares import trip_shares

    result = trip_shares(
        args.table,
        dict(args.column),
        options=read_options(args),
        confidence=args.confidence,
        cv_unit=args.cv_unit,
        **{each.name: getattr(args, each.name) for each in fields(Settings) if each.name in args},
    )
    advice = result.recommendation
    lines = [advice.headline, *(f"- {x}" for x in advice.reasons), *(f"Note: {x}" for x in result.notes)]
    write_tables(result.tables, args.out)
    write_file(args.out / "recommendation.txt", "\n".join([*lines, ""]).encode())
    print(*lines, f"The tables are in {args.out}.", sep="\n")
