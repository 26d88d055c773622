"""Open the dashboard in a browser."""

from __future__ import annotations

import argparse
import os
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", nargs="?", type=Path, metavar="STUDY", help="a saved study to open")
    parser.add_argument("--port", type=int, help="default: 8501, or the next one free")
    parser.add_argument("--address", default="127.0.0.1", help="read docs/deployment.md before changing it")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser window")


def run(args: argparse.Namespace) -> None:
    from streamlit.web import cli

    from mobmrp_core.storage import product_file

    if args.study:
        from mobmrp_core.study.file import open_study

        open_study(args.study)  # so that a bad file is reported here, before the server starts
        os.environ["MOBMRP_STUDY"] = str(args.study.resolve())
    # The rest of the settings are in .streamlit/config.toml, which Streamlit finds beside app.py.
    options = [f"--server.address={args.address}", "--browser.gatherUsageStats=false"]
    options += [f"--server.port={args.port}"] * bool(args.port) + ["--server.headless=true"] * args.no_browser
    cli.main(["run", str(product_file("app.py")), *options], prog_name="streamlit")
