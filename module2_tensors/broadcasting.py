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
    raise NotImplementedError("broadcast_shapes")


def expand(layout: Layout, shape: Shape) -> Layout:
    """Stretch a layout to a shape, over the same memory.

    Raise ValueError, with both shapes in its message, if it cannot stretch to exactly that shape.

    >>> expand(Layout((3, 1), (1, 1), 7), (2, 3, 4))
    Layout(shape=(2, 3, 4), strides=(0, 1, 0), offset=7)
    """
    raise NotImplementedError("expand")
