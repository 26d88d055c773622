"""Where the product keeps files on this machine, and how it writes them."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import platformdirs

from mobmrp_core.errors import InputError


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
    scratch = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with scratch.open("xb") as file:
            yield file
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    """Write a file that the user asked for, making its folder."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(content)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}). Choose another place, or free some space."
        ) from error


def product_file(name: str) -> Path:
    """app.py or a demo file: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / "dashboard" / name if (package / "dashboard").is_dir() else package.parent / name
