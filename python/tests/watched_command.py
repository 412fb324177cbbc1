"""Stands before colfeed in the Spark tests. The input's name says what it does."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

command = sys.argv[1:]
path = Path(command[command.index("--") + 1])

if path.stem == "watched":
    # Each executor works in a folder of its own.
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
    with open(f"{path}.calls", "a") as calls:
        print(
            json.dumps({"folder": os.getcwd(), "gpus": gpus, "arguments": command[2:]}), file=calls
        )

if "convert" not in command or not path.stem.startswith(("killed", "silent")):
    os.execvp(command[0], command)

stream = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
message_start = stream.index(b"\xff\xff\xff\xff", len(stream) // 2)
while stream[message_start - 8 : message_start] != (12345).to_bytes(8, "little"):
    message_start = stream.index(b"\xff\xff\xff\xff", message_start + 1)
sys.stdout.buffer.write(stream[: message_start + (0 if "between" in path.stem else 1000)])
sys.stdout.flush()
if path.stem.startswith("killed"):
    os.kill(os.getpid(), signal.SIGKILL)
