"""colfeed's types as Spark's, so that no value changes, and back."""

import re
from collections.abc import Mapping, Sequence

from pyspark.sql import types as spark

from colfeed.command import wrong_call

MOST_DIGITS = 38
ZONED_OR_UTC = "timestamp[us,UTC]"
ZONED_ONLY = "timestamp[us,Etc/UTC]"

SAME: dict[str, spark.DataType] = {
    "bool": spark.BooleanType(),
    "int8": spark.ByteType(),
    "int16": spark.ShortType(),
    "int32": spark.IntegerType(),
    "int64": spark.LongType(),
    "float32": spark.FloatType(),
    "float64": spark.DoubleType(),
    "date32": spark.DateType(),
    "utf8": spark.StringType(),
    "binary": spark.BinaryType(),
    "timestamp[us]": spark.TimestampNTZType(),
    "timestamp[us,UTC]": spark.TimestampType(),
    "duration[us]": spark.DayTimeIntervalType(),
}
WIDENED: dict[str, spark.DataType] = {
    "uint8": spark.ShortType(),
    "uint16": spark.IntegerType(),
    "uint32": spark.LongType(),
    "uint64": spark.DecimalType(20, 0),
}


def spark_type(name: str) -> spark.DataType:
    if time := re.fullmatch(r"(timestamp|duration)\[(\w+)(,.*)?\]", name):
        family, unit, zone = time.groups()
        # Spark counts microseconds, so nanoseconds stay a number.
        return spark.LongType() if unit == "ns" else SAME[f"{family}[us{',UTC' if zone else ''}]"]
    if decimal := re.fullmatch(r"decimal\d+\((\d+),(-?\d+)\)", name):
        precision, scale = map(int, decimal.groups())
        # Spark's scale is from 0 to the precision.
        digits = max(precision - scale, 0) + max(scale, 0)
        if digits > MOST_DIGITS:
            raise wrong_call(f"Spark has no decimal that holds {name}: give the type utf8")
        return spark.DecimalType(digits, max(scale, 0))
    return SAME.get(name) or WIDENED[name]


def spark_schema(columns: Sequence[Mapping[str, str]]) -> spark.StructType:
    """Spark cannot tell `id` from `ID`, so the second is numbered."""
    originals = {column["name"].lower() for column in columns}
    taken: set[str] = set()
    fields = []
    for column in columns:
        name, number = column["name"], 1
        while name.lower() in taken or (number > 1 and name.lower() in originals):
            number += 1
            name = f"{column['name']}_{number}"
        taken.add(name.lower())
        metadata = {"colfeed.type": column["type"]}
        if number > 1:
            metadata |= {"colfeed.name": column["name"], "colfeed.numbered": name}
        fields.append(spark.StructField(name, spark_type(column["type"]), metadata=metadata))
    return spark.StructType(fields)


def colfeed_name(field: spark.StructField) -> str:
    """Metadata outlives a rename, after which the new name counts."""
    is_numbered = field.metadata.get("colfeed.numbered") == field.name
    return str(field.metadata["colfeed.name"]) if is_numbered else field.name


def colfeed_type(field: spark.StructField, is_in_utc: bool) -> str:
    """For a schema that the user gave, which may be one that `spark_schema` made."""
    wanted, stored = field.dataType, field.metadata.get("colfeed.type")
    if isinstance(wanted, spark.TimestampType):
        # Spark would take a time without a zone in the session's, which a source is not told.
        return ZONED_OR_UTC if is_in_utc else ZONED_ONLY
    if stored and spark_type(stored) == wanted:
        return str(stored)
    if isinstance(wanted, spark.DecimalType):
        return f"decimal128({wanted.precision},{wanted.scale})"
    for name, same in SAME.items():
        if same == wanted:
            return name
    raise wrong_call(f"column {field.name!r}: colfeed has no type {wanted.simpleString()}")
