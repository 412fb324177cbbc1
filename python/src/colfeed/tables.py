"""Opens what `share()` describes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from colfeed.arrays import Array, Json, Memory
from colfeed.command import wrong_call

# Any other type has NumPy's name. Bools are a bit each, and a decimal128 is two words.
STORED_AS = {
    "bool": "uint8",
    "utf8": "uint8",
    "binary": "uint8",
    "date32": "int32",
    "timestamp": "int64",
    "duration": "int64",
    "decimal32": "int32",
    "decimal64": "int64",
    "decimal128": "int64",
}


@dataclass(frozen=True)
class Column:
    """A whole column, in Arrow's layout."""

    name: str
    type: str
    length: int
    null_count: int
    values: Array
    validity: Array | None
    offsets: Array | None


class Table(Mapping[str, Column]):
    """Columns by name, in order."""

    def __init__(
        self, share: Json, memory: Memory, notes: Sequence[str] = (), skipped_rows: int = 0
    ) -> None:
        self.num_rows: int = share["numRows"]
        self.notes = list(notes)
        self.skipped_rows = skipped_rows
        columns = (_column(memory, described, self.num_rows) for described in share["columns"])
        self._columns = {column.name: column for column in columns}

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        types = {name: column.type for name, column in self.items()}
        return f"<colfeed.Table of {self.num_rows} rows: {types}>"


def _column(memory: Memory, described: Json, length: int) -> Column:
    family = described["type"].partition("[")[0].partition("(")[0]
    row = (2,) if family == "decimal128" else ()
    validity, offsets = described.get("validity"), described.get("offsets")
    is_wide = offsets and offsets["byteLength"] == 8 * (length + 1)
    return Column(
        name=described["name"],
        type=described["type"],
        length=length,
        null_count=described["nullCount"],
        values=memory.array(described["values"], STORED_AS.get(family, family), row),
        validity=validity and memory.array(validity),
        offsets=offsets and memory.array(offsets, np.int64 if is_wide else np.int32),
    )


def _parsed(description: Json | str | bytes, key: str, noun: str) -> Json:
    share: Json = json.loads(description) if isinstance(description, str | bytes) else description
    if key not in share or "memory" not in share:
        raise wrong_call(f"this is not the description of a shared {noun}")
    return share


def open_table(description: Json | str | bytes) -> Table:
    """Opens a table that another process has shared, and keeps until this one is done with it."""
    share = _parsed(description, "columns", "table")
    return Table(share, Memory(share))


def open_buffer(description: Json | str | bytes) -> Array:
    """Opens a buffer that another process has shared, as bytes."""
    share = _parsed(description, "buffer", "buffer")
    return Memory(share).array(share["buffer"])
