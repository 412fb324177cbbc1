"""Files as arrays in GPU memory, read by the colfeed command and shared without a copy."""

from colfeed.arrays import Array, DeviceArray
from colfeed.command import ColfeedError
from colfeed.reading import Ranges, read_csv, read_ranges
from colfeed.tables import Column, Table, open_buffer, open_table

__all__ = [
    "Array",
    "ColfeedError",
    "Column",
    "DeviceArray",
    "Ranges",
    "Table",
    "open_buffer",
    "open_table",
    "read_csv",
    "read_ranges",
]
