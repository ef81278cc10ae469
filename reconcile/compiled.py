"""Compile options and the compile cache, for every kernel.

numba's own cache checks only a function's own file for changes, and processes that write to it at once
corrupt it. Here a module's folder is named by all the sources that it imports, and each file by its
function, types and CPU. A file never changes once it is there, so hundreds of ranks load with no lock.
"""

import hashlib
import os
import pickle
import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from reconcile.linking import Pipeline, rebuild

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from (reconcile[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_TOOLS = f"4 {sys.version_info[:2]} {numba.__version__} {np.__version__} {numba.config.BOUNDSCHECK}"  # type: ignore[attr-defined]
_DAY = 86400
_KEPT_DAYS = 60  # since a folder was last used
_KEPT_VERSIONS = 12  # of one module
_LOCK_PATIENCE = 600  # seconds; the lock only saves work, so a stuck holder must not stop the others


@cache
def _cache_root() -> Path:
    """The first folder that can be written: cluster nodes may mount the home folder read-only."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    root = Path(chosen) / "reconcile" if chosen else user_cache_path("reconcile")
    if not os.access(next(folder for folder in (root, *root.parents) if os.path.lexists(folder)), os.W_OK):
        root = Path(tempfile.gettempdir()) / f"reconcile-{os.getuid()}"
        root.mkdir(mode=0o700, exist_ok=True)
        if root.lstat().st_uid != os.getuid():  # cached code is run, so trust no one else's folder
            root = Path(tempfile.mkdtemp(prefix="reconcile-"))
    return root / "kernels"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source and of every source of ours that it imports, however indirectly."""
    path = _PACKAGE.parent / f"{module.replace('.', '/')}.py"
    if module == __name__ or not path.is_file():  # the options here are in each file's own name
        return ""
    source = path.read_text(encoding="utf-8")
    imported = (
        name
        for origin, names in _IMPORT.findall(source)
        for name in (origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names)))
    )
    return _digest("".join([_TOOLS, source, *map(_fingerprint, imported)]))


@cache
def _folder(module: str) -> Path:
    folder = _cache_root() / f"{module}-{_fingerprint(module)}"
    with suppress(OSError):
        if folder.stat().st_mtime < time.time() - _DAY:
            os.utime(folder)  # still in use
    return folder


def _create(folder: Path) -> None:
    """Make a module's folder, and delete stale ones. Whoever still needs one just compiles again."""
    folder.mkdir(parents=True)
    module, versions = folder.name.partition("-")[0], 0
    for used, other in sorted(
        ((path.stat().st_mtime, path) for path in folder.parent.iterdir()), reverse=True
    ):
        same_module = other.name.partition("-")[0] == module
        versions += same_module
        if used < time.time() - _KEPT_DAYS * _DAY or (same_module and versions > _KEPT_VERSIONS):
            shutil.rmtree(other, ignore_errors=True)


@cache
def _lock(folder: Path) -> Any:
    from filelock import FileLock

    return FileLock(folder / "lock", timeout=_LOCK_PATIENCE)


_listeners: list[Callable[[], None]] = []


@contextmanager
def announcing(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` once, if anything has to be compiled, so that a user knows why it is slow."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.clear()


class _Cache(NullCache):
    """One function's files. A cache that cannot be read or written costs time, and is no error."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._folder = _folder(dispatcher.py_func.__module__)

    def _path(self, signature: Any) -> Path:
        dispatcher, function = self._dispatcher, self._dispatcher.py_func
        closure = [repr(cell.cell_contents) for cell in function.__closure__ or ()]
        cpu = dispatcher.targetctx.codegen().magic_tuple()
        key = (function.__code__.co_firstlineno, closure, signature, cpu, dispatcher.targetoptions)
        return self._folder / f"{function.__name__}-{_digest(repr(key))}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = pickle.loads(self._path(signature).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return rebuild(context, stored)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # addresses that are good in this process only
            draft = self._folder / uuid.uuid4().hex
            with suppress(OSError):
                try:
                    draft.write_bytes(dumps(compiled._reduce()))
                    draft.replace(self._path(signature))
                finally:
                    draft.unlink(missing_ok=True)

    @contextmanager
    def compiling(self, signature: Any) -> Iterator[None]:
        """Let one process compile while the others wait. Imports have no cycles, so neither do the locks."""
        with ExitStack() as stack:
            if not os.access(self._path(signature), os.R_OK):
                while _listeners:
                    _listeners.pop()()
                with suppress(OSError):
                    _create(self._folder)
                with suppress(OSError, NotImplementedError):
                    stack.enter_context(_lock(self._folder))
            yield


class _Dispatcher(CPUDispatcher):
    """A kernel. Other kernels that name it get its `part`, which has no machine code of its own."""

    part: Any = None

    def __init__(self, function: Any, **options: Any) -> None:
        options |= {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=Pipeline)
        if function.__module__.startswith("reconcile."):
            self._cache = _Cache(self)

    @property
    def _numba_type_(self) -> Any:
        callee: Any = self.part or self
        return callee._type

    def compile(self, signature: Any) -> Any:
        with self._cache.compiling(signature) if isinstance(self._cache, _Cache) else nullcontext():
            return super().compile(signature)


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Any) -> Any:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        program = _Dispatcher(function, **options)
        program.part = _Dispatcher(function, no_cpython_wrapper=True, **options)
        return program

    return decorate


kernel = _compiler(nogil=True, _nrt=True)
"""Compiled code that may allocate arrays."""

lean = _compiler(nogil=True, _nrt=False)
"""Compiled code that neither allocates nor returns arrays, and so counts no references."""

inline = _compiler(_nrt=False, forceinline=True)
"""A small `lean` function, merged into its callers so that its arguments cost nothing."""
