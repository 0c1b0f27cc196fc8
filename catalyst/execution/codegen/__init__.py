"""Whole-stage code generation: a pipeline's filters, probes and aggregate become one compiled function.

`pipeline` collects the operators' steps. `stage` and `translation` describe them as a `program`, which holds no
data and no literal, and `operands` supplies those for each batch. `emitter` and `assembly` write a program as
LLVM IR, and `compiler` keeps the machine code. The vectorized operators define the results: they run while the
code compiles, and take back any batch that it declines.
"""
