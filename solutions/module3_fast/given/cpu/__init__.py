"""The parts of the CPU's kernels that are given. `numba_backend.py` and the compiler both use them.

operators       from a formula to the small functions that a kernel is built round
blocked_matmul  cuts a product into blocks for your packed matmul, and shares them among threads
thin_products   the two other ways to multiply a block, for a product with few rows
heads           shares an attention's heads among threads, for your tiled kernels
vector_math     exp, log and tanh in a form that vectorises
instructions    machine instructions that Python cannot spell; `pointers` has raw memory
"""
