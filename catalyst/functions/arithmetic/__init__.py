"""The arithmetic operators: `binding` types them, and `kernels` computes them."""
