"""Deletion vectors: 64-bit Roaring bitmaps of the positions of deleted rows."""

from __future__ import annotations

import zlib

import numpy as np
from pyroaring import BitMap64

from catalyst.sources import storage
from catalyst.sources.storage import DataFile
from columnar.layout import Array

_MAGIC = (1681511377).to_bytes(4, "little")


def positions_in(bitmap: bytes) -> Array:
    if bitmap[:4] != _MAGIC:
        raise ValueError("it is not a deletion vector")
    return np.array(BitMap64.deserialize(bitmap[4:]).to_array(), np.int64)


def read_positions(path: str, offset: int) -> Array:
    """At `offset` are the bitmap's length, the bitmap and its CRC-32. Both numbers are big-endian."""
    with storage.reading(DataFile(path, 0)) as stream:
        size = min(int.from_bytes(stream.read_at(4, offset), "big"), stream.size())
        framed = stream.read_at(size + 4, offset + 4)
        if zlib.crc32(framed[:size]) != int.from_bytes(framed[size:], "big"):
            raise ValueError("the checksum of a deletion vector in it is wrong")
        return positions_in(framed[:size])
