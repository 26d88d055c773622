"""Tables as CSV and Excel files in which users' text stays text."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from mobmrp_core.storage import write_file

# What a spreadsheet would take for a formula, unless it is only a signed number.
_FORMULA = r"^(?![-+][\d.]+$)(?=\s*[=+\-@]|[\t\r])"


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8. Text that would run as a formula gets a leading apostrophe."""

    def inert(text: pd.Series) -> pd.Series:
        return text.astype("str").astype(object).str.replace(_FORMULA, "'", regex=True)

    table = table.set_axis(inert(table.columns.to_series()), axis=1)
    texts = {
        name: inert(column) for name, column in table.items() if not is_numeric_dtype(column) and column.notna().any()
    }
    return table.assign(**texts).to_csv(index=False, lineterminator="\n").encode()


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """`NAME.csv` for each table."""
    for name, table in tables.items():
        write_file(folder / f"{name}.csv", csv_bytes(table))


def workbook_bytes(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """A sheet for each table."""
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        bold = book.add_format({"bold": True, "bottom": 1})
        for name, table in tables.items():
            sheet = book.add_worksheet(name[:31])
            # Left alone, XlsxWriter makes formulas and links of some text.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else None)
            sheet.write_row(0, 0, [str(column) for column in table.columns], bold)
            for number, (_, values) in enumerate(table.items()):
                sheet.write_column(1, number, values.astype(object).where(values.notna(), None).tolist())
            sheet.freeze_panes(1, 0)
            sheet.autofit(420)
    return file.getvalue()
