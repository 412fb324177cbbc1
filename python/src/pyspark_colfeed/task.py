"""Runs colfeed on one part of a plan, on an executor."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from colfeed.command import ColfeedError, failure, pipes_of, start


def assigned_resources() -> tuple[list[str], dict[str, str]]:
    """The flags and the environment for the cores and the GPU that Spark gave this task."""
    context = TaskContext.get()
    assert context is not None
    threads = f"--threads={context.cpus()}"
    gpus = context.resources().get("gpu")
    if not gpus or not gpus.addresses:
        return [threads, "--device=cpu"], {}
    address, visible = gpus.addresses[0], os.environ.get("CUDA_VISIBLE_DEVICES")
    # Where an executor sees only some GPUs, a number that is not one of them counts among them.
    if visible is not None and address.isdecimal() and address not in visible.split(","):
        return [threads, f"--device=cuda:{address}"], {}
    return [threads, "--device=cuda"], {"CUDA_VISIBLE_DEVICES": address}


def read_part(
    plan: dict[str, Any], part: int, schema: StructType, flags: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    wanted = to_arrow_schema(schema)
    for batch in _batches(plan, part, flags):
        # A cast that would change a value raises an error.
        columns = [
            column.cast(field.type) for column, field in zip(batch.columns, wanted, strict=True)
        ]
        yield pa.RecordBatch.from_arrays(columns, schema=wanted)


def _batches(plan: dict[str, Any], part: int, flags: Sequence[str]) -> Iterator[pa.RecordBatch]:
    paths, num_rows = [file["path"] for file in plan["files"]], plan["parts"][part]["numRows"]
    resources, variables = assigned_resources()
    arguments = ["convert", "--plan=-", f"--part={part}", *resources, *flags, "--", *paths, "-"]
    with (
        tempfile.TemporaryFile() as said,
        start(arguments, stderr=said, env=os.environ | variables) as process,
    ):
        to_colfeed, from_colfeed = pipes_of(process)
        rows, damage = 0, None
        try:
            with suppress(BrokenPipeError), to_colfeed:
                to_colfeed.write(json.dumps(plan).encode())
            for batch in pa.ipc.open_stream(from_colfeed):
                rows += batch.num_rows
                yield batch
        except (pa.ArrowInvalid, OSError) as cause:
            damage = cause
            from_colfeed.close()
        except BaseException:
            process.kill()
            raise
        # A stream that is cut between two batches looks complete.
        if status := process.wait():
            said.seek(0)
            raise failure(status, said.read())
        if damage or rows != num_rows:
            raise ColfeedError(f"colfeed gave {rows} of {num_rows} rows") from damage
