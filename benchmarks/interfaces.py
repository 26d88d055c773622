"""Time every page, control, command and API call, on the demo, the real Santiago files and ten times the size.

    python benchmarks/interfaces.py [--data FOLDER] [--sizes demo santiago tenfold] [start] [pages] [commands] [api]

Each part prints seconds, and its floor from the same run: a Streamlit app with one toggle, or an empty Python.
"""

from __future__ import annotations

import argparse
import logging
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import studies
from playwright.sync_api import Browser, Locator, sync_playwright
from speed import COMMAND, process, seconds

import mobmrp_core as mm
from mobmrp_core.demo.trips import by_month

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
from tests.browser.harness import Server, Visitor, find_chromium  # noqa: E402

Files = tuple[Path, Path, Path]
Timings = Iterator[tuple[str, float]]

# From the click until the browser has the whole answer and has drawn its next frame.
STOPWATCH = """() => { window.answered = new Promise((done, fail) => {
  setTimeout(() => fail(new Error('the click got no answer')), 30000);
  const app = document.querySelector('[data-testid="stApp"]');
  let start = performance.now();
  addEventListener('pointerup', event => { start = event.timeStamp }, {capture: true, once: true});
  new MutationObserver((_, watcher) => {
    if (app.dataset.testScriptState !== 'notRunning') return;
    watcher.disconnect();
    requestAnimationFrame(() => done((performance.now() - start) / 1000));
  }).observe(app, {attributeFilter: ['data-test-script-state']});
}) }"""

# A control is a label to click, or a box's label and the position of an option in it.
CONTROLS: dict[str, list[str | tuple[str, int]]] = {
    "Data": [],
    "Model": ["Geography-only MRP", "Full MRP"],
    "Maps": ["Whole region", "Whole region", ("Group", 1), ("Gender", 1), "Subarea", ("Group", 2), ("Gender", 0)],
    "Comparison": ["Gender", "Group and gender", "Area", "Group"],
    "Rankings": [("Than", 1), "Group", "Subarea"],
    "Who is missing": ["Subarea", "Area"],
    "Validation": ["Sampler", ("Parameter", 2), "Fit to the data"],
    "What if": ["Hidden selection", "A different operator", "A different population", "Run the scenario"],
    "Trip shares": ["Tests and weights", "Accuracy", "Edit the table", "Shares"],
    "Prepare": [],
    "Publish": [],
    "Overview": [("Day type", 1), ("Interval", 1)],
}


def timed(visitor: Visitor, control: Locator) -> float:
    control.scroll_into_view_if_needed()
    visitor.page.evaluate(STOPWATCH)
    control.click()
    took = visitor.page.evaluate("window.answered")
    visitor.settle().page.wait_for_timeout(600)
    return took


def click_through(visitor: Visitor) -> Timings:
    page = visitor.page
    for title, controls in CONTROLS.items():
        yield f"page: {title}", timed(visitor, page.get_by_test_id("stSidebarNavLink").filter(has_text=title))
        if title == "Overview":
            visitor.click("Model and period")
        for number, control in enumerate(controls, 1):
            if isinstance(control, str):
                yield f"control: {title} {number}, {control}", timed(visitor, visitor.control(control))
            else:
                visitor.open_list(control[0])
                yield (
                    f"control: {title} {number}, {control[0]}",
                    timed(visitor, page.get_by_role("option").nth(control[1])),
                )


def pages(browser: Browser, size: str, files: Files) -> Timings:
    with Server() as server:
        visitor = Visitor(browser, server, 1366, 768).open()
        if size != "demo":
            visitor.go("Data")
            for slot, path in zip(("data", "frame", "boundaries"), files, strict=True):
                visitor.upload(slot, path)
            visitor.click("Fit and see the results")
        yield from click_through(visitor)
        visitor.page.context.close()


def floor(browser: Browser, folder: Path) -> float:
    # With no pause the run is too short for the page to show that it began.
    lines = ["import time", "import streamlit as st", "st.header('Floor')", "st.toggle('On')", "time.sleep(0.1)"]
    (folder / "floor.py").write_text("\n".join(lines))
    server = Server()
    options = ["--server.headless=true", "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    server.command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        folder / "floor.py",
        f"--server.port={server.port}",
        *options,
    ]
    with server:
        visitor = Visitor(browser, server).open()
        return statistics.median(timed(visitor, visitor.control("On")) for _ in range(5)) - 0.1


