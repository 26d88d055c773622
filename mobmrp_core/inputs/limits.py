"""How much input is accepted. Each limit is well above a national study by district and month."""

from mobmrp_core.errors import InputError

FILE_BYTES = 500_000_000
UNPACKED_BYTES = 1_000_000_000
ROWS = 20_000_000
COLUMNS = 2_000
VALUES = 200_000_000
VERTICES = 20_000_000
LEVELS = {"area": 10_000, "subarea": 50_000, "group": 100, "gender": 20, "month": 240, "day_type": 20}
SPELLINGS = 200_000
# A column with more labels than this is an identifier or a measurement, not a category such as age band.
EXTRA_LEVELS = 30


def check_limit(name: str, count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{name} has more than the limit of {limit:,} {what}. {remedy}")
