"""The steps of a window aggregate that depend on the row before."""

from __future__ import annotations

from columnar.kernels.compiler import kernel
from columnar.layout import Array


@kernel("void(i8[], i8[], i8[]!)")
def place_cuts(starts: Array, ends: Array, cuts: Array) -> None:
    """Give each frame a cut, from its start to its end, such that no other frame's cut lies strictly inside it."""
    cut = previous_end = 0
    for frame in range(len(cuts)):
        if starts[frame] > cut:
            cut = starts[frame] if starts[frame] >= previous_end else ends[frame]
        cuts[frame], previous_end = cut, ends[frame]
