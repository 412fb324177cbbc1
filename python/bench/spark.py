"""Times the data source beside Spark's own CSV reader, on the same files and cores."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.types import StructType
from support import COMMAND, start_spark, use_checkout, write_set

from pyspark_colfeed.task import for_spark

SETS = ["orders", "reviews", "integral", "float", "timestamp", "string"]


def time_load(load: Callable[[], DataFrame], runs: int) -> tuple[float, float]:
    """The median seconds to the schema, and to the end of a job that takes every value."""
    to_schema, in_all = [], []
    for _ in range(runs):
        start = time.perf_counter()
        frame = load()
        to_schema.append(time.perf_counter() - start)
        frame.write.format("noop").mode("overwrite").save()
        in_all.append(time.perf_counter() - start)
    return statistics.median(to_schema), statistics.median(in_all)


def loaders(spark: SparkSession, path: Path, name: str) -> list[Callable[[], DataFrame]]:
    # Spark gives wrong rows for quoted line breaks without multiLine, and is slower with it.
    options = {"header": "true", "inferSchema": "true", "escape": '"'}
    options["multiLine"] = str(name == "reviews")
    return [
        lambda: spark.read.options(**options).format("csv").load(str(path)),
        lambda: spark.read.format("colfeed").load(str(path)),
    ]


class ReadyBatches(DataSource, DataSourceReader):
    """Parses nothing, and so shows what Spark itself takes for the rows of a Python source."""

    def schema(self) -> StructType:
        return StructType.fromJson(json.loads(self.options["fields"]))

    def reader(self, schema: StructType) -> DataSourceReader:
        return self

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(first) for first in range(int(self.options["parts"]))]

    def read(self, partition: InputPartition) -> Iterator[Any]:
        file = pa.ipc.open_file(pa.memory_map(self.options["path"]))
        for index in range(partition.value, file.num_record_batches, int(self.options["parts"])):
            yield from for_spark(file.get_batch(index), self.schema())


def time_ready(spark: SparkSession, path: Path, schema: StructType, runs: int) -> float:
    arrow = path.with_suffix(".arrow")
    subprocess.run([*COMMAND, "convert", path, arrow], check=True)
    reader = spark.read.format("ReadyBatches").options(fields=schema.json(), parts=os.cpu_count())
    to_schema, in_all = time_load(lambda: reader.load(str(arrow)), runs)
    arrow.unlink()
    return in_all - to_schema


def summary(frame: DataFrame) -> list[object]:
    """The count of rows, and a checksum of each of the first columns."""
    texts = (sql.col(name).cast("string") for name in frame.columns[:16])
    return list(frame.agg(sql.count("*"), *(sql.sum(sql.crc32(text)) for text in texts)).head(1)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--mib", type=int, default=1024)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    use_checkout()
    cores = os.cpu_count()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        spark = start_spark(f"local[{cores}]", folder, {"spark.driver.memory": "4g"})
        spark.dataSource.register(ReadyBatches)
        print(f"{cores} cores, {arguments.mib} MiB. Seconds in all (to the schema).\n")
        print("| Set | Spark | colfeed | Ratio | Ready batches |\n|---|--:|--:|--:|--:|")
        for name in arguments.sets:
            path = folder / f"{name}.csv"
            # A smaller file warms the JVM up, and shows that the two agree.
            small = loaders(spark, write_set(name, path, min(64, arguments.mib)), name)
            if summary(small[0]()) != summary(small[1]()):
                raise SystemExit(f"the readers disagree on {name}")
            for load in small:
                time_load(load, 1)
            loads = loaders(spark, write_set(name, path, arguments.mib), name)
            theirs, ours = (time_load(load, arguments.runs) for load in loads)
            cells = [f"{in_all:.1f} ({to_schema:.1f})" for to_schema, in_all in (theirs, ours)]
            ready = time_ready(spark, path, loads[1]().schema, arguments.runs)
            cells += [f"{theirs[1] / ours[1]:.1f}", f"{ready:.1f}"]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
            path.unlink()
        spark.stop()


if __name__ == "__main__":
    main()
