"""Compile options and the compile cache, for every kernel.

numba checks only a function's own file for changes, and processes that write to one cache at once
corrupt it. So each module's cache is keyed on all the sources that it imports, and compiling takes
a lock.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from (reconcile[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _cache_root() -> Path:
    """The first folder that can be written: cluster nodes may mount the home folder read-only."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    root = Path(chosen) if chosen else user_cache_path("reconcile")
    if not os.access(next(folder for folder in (root, *root.parents) if folder.exists()), os.W_OK):
        root = Path(tempfile.gettempdir()) / f"reconcile-{os.getuid()}"
        root.mkdir(mode=0o700, exist_ok=True)
        if root.lstat().st_uid != os.getuid():  # cached code is run, so trust no one else's folder
            root = Path(tempfile.mkdtemp(prefix="reconcile-"))
    root = root / hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:12]
    root.mkdir(parents=True, exist_ok=True)
    return root


_ROOT = _cache_root()
_LOCK = FileLock(_ROOT / "compile.lock")


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source and of every source of ours that it imports, however indirectly."""
    path = _PACKAGE.parent / f"{module.replace('.', '/')}.py"
    if not path.is_file():
        return ""
    source = path.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for origin, names in _IMPORT.findall(source):
        for imported in (origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))):
            digest.update(_fingerprint(imported).encode())
    return digest.hexdigest()[:16]


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        others = numba.config.CACHE_DIR  # type: ignore[attr-defined]
        numba.config.CACHE_DIR = str(_ROOT / _fingerprint(function.__module__))  # type: ignore[attr-defined]
        dispatcher: Any = numba.njit(
            function,
            cache=function.__module__.startswith("reconcile."),
            error_model="numpy",
            no_cfunc_wrapper=True,
            **options,
        )
        numba.config.CACHE_DIR = others  # type: ignore[attr-defined]
        compile_or_load = dispatcher.compile

        def compile_alone(signature: Any) -> Any:
            with _LOCK:
                return compile_or_load(signature)

        dispatcher.compile = compile_alone
        return dispatcher

    return decorate


kernel = _compiler(nogil=True, _nrt=True)
"""Compiled code that may allocate arrays."""

lean = _compiler(nogil=True, _nrt=False)
"""Compiled code that neither allocates nor returns arrays, and so counts no references."""

inline = _compiler(_nrt=False, forceinline=True)
"""A small `lean` function, merged into its callers so that its arguments cost nothing."""
