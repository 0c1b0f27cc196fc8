"""Edits to a copy of a footer that make Arrow's reader hand over values as the file stores them.

Arrow widens every decimal to 128 bits, which we would narrow again at more cost than reading it, and it follows
the Arrow schema that some writers embed, which Spark ignores and which can forbid dictionary codes. The reader
has options for neither. A footer is a `FileMetaData` struct in Thrift's compact protocol.
"""

from __future__ import annotations

from collections.abc import Iterator

_SCHEMA = 2
_TYPE, _REPETITION, _CHILDREN, _CONVERTED_TYPE, _SCALE = 1, 3, 5, 6, 7
_INT32, _INT64, _REPEATED = 1, 2, 2


def without_arrow_schema(footer: bytes) -> bytes:
    before, key, after = footer.rpartition(b"\x18\x0cARROW:schema")
    return before + b"\x18\x0cARROW:unused" + after if key else footer


def with_plain_integers(footer: bytes) -> bytes:
    """Top-level decimals that are stored as integers lose their annotation. `footer` must be well-formed."""
    cursor = _Cursor(footer)
    for field, kind, _ in cursor.fields():
        if field == _SCHEMA:
            break
        cursor.value(kind)
    kept, copied = [], 0
    unseen: list[int] = []  # children, of each group around the next element
    for _ in range(cursor.list_size()[0]):
        values, cut = {}, 0
        for field, kind, start in cursor.fields():
            values[field] = cursor.value(kind)
            cut = cut or (start if field >= _CONVERTED_TYPE else 0)
        is_decimal = _SCALE in values and values.get(_TYPE) in (_INT32, _INT64)
        if is_decimal and len(unseen) == 1 and values.get(_REPETITION) != _REPEATED:
            kept.append(footer[copied:cut])
            copied = cursor.position - 1  # the byte that ends the element
        if unseen:
            unseen[-1] -= 1
        unseen.append(values.get(_CHILDREN, 0))
        while unseen and not unseen[-1]:
            unseen.pop()
    return b"".join([*kept, footer[copied:]])


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.position = 0

    def fields(self) -> Iterator[tuple[int, int, int]]:
        """The id, wire type and position of each field of a struct. The caller reads its value."""
        field = 0
        while header := self._byte():
            start = self.position - 1
            field = field + (header >> 4) if header >> 4 else self._signed()
            yield field, header & 15, start

    def list_size(self) -> tuple[int, int]:
        header = self._byte()
        return self._unsigned() if header >> 4 == 15 else header >> 4, header & 15

    def value(self, kind: int) -> int:
        """Read an integer, or step over anything else."""
        if kind in (4, 5, 6):
            return self._signed()
        if kind in (3, 7, 8):  # a byte, a double, a string
            size = self._unsigned() if kind == 8 else 8 if kind == 7 else 1
            self.position += size
        elif kind in (9, 10):
            size, element = self.list_size()
            for _ in range(size):
                self.value(max(element, 3))  # in a list, a boolean takes a byte
        elif kind == 12:
            for _, inner, _ in self.fields():
                self.value(inner)
        return 0

    def _byte(self) -> int:
        self.position += 1
        return self._data[self.position - 1]

    def _unsigned(self) -> int:
        value = shift = 0
        while (byte := self._byte()) >= 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def _signed(self) -> int:
        value = self._unsigned()
        return (value >> 1) ^ -(value & 1)
