"""How kernels become machine code: once, as whole programs.

numba optimises and assembles every function together with all that it calls, so a deep kernel is compiled
again for each level above it. Here a kernel that another calls stays a `Part`, which is only LLVM code. The
kernel that Python calls is a `Program`: it links its parts, and is optimised and assembled once.

This module and `compiled.py` are the only users of numba's private classes.
"""

from typing import Any, Self

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.environment import lookup_environment
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401 (defines symbols that loaded code may use)

_Library: Any = JITCodeLibrary  # its stubs lack the private names
_VISIBLE = ("_ZN7cpython", "NRT_")  # the wrapper that Python calls, and numba's reference counting


class _Kernel(_Library):
    def _optimize_functions(self, module: Any) -> None:
        """Only shrink the code. The real work waits until its callers are known."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())

    def serialize_using_object_code(self) -> tuple[type, str, bytes]:
        return type(self), self.name, self._code()


class Part(_Kernel):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Self:
        """numba asks for this only to call `set_env`, which has to wait for a program's addresses."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass

    def _code(self) -> bytes:
        return self._final_module.as_bitcode()

    def _load(self, code: bytes) -> None:
        self._final_module = llvm.parse_bitcode(code)


class Program(_Kernel):
    def _optimize_final_module(self) -> None:
        """Once LLVM knows every caller, it drops the many fields of a structure that a part never reads."""
        for function in self._final_module.functions:
            if not function.is_declaration and not function.name.startswith(_VISIBLE):
                function.linkage = "internal"
        super()._optimize_final_module()

    def _finalize_specific(self) -> None:
        super()._finalize_specific()
        for variable in self._final_module.global_variables:
            if environment := lookup_environment(variable.name):  # of a part that prints or raises
                self._codegen.set_env(variable.name, environment)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return self._codegen._engine.get_function_address(name)

    def _code(self) -> bytes:
        return self._get_compiled_object()

    def _load(self, code: bytes) -> None:
        self.enable_object_caching()
        self._set_compiled_object(code)


class Pipeline(Compiler):
    """numba's own stages, writing to a part or a program."""

    def compile_extra(self, function: Any) -> Any:
        kind = Part if self.state.flags.no_cpython_wrapper else Program
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Loader:
    """Stands in for numba's target and its code generator, which would load every library as their own."""

    def __init__(self, target: Any) -> None:
        self._target = target
        self.typing_context, self.get_executable = target.typing_context, target.get_executable

    def codegen(self) -> Self:
        return self

    def unserialize_library(self, stored: tuple[type, str, bytes]) -> Any:
        kind, name, code = stored
        library = kind(self._target.codegen(), name)
        library._load(code)
        library._finalize_final_module()
        return library


def rebuild(target: Any, stored: tuple[Any, ...]) -> Any:
    """A compiled kernel from the cache, without the half second that numba takes to get ready to compile."""
    rtsys.initialize(target)
    return CompileResult._rebuild(_Loader(target), *stored)._replace(target_context=target)


def _link_from_before_code_generation() -> None:
    """Keep numba from optimising one of its own functions again after LLVM's code generator has rewritten it.

    The generator may leave flags such as `nneg` on values that break them. They mean nothing to machine
    code, but a second optimisation, inside a caller, trusts them and silently drops whole branches.
    """
    generate_code = _Library._finalize_specific

    def keep_copy_first(library: Any) -> None:
        if any(not function.is_declaration for function in library._final_module.functions):
            library._finalized = True
            library._get_module_for_linking()
        generate_code(library)

    _Library._finalize_specific = keep_copy_first


_link_from_before_code_generation()
