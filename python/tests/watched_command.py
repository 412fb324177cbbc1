"""Stands before colfeed in the Spark tests, and lists each start in the file named first."""

import json
import os
import sys

listing, *command = sys.argv[1:]
start = {
    "pid": os.getpid(),
    # Each executor works in a folder of its own.
    "folder": os.getcwd(),
    "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
    "arguments": command[2:],
}
with open(listing, "a") as file:
    print(json.dumps(start), file=file)
os.execvp(command[0], command)
