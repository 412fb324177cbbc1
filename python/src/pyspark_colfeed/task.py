"""Reads one part of a plan, on an executor.

A Python worker keeps its colfeed process from task to task, since starting one takes as long as
reading a part does.
"""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from colfeed.command import ColfeedError
from colfeed.server import Server, path_of, server_for

PIPE_BYTES = 1 << 20
# Spark takes a batch apart row by row, which is faster while it stays in the cache.
BATCH_BYTES = 2 << 20
LEAST_BATCH_ROWS = 1024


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
    resources, variables = assigned_resources()
    for batch in _batches(server_for([*resources, *flags], variables), plan, part):
        yield from for_spark(batch, schema)


def for_spark(batch: pa.RecordBatch, schema: StructType) -> Iterator[pa.RecordBatch]:
    wanted = to_arrow_schema(schema)
    # A cast that would change a value raises an error.
    typed = batch.rename_columns(wanted.names).cast(wanted)
    rows = max(LEAST_BATCH_ROWS, batch.num_rows * BATCH_BYTES // max(batch.nbytes, 1))
    for first in range(0, batch.num_rows, rows):
        yield typed.slice(first, rows)


def _batches(server: Server, plan: dict[str, Any], part: int) -> Iterator[pa.RecordBatch]:
    read_end, write_end = os.pipe()
    with suppress(PermissionError):
        fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    pipe = open(write_end, "wb")  # noqa: SIM115
    request = {
        "call": "streamCsv",
        "paths": [file["path"] for file in plan["files"]],
        "options": {"plan": plan, "part": part},
        "pipe": path_of(pipe),
    }
    call = server.begin(request, pipe)
    rows, damage = 0, None
    try:
        try:
            with open(read_end, "rb") as stream:
                for batch in pa.ipc.open_stream(stream):
                    rows += batch.num_rows
                    yield batch
        except (pa.ArrowInvalid, OSError) as cause:
            damage = cause
        # A stream that is cut between two batches looks complete, so only the reply can tell.
        server.finish(call)
    finally:
        call.release()
    if damage or rows != plan["parts"][part]["numRows"]:
        raise ColfeedError(f"part {part} ended after {rows} rows") from damage
