"""What makes module 2's tasks into a tensor library. A call goes down through three layers.

1. The tensor, and its methods under PyTorch's names.
   tensor, methods    the class, and its methods, loaded `later`. Each is a function in one of:
   creation, conversion, copying, shapes, joining, indexing, lookup, mutation, elementwise, logic,
   reductions, products, randomness; and the less usual in arranging, selecting, maths, linalg
   indices, errors    checks on arguments
   precision          works on half-precision tensors in float32

2. Gradients.
   pointwise, rule_parts   apply a scalar rule to tensors
   history, autograd       what module 1's engine needs for tensors; `backward` and `no_grad`
   function, hooks         rules of one's own, and stops on the way back
   tape, formulas          record a backward pass, for `create_graph`

3. The seam.
   compute     the one way from a tensor to a back end, where everything is checked
   backend     the five primitives; `devices` says which back end serves each device
   opaque      a kernel of one's own, that is none of the five; `launching` runs one
   python_backend   the back end made of your plain loops
   view, geometry, long_sums, flat_matmul   what back ends work on, and share
   replay, lending   what the framework declares to `jit`
"""
