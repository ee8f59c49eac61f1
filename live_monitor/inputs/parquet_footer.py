"""A Parquet file's footer, which lists its columns and row groups, and views of the file that list only some.

arro3 reads all that a footer lists, so a view is how it is kept from reading gigabytes of audio for one row.
The footer is in Thrift's compact protocol, and its fields are numbered in parquet.thrift of apache/parquet-format.
"""

import io
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import IO, Any

Column = tuple[str, ...]
"""The names that lead to a column of values, such as ("audio", "bytes")."""
_Struct = dict[int, tuple[int, Any]]
"""The type and the value of each field, by its number. A list's value is the type of its items, and the items."""

_MAGIC = b"PAR1"
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _STRUCT = *range(1, 10), 12
_WIDTHS = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}
_VERSION, _SCHEMA, _FILE_ROWS, _GROUPS = 1, 2, 3, 4  # of FileMetaData
_NAME, _CHILDREN, _LOGICAL_TYPE = 4, 5, 10  # of SchemaElement
_UUID = 14  # of LogicalType
_CHUNKS, _GROUP_BYTES, _GROUP_ROWS = 1, 2, 3  # of RowGroup
_CHUNK_FIELDS = 3  # of ColumnChunk
_PLACE = 7, 9, 11  # of ColumnMetaData: its length, and where its values and their dictionary start


class Footer:
    """Fields are not checked here: a damaged one raises whatever its use does."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, file.seek(0, io.SEEK_END)
        file.seek(max(0, self._size - 8))
        length = int.from_bytes(file.read(4), "little")
        if file.read() != _MAGIC or length > self._size - 12:
            raise ValueError("no footer")
        file.seek(self._size - 8 - length)
        self._fields = _parsed(file.read(length))
        leaves: dict[Column, _Struct] = {}
        self._schema(lambda _: True, leaves)
        self.columns = list(leaves)
        self.uuids = {column for column, node in leaves.items() if _UUID in node.get(_LOGICAL_TYPE, (_STRUCT, {}))[1]}
        self.group_rows: list[int] = [group[_GROUP_ROWS][1] for group in _items(self._fields, _GROUPS)]

    def view(self, group: int, wanted: Callable[[Column], bool]) -> IO[bytes]:
        """The file as if it had one row group, and in it only the wanted columns."""
        whole = _items(self._fields, _GROUPS)[group]
        chunks = [chunk for column, chunk in zip(self.columns, _items(whole, _CHUNKS), strict=True) if wanted(column)]
        places = [chunk[_CHUNK_FIELDS][1] for chunk in chunks]
        if any(place[field][1] < 0 for place in places for field in _PLACE if field in place):
            raise ValueError("a column before the file's start")  # arro3 would end the process
        part = {_CHUNKS: _list(chunks), _GROUP_BYTES: whole[_GROUP_BYTES], _GROUP_ROWS: whole[_GROUP_ROWS]}
        fields = {
            _VERSION: self._fields[_VERSION],
            _SCHEMA: _list(self._schema(wanted, {})),
            _FILE_ROWS: whole[_GROUP_ROWS],
            _GROUPS: _list([part]),
        }
        footer = _written(_STRUCT, fields)
        return io.BufferedReader(_Extended(self._file, self._size, footer + len(footer).to_bytes(4, "little") + _MAGIC))

    def _schema(self, wanted: Callable[[Column], bool], leaves: dict[Column, _Struct]) -> list[_Struct]:
        """The tree of columns, depth first as it is stored, without the branches that hold no wanted one."""

        def pruned(node: _Struct, column: Column) -> list[_Struct]:
            if not (count := node.get(_CHILDREN, (_I32, 0))[1]):
                leaves[column] = node
                return [node] if wanted(column) else []
            branches = []
            for _ in range(count):
                child = next(nodes)
                if branch := pruned(child, (*column, child[_NAME][1].decode())):
                    branches.append(branch)
            below = [each for branch in branches for each in branch]
            return [node | {_CHILDREN: (_I32, len(branches))}, *below] if branches else []

        nodes: Iterator[_Struct] = iter(_items(self._fields, _SCHEMA))
        return pruned(next(nodes), ())


class _Extended(io.RawIOBase):
    """A file with more bytes after its end."""

    def __init__(self, file: IO[bytes], size: int, more: bytes) -> None:
        self._file, self._size, self._more, self._at = file, size, more, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size + len(self._more))[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at < self._size:
            self._file.seek(self._at)
            data = self._file.read(min(len(buffer), self._size - self._at))
        else:
            data = self._more[self._at - self._size :][: len(buffer)]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def _items(struct: _Struct, field: int) -> list[Any]:
    return list(struct[field][1][1])


def _list(structs: list[_Struct]) -> tuple[int, Any]:
    return _LIST, (_STRUCT, structs)


@lru_cache(maxsize=1)  # a file is opened again for each row that is played
def _parsed(footer: bytes) -> Any:
    return _read(_STRUCT, io.BytesIO(footer))


def _read(kind: int, data: IO[bytes]) -> Any:
    if kind in (_I16, _I32, _I64):
        zigzag = _read_varint(data)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _BINARY or kind in _WIDTHS:
        width = _WIDTHS.get(kind) or _read_varint(data)
        if len(value := data.read(min(width, 2**31 - 1))) < width:
            raise ValueError("a value that runs past the footer")
        return value
    if kind == _LIST:
        count, item = divmod(data.read(1)[0], 16)
        return item, [_read(item, data) for _ in range(_read_varint(data) if count == 15 else count)]
    if kind != _STRUCT:
        raise ValueError("a type that no footer has")
    fields, number = {}, 0
    while head := data.read(1)[0]:
        step, kind = divmod(head, 16)
        number = number + step if step else _read(_I16, data)
        fields[number] = kind, b"" if kind in (_TRUE, _FALSE) else _read(kind, data)
    return fields


def _written(kind: int, value: Any) -> bytes:
    """In the protocol's long forms, which fit any field and any list."""
    if kind in (_I16, _I32, _I64):
        return _varint(2 * value if value >= 0 else -2 * value - 1)
    if kind == _LIST:
        item, items = value
        return bytes([0xF0 | item]) + _varint(len(items)) + b"".join(_written(item, each) for each in items)
    if kind == _STRUCT:
        fields = (bytes([field[0]]) + _written(_I16, number) + _written(*field) for number, field in value.items())
        return b"".join(fields) + b"\0"
    return (_varint(len(value)) if kind == _BINARY else b"") + bytes(value)


def _read_varint(data: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = data.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a number of over 64 bits")


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
