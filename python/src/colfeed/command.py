"""Finds and starts the colfeed command, and explains how it ended."""

import os
import shlex
import signal
import subprocess
from collections.abc import Sequence
from typing import IO, Any

EXIT_WRONG_CALL = 2


class ColfeedError(Exception):
    """`kind` is the name of colfeed's own error, such as "CsvError", if there is one."""

    def __init__(self, message: str, kind: str = "ColfeedError") -> None:
        super().__init__(message)
        self.kind = kind


def wrong_call(problem: str) -> ColfeedError:
    return ColfeedError(problem, "UsageError")


def path_text(path: str | bytes | os.PathLike[Any]) -> str:
    """Absolute, as colfeed does not follow this process's folder. It keeps `link/..` as it is."""
    text = os.fsdecode(path)
    if not os.path.isabs(text):
        text = os.path.join(os.getcwd(), text)
    try:
        return os.fsencode(text).decode()
    except UnicodeError as cause:
        raise wrong_call(f"{text!r}: colfeed opens only paths that are UTF-8") from cause


def start(arguments: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Its standard input and output are pipes."""
    command = shlex.split(os.environ.get("COLFEED_COMMAND", "")) or ["colfeed"]
    try:
        return subprocess.Popen(
            [*command, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        )
    except FileNotFoundError as cause:
        remedy = "install colfeed's npm package, and put it on the PATH or in COLFEED_COMMAND"
        raise ColfeedError(f"there is no command {command[0]}: {remedy}") from cause
    except OSError as cause:
        raise ColfeedError(f"cannot start {command[0]}: {cause.strerror}") from cause


def pipes_of(process: "subprocess.Popen[bytes]") -> tuple[IO[bytes], IO[bytes]]:
    assert process.stdin is not None
    assert process.stdout is not None
    return process.stdin, process.stdout


def failure(status: int, said: bytes) -> ColfeedError:
    """For a process that ended with this status, and wrote `said` to its standard error."""
    message = said.decode(errors="replace").strip()
    if status < 0:
        ending = f"colfeed was ended by signal {-status} ({signal.strsignal(-status)})"
        return ColfeedError(f"{ending}\n{message}".strip())
    if status == EXIT_WRONG_CALL:
        return wrong_call(message)
    return ColfeedError(message or f"colfeed ended with status {status}")
