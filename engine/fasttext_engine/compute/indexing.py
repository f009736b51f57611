"""A compiler for kernels in which an index is never negative.

numba tests every signed index in case it counts from the end, which is a fifth of the
instructions in a loop over tokens. Lowering the index as unsigned removes the test.
"""

from typing import Any

from numba import types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


def _unsigned(signature: Any) -> Any:
    container, index, *value = signature.args
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    if not isinstance(container, types.Buffer) or not all(
        isinstance(p, types.Integer) for p in parts
    ):
        return signature
    index = (
        types.UniTuple(types.uintp, len(parts))
        if isinstance(index, types.BaseTuple)
        else types.uintp
    )
    return signature.replace(args=(container, index, *value))


class _Lower(Lower):
    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        return super().lower_getitem(result, expr, array, index, _unsigned(signature))

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        return super().lower_setitem(array, index, value, _unsigned(signature))


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "fasttext_engine_lowering"
    lowering_class = _Lower


class ForwardIndexCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, about)
            for step, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
