"""Connected areas of a picture."""

import cython
from cython import Py_ssize_t, address, uchar
from cython.cimports.colorquant.kernels.checks import has_pixels, require, same_shape


def flood(passable: cython.const[uchar][:, ::1], reached: uchar[:, ::1], stack: cython.int[::1]):
    """Spread what is set in the H×W `reached` up, down, left and right, through all that is set in `passable`.

    `stack` is scratch, with a place for each pixel. Checks the shapes.
    """
    require(has_pixels(passable.shape), "passable is empty")
    require(same_shape(reached.shape, passable.shape), "reached must have the shape of passable")
    width: Py_ssize_t = passable.shape[1]
    size: Py_ssize_t = passable.shape[0] * width
    require(stack.shape[0] == size and size <= 0x7FFFFFFF, "stack must have a place for each pixel, of under 2**31")
    allowed, seen = address(passable[0, 0]), address(reached[0, 0])
    neighbors = cython.declare(Py_ssize_t[4])
    start: Py_ssize_t
    top: Py_ssize_t
    with cython.nogil:
        for start in range(size):
            if not seen[start]:
                continue
            # A pixel is marked as it is pushed, so none is on the stack twice.
            stack[0], top = start, 1
            while top:
                top -= 1
                at: Py_ssize_t = stack[top]
                x: Py_ssize_t = at % width
                neighbors[0] = at - width if at >= width else at
                neighbors[1] = at + width if at + width < size else at
                neighbors[2] = at - 1 if x > 0 else at
                neighbors[3] = at + 1 if x + 1 < width else at
                for side in range(4):
                    if allowed[neighbors[side]] and not seen[neighbors[side]]:
                        seen[neighbors[side]] = 1
                        stack[top] = neighbors[side]
                        top += 1
