"""The bytes of a path or an upload, within the size limits."""

from __future__ import annotations

import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from mobmrp_core.errors import InputError
from mobmrp_core.inputs import limits

ZIP = b"PK\x03\x04"
PARQUET = b"PAR1"
SMALLER = "Keep only the rows and columns that the study needs."


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory."""

    name: str
    content: bytes = field(repr=False)


@contextmanager
def reading(name: str, kind: str, remedy: str = "Save or export it again.") -> Iterator[None]:
    """Report a damaged file. Each format's library has its own exceptions, with no common base."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{name} cannot be read as {kind} ({cause}). {remedy}") from error


def as_upload(source: str | PathLike[str] | Upload) -> Upload:
    """A path is always a local file, never an address."""
    if isinstance(source, Upload):
        limits.check_limit(source.name, len(source.content), limits.FILE_BYTES, "bytes", SMALLER)
        return source
    path = Path(source)
    with reading(str(path), "a file", "Check the path."):
        limits.check_limit(path.name, path.stat().st_size, limits.FILE_BYTES, "bytes", SMALLER)
        return Upload(path.name, path.read_bytes())


def unpack(upload: Upload) -> bytes:
    """The content without gzip. A zip, which includes a workbook, is only checked for its unpacked size."""
    content = upload.content
    with reading(upload.name, "a compressed file"):
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.UNPACKED_BYTES + 1)
        size = len(content)
        if content.startswith(ZIP):
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    limits.check_limit(upload.name, size, limits.UNPACKED_BYTES, "bytes when unpacked", SMALLER)
    if not content:
        raise InputError(f"{upload.name} is empty. Export it again.")
    return content
