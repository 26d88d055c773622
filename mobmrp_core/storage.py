"""Where the product keeps files on this machine, and how it writes them."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import platformdirs


def cache_folder(name: str) -> Path | None:
    """A private folder for things that can be made again, or None where none can be written."""
    try:
        return _folder(platformdirs.user_cache_dir("mobmrp"), name)
    except OSError:
        return None


def data_folder(name: str) -> Path:
    """A private folder for the user's own work."""
    return _folder(platformdirs.user_data_dir("mobmrp"), name)


def _folder(default: str, name: str) -> Path:
    folder = Path(os.environ.get("MOBMRP_HOME") or default) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{folder} is read-only")
    return folder


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Readers see the old file or the whole new one, whatever stops the writer."""
    handle, scratch = tempfile.mkstemp(dir=path.parent, suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
        Path(scratch).replace(path)
    finally:
        Path(scratch).unlink(missing_ok=True)
