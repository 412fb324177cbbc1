"""The driver makes a plan, and each task reads a part of it."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.types import StructType

from colfeed.command import ColfeedError, failure, path_text, start, wrong_call
from pyspark_colfeed.files import list_files
from pyspark_colfeed.options import Options, csv_line
from pyspark_colfeed.types import colfeed_name, colfeed_type, spark_schema

MOST_PART_BYTES = 128 << 20
LEAST_PART_BYTES = 32 << 20

FOR_LOCAL_TIMES = "read it as timestamp_ntz, which a cast to timestamp puts in the session's zone"
# By a part of colfeed's message.
SCHEMA_ADVICE = {
    "there is no column": "A schema's names must be the header's. Without one, set header=False.",
    "it has no zone": f"Set timeZone=UTC, or {FOR_LOCAL_TIMES}.",
}


def default_parts(files: Sequence[Path]) -> int:
    size = sum(file.stat().st_size for file in files)
    for_cores = min(os.cpu_count() or 1, size // LEAST_PART_BYTES)
    return max(1, for_cores, math.ceil(size / MOST_PART_BYTES))


def make_plan(options: Options, schema: StructType | None) -> dict[str, Any]:
    if options.get("time-zone", "UTC").upper() not in ("UTC", "ETC/UTC", "GMT", "Z", "+00:00"):
        raise wrong_call(f"timeZone can only be UTC. For a local time, {FOR_LOCAL_TIMES}")
    files = list_files(options)
    flags = [f"--parts={options.get('parts') or default_parts(files)}", *options.for_plan()]
    if schema is not None:
        flags += flags_for(schema, options)
    elif not options.is_set("infer-schema", default=True):
        if "types" in options:
            raise wrong_call("give types or inferSchema=False, and not both")
        flags.append("--types=utf8")
    with start(["plan", *flags, "--", *map(path_text, files)], stderr=subprocess.PIPE) as process:
        printed, said = process.communicate()
    if process.returncode:
        error = failure(process.returncode, said)
        raise error if schema is None else with_advice(error)
    sys.stderr.write(said.decode(errors="replace"))
    plan: dict[str, Any] = json.loads(printed)
    return plan


def flags_for(schema: StructType, options: Options) -> list[str]:
    """Its columns are found by name, or by position if there is no header to name them."""
    if settled := options.keys() & {"types", "columns"}:
        raise wrong_call(f"give a schema or the option {settled.pop()}, and not both")
    names = csv_line(*map(colfeed_name, schema))
    is_unnamed = "names" not in options and not options.is_set("header", default=True)
    is_in_utc = "time-zone" in options
    types = [f"--types={colfeed_name(field)}={colfeed_type(field, is_in_utc)}" for field in schema]
    return [*([f"--names={names}"] if is_unnamed else []), f"--columns={names}", *types]


def with_advice(error: ColfeedError) -> ColfeedError:
    advice = [text for sign, text in SCHEMA_ADVICE.items() if sign in str(error)]
    return ColfeedError("\n".join([str(error), *advice]), error.kind)


class ColfeedSource(DataSource):
    _plan: dict[str, Any] | None = None

    @classmethod
    def name(cls) -> str:
        return "colfeed"

    def schema(self) -> StructType:
        # Spark pickles this object afterwards, so the reader gets the same plan.
        self._plan = make_plan(Options(self.options), None)
        return spark_schema(self._plan["schema"])

    def reader(self, schema: StructType) -> DataSourceReader:
        options = Options(self.options)
        return PlanReader(self._plan or make_plan(options, schema), schema, options.for_tasks())


class PlanReader(DataSourceReader):
    def __init__(self, plan: dict[str, Any], schema: StructType, flags: list[str]) -> None:
        self.plan, self.schema, self.flags = plan, schema, flags

    def partitions(self) -> list[InputPartition]:
        parts = [index for index, part in enumerate(self.plan["parts"]) if part["numRows"] > 0]
        return [InputPartition(index) for index in parts or [0]]

    def read(self, partition: InputPartition) -> Iterator[Any]:
        # Spark imports this module in every session, and pyarrow is slow to import.
        from pyspark_colfeed.task import read_part

        return read_part(self.plan, partition.value, self.schema, self.flags)
