"""Two changes to how numba turns a kernel into machine code.

numba tests every signed index in case it counts from the end, which is much of the work in a loop
over tokens: here indexes are lowered as unsigned. It also optimises each inner function and makes
machine code for it, a quarter of the first run's wait: here that is left to the kernel.
"""

from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from fasttext_engine.compute.garbage import collection_paused


def _unsigned(signature: Any) -> Any:
    """Return a getitem's or setitem's signature, with an array's integer indexes unsigned."""
    container, index, *value = signature.args
    is_tuple = isinstance(index, types.BaseTuple)
    are_integers = all(isinstance(part, types.Integer) for part in (index if is_tuple else [index]))
    if not (isinstance(container, types.Buffer) and are_integers):
        return signature
    unsigned = types.UniTuple(types.uintp, len(index)) if is_tuple else types.uintp
    return signature.replace(args=(container, unsigned, *value))


class _Lower(Lower):
    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        return super().lower_getitem(result, expr, array, index, _unsigned(signature))

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        return super().lower_setitem(array, index, value, _unsigned(signature))


class _InlinedLibrary(JITCodeLibrary):
    """Keeps a function's IR for its callers, and neither optimises it nor makes machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()
        # numba still stores each function's environment in a global, so the globals must exist.
        shared = (g for g in self._final_module.global_variables if "NumbaEnv" in g.name)
        stub = "\n".join(f'@"{each.name}" = common global ptr null' for each in shared)
        self._codegen._add_module(binding.parse_assembly(stub))


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "fasttext_engine_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> bool:
        if state.flags.forceinline and state.flags.no_cpython_wrapper:
            state.library = _InlinedLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().run_pass(state)


class KernelCompiler(CompilerBase):
    def compile_extra(self, func: Any) -> Any:
        with collection_paused():  # collecting took a sixth of the time
            return super().compile_extra(func)

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, about)
            for step, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
