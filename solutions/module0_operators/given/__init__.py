"""What module 0's tasks stand on, and what turns your operators into kernels later.

primitives  the few functions that operators are built from: the one file that you need
dtypes      the table of the kinds of number; `half` converts the 16-bit ones
expression  an operator written down as a formula
tracing     finds an operator's formula, by running it on a `symbol`, with your `branches`
rebind      copies a function so that its names mean their symbolic versions
stubs       tells which functions are still to be written
"""
