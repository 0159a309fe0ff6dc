"""Adding one row to every row of a matrix, without copying the row.

Shapes are compared from the right, and a missing axis counts as size 1. An axis of size 1 can
stretch to any size, even 0. A stretched axis has stride 0: stepping along it stays in place.
Use no NumPy.
"""

from module2_tensors.layout import Layout, Shape


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Return the shape to which all of these stretch. With no shapes, that is ().

    Raise ValueError, with every shape in its message, if along some axis there are two different
    sizes and neither is 1.

    >>> broadcast_shapes((5, 1, 3), (4, 1), ())
    (5, 4, 3)
    """
    # SOLUTION
    result = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        if len(sizes) > 1:
            raise ValueError(f"shapes {' and '.join(map(str, shapes))} do not broadcast")
        result.append(sizes.pop() if sizes else 1)
    return tuple(result)


def expand(layout: Layout, shape: Shape) -> Layout:
    """Stretch a layout to a shape, over the same memory.

    Raise ValueError, with both shapes in its message, if it cannot stretch to exactly that shape.

    >>> expand(Layout((3, 1), (1, 1), 7), (2, 3, 4))
    Layout(shape=(2, 3, 4), strides=(0, 1, 0), offset=7)
    """
    # SOLUTION
    if broadcast_shapes(layout.shape, shape) != shape:
        raise ValueError(f"shape {layout.shape} does not stretch to {shape}")
    added = len(shape) - len(layout.shape)
    axes = zip(layout.shape, shape[added:], layout.strides, strict=True)
    strides = tuple(stride if old == new else 0 for old, new, stride in axes)
    return Layout(shape, (0,) * added + strides, layout.offset)
