"""One long-lived `colfeed serve` for each device, which any thread may call."""

import functools
import itertools
import json
import os
import tempfile
import threading
import warnings
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from colfeed import cuda
from colfeed.arrays import Json, Memory
from colfeed.command import ColfeedError, failure, pipes_of, start


class Server:
    """Its own threads use the pipes, so that Ctrl-C or a finalizer cannot break into a message."""

    def __init__(self, device: str) -> None:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._said_bytes = 0
        # A session of its own keeps Ctrl-C from it. It ends when its input does.
        arguments = ["serve", f"--device={device}"]
        self.process = start(arguments, stderr=self._stderr, start_new_session=True)
        self.failure: ColfeedError | None = None
        self._device = device
        self._ids = itertools.count()
        self._outbox: SimpleQueue[str | None] = SimpleQueue()
        self._waiting: dict[int, Future[Json]] = {}
        self._lock = threading.Lock()
        for work in (self._send, self._receive):
            threading.Thread(target=work, name="colfeed", daemon=True).start()

    def call(self, request: dict[str, Any], file: IO[bytes] | None = None) -> tuple[Json, Memory]:
        """The reply, and the memory that it describes. `file` is closed when the reply comes."""
        number = next(self._ids)
        line = json.dumps({"id": number, **request}, allow_nan=False)
        release = functools.partial(self._outbox.put, json.dumps({"id": number, "call": "release"}))
        future: Future[Json] = Future()
        if file:
            future.add_done_callback(lambda _: file.close())
        try:
            with self._lock:
                if self.failure:
                    future.set_exception(self.failure)
                else:
                    self._waiting[number] = future
            self._outbox.put(line)
            reply = future.result()
            if said := self._take_said():
                warnings.warn(said.decode(errors="replace").strip(), stacklevel=3)
            if "error" in reply:
                raise ColfeedError(reply["message"], reply["error"])
            return reply, Memory(reply["share"], release)
        except BaseException:
            release()
            raise

    def _send(self) -> None:
        requests, _ = pipes_of(self.process)
        with suppress(BrokenPipeError), requests:
            while (line := self._outbox.get()) is not None:
                requests.write(f"{line}\n".encode())
                requests.flush()

    def _receive(self) -> None:
        _, replies = pipes_of(self.process)
        try:
            # This process's context is made while the other makes its own.
            cuda.prepare(self._device)
            for line in replies:
                reply = json.loads(line)
                self._waiting.pop(reply["id"]).set_result(reply)
        except ValueError:
            # A line that is no reply: the process was cut off, or is not colfeed.
            self.process.kill()
        finally:
            self._outbox.put(None)
            replies.close()
            ending = failure(self.process.wait(), self._take_said())
            with self._lock:
                self.failure = ending
                self._stderr.close()
            while self._waiting:
                self._waiting.popitem()[1].set_exception(ending)

    def _take_said(self) -> bytes:
        with self._lock:
            if self.failure:
                return b""
            said = os.pread(self._stderr.fileno(), 1 << 16, self._said_bytes)
            self._said_bytes += len(said)
            return said


_servers: dict[str, Server] = {}
_starting = threading.Lock()


def server_for(device: str) -> Server:
    """One that has ended is replaced."""
    with _starting:
        if device not in _servers or _servers[device].failure:
            _servers[device] = Server(device)
        return _servers[device]


def _forget_servers() -> None:
    global _starting
    _starting = threading.Lock()
    _servers.clear()


# A forked process has none of their threads, and starts its own.
os.register_at_fork(after_in_child=_forget_servers)
