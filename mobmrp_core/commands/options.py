"""Options that several subcommands share."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mobmrp_core.inputs.tables import ReadOptions


def pair(text: str) -> tuple[str, str]:
    """An argparse type for NAME=VALUE."""
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise argparse.ArgumentTypeError(f"{text!r} needs an equals sign, as in area=comuna")
    return name.strip(), value


def add_reading(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """`dict(args.column)` then maps roles to columns, and `read_options(args)` has the rest."""
    group = parser.add_argument_group("reading the files")
    group.add_argument("--column", type=pair, action="append", default=[], metavar="ROLE=NAME", help="name a column")
    group.add_argument("--sheet", help="the sheet of a workbook (default: the largest)")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where it is in doubt")
    group.add_argument("--date-order", choices=["dmy", "mdy", "ymd"])
    group.add_argument("--encoding", help="if not UTF-8, UTF-16 or Windows-1252")
    group.add_argument("--separator", metavar="CHARACTER")
    group.add_argument("--header-row", type=int, metavar="N")
    return group


def read_options(args: argparse.Namespace) -> ReadOptions:
    from mobmrp_core.inputs.tables import ReadOptions

    return ReadOptions(args.sheet, args.decimal, args.date_order, args.encoding, args.separator, args.header_row)
