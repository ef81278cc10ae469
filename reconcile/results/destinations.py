"""Where a user asks for output, checked before any work is done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from reconcile.errors import InputError


def output_file(output: Path | str) -> Path:
    path = Path(output)
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is a folder or a device. Give a file's name.")
    return _writable(path)


def require_new_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: already exists. Give a new or empty folder, or remove this one.")


@contextmanager
def output_folder(output: Path | str) -> Iterator[Path]:
    """A folder that appears only once it is whole. It must be new, so that no two results mix in it."""
    path = Path(output)
    require_new_folder(path)
    path = _writable(path)
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        path.mkdir(exist_ok=True)
        for file in draft.iterdir():
            file.rename(path / file.name)


def _writable(path: Path) -> Path:
    path = path.resolve()  # writes through a link, and leaves it one
    above = next(folder for folder in path.parents if folder.exists())
    if not above.is_dir() or not os.access(above, os.W_OK):
        raise InputError(f"{path}: cannot be written, since {above} is not a folder that you can write to.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
