"""Numba compilers for functions that are inlined into others.

Numba hands a caller its callee's code after making machine code of it. That step rewrites the
code in place, with branches where there were selects, and the caller can then not be vectorized.
"""

from typing import Any

from llvmlite import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


def _ask_for_wide_vectors(function: Any) -> None:
    """Tell LLVM the width of each loop whose first block has a `vector_width`."""
    widths = {}
    for block in function.blocks:
        widths[block] = getattr(block, "vector_width", 0)
        jump = block.terminator
        if jump.opname == "br" and len(jump.operands) == 1 and widths.get(head := jump.operands[0]):
            add, number = function.module.add_metadata, ir.IntType(32)
            hints = add([head.name, add(["llvm.loop.vectorize.width", number(widths[head])])])
            hints.operands = (hints, *hints.operands[1:])  # LLVM wants a loop's to name itself.
            jump.set_metadata("llvm.loop", hints)
            # An empty block would be folded away, and the hints with it.
            builder, nothing = ir.IRBuilder(), ir.FunctionType(ir.VoidType(), ())
            builder.position_before(jump)
            builder.call(function.module.declare_intrinsic("llvm.sideeffect", fnty=nothing), ())


class _EarlyCopy(JITCodeLibrary):
    """Keeps for its callers the code as it was before that step."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            _ask_for_wide_vectors(function)
        super().add_ir_module(module)

    def _finalize_final_module(self) -> None:
        module: Any = self._final_module
        self._final_module, self._finalized = module.clone(), True
        self._get_module_for_linking()
        self._final_module, self._finalized = module, False
        super()._finalize_final_module()


class _NeverRun(JITCodeLibrary):
    """Leaves both optimizing and machine code to its callers, which saves much of the time."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class AlsoInlined(Compiler):
    """Compiles a function that is both run by itself and inlined."""

    library_type: Any = _EarlyCopy

    def compile_extra(self, function: Any) -> Any:
        """Compile a Python function."""
        state = self.state
        state.library = self.library_type(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(function)


class OnlyInlined(AlsoInlined):
    """Compiles a function that is only ever inlined, and needs nothing of Python's."""

    library_type = _NeverRun

    def compile_extra(self, function: Any) -> Any:
        """Compile a Python function."""
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # Numba knows a compiled function by a builtin that runs it. Any new builtin will do.
        entry_point = object().__sizeof__
        self.state.targetctx.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)