def start(browser: Browser, folder: Path) -> Timings:
    """From opening a server that has just begun to listen until the demo's map has colour."""
    for name in ("first ever start", "later start"):
        with Server(env=os.environ | {"MOBMRP_HOME": str(folder / "new")}) as server:
            visitor = Visitor(browser, server, 1366, 768)
            opened = time.perf_counter()
            visitor.page.goto(server.url)
            visitor.page.get_by_text("For the whole population").wait_for()
            yield f"{name}: finding", time.perf_counter() - opened
            visitor.painted()
            yield f"{name}: map painted", time.perf_counter() - opened
            visitor.page.context.close()


def commands(folder: Path, files: Files) -> Timings:
    by_month().to_csv(folder / "trips.csv", index=False)
    study, out = folder / "study.mobmrp", ("--out", folder / "out")
    estimate = ("estimate", *files[:2], "--boundaries", files[2], "--study", study, *out)
    process(*COMMAND, *estimate)
    lines = {
        "--help": ("--help",),
        "estimate, new fit": (*estimate, "--seed", 1),
        "estimate, cached fit": estimate,
        "estimate --validate": (*estimate, "--validate"),
        "report": ("report", study),
        "trips": ("trips", folder / "trips.csv", *out),
    }
    for name, line in lines.items():
        yield f"mobmrp {name}", process(*COMMAND, *line)[0]


def api(folder: Path, files: Files) -> Timings:
    result, seeds, path = mm.estimate(*files), iter(range(10, 99)), folder / "study.mobmrp"
    study = mm.Study.from_result(result)
    calls: dict[str, Callable[[], object]] = {
        "estimate, new fit": lambda: mm.estimate(*files, seed=next(seeds)).estimates,
        "estimate, cached fit": lambda: mm.estimate(*files).estimates,
        "audit": lambda: mm.audit(mm.estimate(*files)),
        "validate, cached fits": partial(mm.validate, result),
        "what_if, population": partial(mm.what_if, result, mm.Population("x", {"group": {"ABC1": 0.4}})),
        "what_if, selection": partial(mm.what_if, result, mm.Selection("x", 0.1)),
        "ranks": partial(mm.ranks, result, "area"),
        "period_changes": partial(mm.period_changes, result, "day_type", "area"),
        "save_study": partial(mm.save_study, study, path),
        "open_study": partial(mm.open_study, path),
        "export, report": partial(mm.export, study, folder / "report.html"),
        "export, workbook": partial(mm.export, study, folder / "results.xlsx"),
        "trip_shares": lambda: mm.trip_shares(by_month()).shares,
    }
    for name, call in calls.items():
        yield f"mm.{name}", seconds(call, 1)


def show(title: str, columns: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame({size: dict(timings) for size, timings in columns.items()})
    print(f"\n{title}\n{table.round(2).to_string()}", flush=True)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["start", "pages", "commands", "api"])
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data/santiago")
    parser.add_argument("--sizes", nargs="+", default=["demo", "santiago", "tenfold"])
    args = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, browser = Path(scratch), playwright.chromium.launch(executable_path=find_chromium())
        os.environ["MOBMRP_HOME"] = scratch
        every: dict[str, Any] = {
            "demo": [ROOT / f"data/simulated_{name}" for name in ("cells.csv", "frame.csv", "districts.geojson")],
            "santiago": [args.data / name for name in ("survey_cells.csv", "census_frame.csv", "distritos.geojson")],
            "tenfold": studies.write("tenfold", folder),
        }
        sizes = {size: every[size] for size in args.sizes}
        if "start" in args.parts:
            show("Start", {"demo": start(browser, folder)})
        if "pages" in args.parts:
            least = floor(browser, folder)
            table = show(
                f"Pages (floor {least:.2f})", {size: pages(browser, size, files) for size, files in sizes.items()}
            )
            summary = table.groupby(table.index.str.partition(":").get_level_values(0)).agg(["median", "max"])
            print(f"\n{summary.round(2)}\n\nIn floors\n{(summary / least).round(1)}")
        if "commands" in args.parts:
            least = process(sys.executable, "-c", "")[0]
            show(f"Commands (floor {least:.2f})", {size: commands(folder, files) for size, files in sizes.items()})
        if "api" in args.parts:
            show("API, warm", {size: api(folder, files) for size, files in sizes.items()})


if __name__ == "__main__":
    main()
