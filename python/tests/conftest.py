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
    wrapper = [sys.executable, str(Path(__file__).with_name("watched_command.py")), *COMMAND]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLFEED_COMMAND", shlex.join(wrapper))
        session = start_spark(master, folder, {"spark.task.maxFailures": "1", **settings})
        try:
            yield session
        finally:
            session.stop()


def watched_calls(path):
    return [json.loads(line) for line in Path(f"{path}.calls").read_text().splitlines()]


@pytest.fixture
def write(tmp_path):
    def write(contents, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write
