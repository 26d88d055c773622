"""Event files as parts that an engine can scan. Only the head of a large file is read here."""

from __future__ import annotations

import csv
import gzip
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.files import PARQUET, Upload, reading
from mobmrp_core.inputs.labels import listing
from mobmrp_core.inputs.layout import distinct_names
from mobmrp_core.inputs.tables import ReadOptions, Source, Table, read_table

Events: TypeAlias = Source | Sequence[str | PathLike[str] | Upload]

HEAD_BYTES = 200_000
HEAD_RECORDS = 1000
_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".xlsx")


@dataclass(eq=False)
class Part:
    """Files with one layout.

    kind: "csv" or "parquet", which the engine reads from `paths`, or "memory", where `head` is the whole table.
    fields: each column of `head` as the engine knows it: a position in text, a name in Parquet.
    preamble: the lines of text above the first record, or Parquet's schema.
    instants: Parquet columns that hold UTC without saying so.
    """

    kind: str
    head: Table
    paths: list[Path] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    preamble: tuple[str, ...] = ()
    width: int = 0
    gzipped: bool = False
    instants: Collection[str] = ()

    @property
    def name(self) -> str:
        return self.head.name + f" (or one of the {len(self.paths) - 1:,} files like it)" * (len(self.paths) > 1)


def read_parts(events: Events, options: ReadOptions, scratch: Path, skip: Collection[Path] = ()) -> list[Part]:
    """Uploads are written under `scratch`. Files in `skip`, such as the antennas, are not events."""
    if isinstance(events, pd.DataFrame | Table):
        return [Part("memory", read_table(events, options, "the events"))]
    sources = [events] if isinstance(events, str | PathLike | Upload) else events
    paths: dict[Path, None] = {}
    for number, source in enumerate(sources):
        if isinstance(source, Upload):
            path = scratch / str(number) / _plain_name(source.name)
            path.parent.mkdir()
            path.write_bytes(source.content)
            paths[path] = None
        else:
            paths |= dict.fromkeys(_files_in(Path(source).resolve(), skip))
    parts: list[Part] = []
    for path in paths:
        with reading(path.name, "events", "Check the path, or export the file again."):
            _add(parts, path, options, alone=len(paths) == 1)
    if not parts:
        names = listing(getattr(source, "name", source) for source in sources)
        raise InputError(f"There are no records in {names or 'the events'}. Give CSV or Parquet files with rows.")
    return parts


def _plain_name(name: str) -> str:
    """An upload's name is the visitor's text, and must not lead out of its folder."""
    return "".join(c if c.isalnum() or c in " .-_+()" else "_" for c in name[-60:]).lstrip(".") or "events"


def _files_in(path: Path, skip: Collection[Path]) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Spark and Hive leave markers and checksums whose names start with _ or a dot.
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and file not in skip and not any(x[0] in "._" for x in file.relative_to(path).parts)
    ]
    if strays := [file for file in files if file.suffix and file.suffix.lower() not in _SUFFIXES]:
        raise InputError(f"{strays[0]} is not CSV, gzip or Parquet. Move it out of the folder, or name the files.")
    return files


def _add(parts: list[Part], path: Path, options: ReadOptions, alone: bool) -> None:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == PARQUET:
        return _add_parquet(parts, path, options)
    gzipped = magic.startswith(b"\x1f\x8b")
    with gzip.open(path) if gzipped else path.open("rb") as stream:
        start = stream.read(HEAD_BYTES + 1)
    whole = len(start) <= HEAD_BYTES
    lines = start.splitlines(keepends=True)[: None if whole else -1]
    text = [line.decode(errors="replace").lstrip("\ufeff").rstrip("\r\n") for line in lines]
    # Both engines stream UTF-8 only, so workbooks and other encodings are loaded like any other table.
    if (whole and alone) or not text or any("\ufffd" in line or "\0" in line for line in text):
        return parts.append(Part("memory", read_table(path, options)))
    for part in parts:
        if part.kind == "csv" and part.gzipped == gzipped and tuple(text[: len(part.preamble)]) == part.preamble:
            return part.paths.append(path)
    while not whole and lines and b"".join(lines).count(b'"') % 2 and len(lines) > len(text) - 20:
        lines.pop()  # the head ended inside a quoted value
    parts.append(_text_part(read_table(Upload(path.name, b"".join(lines)), options), text, path, gzipped))


def _text_part(head: Table, lines: list[str], path: Path, gzipped: bool) -> Part:
    preamble = tuple(lines[: head.data.index[0] - 1])
    rows = csv.reader(preamble, delimiter=head.options.separator or ",", skipinitialspace=True)
    for row in rows:
        names = distinct_names(list(row))
        if set(head.data.columns) <= set(names):
            fields = {name: f"c{names.index(name)}" for name in head.data.columns}
            return Part("csv", head, [path], fields, preamble, len(names), gzipped)
    raise InputError(f"{head.name} has rows with more values than column names. Give every column a name.")


def _add_parquet(parts: list[Part], path: Path, options: ReadOptions) -> None:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        schema = tuple(f"{column.name} {column.type}" for column in file.schema_arrow)
        for part in parts:
            if part.kind == "parquet" and part.preamble == schema:
                return part.paths.append(path)
        first = next(file.iter_batches(HEAD_RECORDS), None)
        if first is None:  # an empty partition
            return None
        data = first.to_pandas(ignore_metadata=True)
        head = read_table(data, options, path.name)
        instants = {column.name for column in file.schema if column.physical_type == "INT96"}  # as Spark writes
    fields = dict(zip(head.data.columns, data.columns, strict=True))
    parts.append(Part("parquet", head, [path], fields, schema, instants=instants))
