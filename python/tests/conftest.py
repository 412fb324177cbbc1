import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import COMMAND, start_spark, use_checkout

import colfeed

use_checkout()

DEVICE = os.environ.get("COLFEED_DEVICE", "cpu")


def on_host(array):
    if isinstance(array, colfeed.DeviceArray):
        import cupy

        return cupy.asarray(array).get()
    return np.asarray(array)


def converted(*arguments):
    """What one colfeed process reads, as a pyarrow table."""
    command = [*COMMAND, "convert", "--device=cpu", *map(str, arguments), "-"]
    stream = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return pa.ipc.open_stream(stream).read_all()


@contextmanager
def watched_spark(master, folder, settings):
    """The session's `starts` is the file that lists each start of colfeed."""
    # All sessions have one JVM, whose environment is that of the first.
    starts = folder.parent / "starts"
    wrapper = [sys.executable, str(Path(__file__).with_name("watched_command.py")), str(starts)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLFEED_COMMAND", shlex.join(wrapper + COMMAND))
        session = start_spark(master, folder, {"spark.task.maxFailures": "1", **settings})
        session.starts = starts
        try:
            yield session
        finally:
            session.stop()


def starts_of(spark, command):
    starts = map(json.loads, spark.starts.read_text().splitlines())
    return [start for start in starts if start["arguments"][0] == command]


@pytest.fixture
def write(tmp_path):
    def write(contents, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write
