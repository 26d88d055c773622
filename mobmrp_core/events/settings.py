"""The choices that turn records into metrics, checked once."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.checked import Metric
from mobmrp_core.inputs.roles import Columns
from mobmrp_core.inputs.tables import AUTOMATIC, ReadOptions

METRICS = {
    "rog_km": Metric("radius of gyration", "km"),
    "entropy_bits": Metric("entropy", "bits"),
    "locations": Metric("number of places visited", ""),
}
MEANINGS = {
    "rog_km": "The radius of gyration is how far a person typically is from the centre of the places they visit.",
    "entropy_bits": "Entropy is how evenly a person's records are spread over places.",
    "locations": "Places are the distinct positions at which a person is seen.",
}
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@dataclass(frozen=True)
class Settings:
    """The keywords of `user_metrics` and `events_to_cells`.

    by: "period" for a figure per user, month and day type, or "user" for one per user.
    min_events_per_day: a user's usable records over the days that have any record. 0 switches the filter off.
    time_zone: the study's, such as "America/Santiago". It is needed only for times that carry a zone.
    night: the hours from which and until which a record counts towards the home.
    where: column of the user table -> the value or values to keep.
    resolution: of the H3 hexagons.
    columns: role -> column, for whichever table has that column.
    table_columns: the same for one of "events", "antennas", "users" and "boundaries" alone.
    options: how to read the events. The other tables share their decimal mark and encoding.
    skip_unreadable: count unreadable times and coordinates in the funnel instead of stopping at them.
    memory_limit: DuckDB's, or that of a local Spark driver.
    spark_address: a master, or sc://HOST:PORT for Spark Connect. By default Spark runs on this machine.
    progress: called with the share of the work that is done.
    """

    by: str = "period"
    min_events_per_day: float = 1.0
    time_zone: str | None = None
    night: tuple[int, int] = (20, 6)
    weekend: Sequence[str] = ("sat", "sun")
    where: Mapping[str, object] = field(default_factory=dict)
    resolution: int = 8
    columns: Columns | None = None
    table_columns: Mapping[str, Columns] = field(default_factory=dict)
    options: ReadOptions = AUTOMATIC
    crs: str | None = None
    skip_unreadable: bool = False
    engine: str = "duckdb"
    memory_limit: str = "2GB"
    spark_address: str | None = None
    progress: Callable[[float], object] = lambda done: None

    def __post_init__(self) -> None:
        one_of("by", self.by, ("period", "user"))
        one_of("engine", self.engine, ("duckdb", "spark"))
        one_of("resolution", self.resolution, range(4, 13))
        for day in self.weekend:
            one_of("A day of the weekend", day, DAYS)
        for table in self.table_columns:
            one_of("A key of table_columns", table, ("events", "antennas", "users", "boundaries"))
        if not 0 <= self.min_events_per_day < math.inf:
            raise InputError(f"min_events_per_day is {self.min_events_per_day}. It must be 0, for no filter, or more.")
        if len({hour % 24 for hour in self.night}) != 2 or not set(self.night) <= set(range(25)):
            raise InputError(f"night is {self.night}. It must be two different hours from 0 to 24, such as 20 and 6.")
        if not re.fullmatch(r"(?i)[1-9]\d* ?[MG]B", self.memory_limit):
            raise InputError(f"memory_limit is '{self.memory_limit}'. Write it as in 2GB or 500MB.")
        if self.spark_address and self.engine != "spark":
            raise InputError("A Spark address needs the Spark engine. Add --engine spark, or leave the address out.")
        try:
            ZoneInfo(self.time_zone or "UTC")
        except (KeyError, ValueError, OSError):
            raise InputError(f"'{self.time_zone}' is not a time zone. Name it as in America/Santiago.") from None


def one_of(name: str, value: object, allowed: Sequence[object]) -> None:
    if value not in allowed:
        raise InputError(f"{name} is {value!r}. It must be one of: {', '.join(map(str, allowed))}.")
