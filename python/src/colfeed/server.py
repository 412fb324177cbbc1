"""One long-lived `colfeed serve` for each device, which any thread may call."""

import functools
import itertools
import json
import os
import tempfile
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Any

from colfeed.arrays import Json
from colfeed.command import ColfeedError, failure, pipes_of, start, wrong_call

CALL_VERSION = 1


@dataclass(frozen=True)
class Call:
    reply: Future[Json]
    # Frees the result, or stops the call. It may be called anywhere, in a finalizer too.
    release: Callable[[], None]


class Server:
    """Its own threads use the pipes, so that Ctrl-C or a finalizer cannot break into a message."""

    def __init__(
        self, flags: Sequence[str], variables: Mapping[str, str], prepare: Callable[[], None]
    ) -> None:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._said_bytes = 0
        # A session of its own keeps Ctrl-C from it. It ends when its input does.
        self.process = start(
            ["serve", *flags],
            stderr=self._stderr,
            env={**os.environ, **variables},
            start_new_session=True,
        )
        self.failure: ColfeedError | None = None
        self._prepare = prepare
        self._ids = itertools.count()
        self._outbox: SimpleQueue[str | None] = SimpleQueue()
        self._waiting: dict[int, Future[Json]] = {}
        self._lock = threading.Lock()
        for work in (self._send, self._receive):
            threading.Thread(target=work, name="colfeed", daemon=True).start()

    def begin(self, request: dict[str, Any], file: IO[bytes] | None = None) -> Call:
        """colfeed can open `file`, as `path_of` names it. It is closed when the reply comes."""
        number = next(self._ids)
        try:
            whole = {"version": CALL_VERSION, "id": number, **request}
            line = json.dumps(whole, allow_nan=False, default=_plain)
        except (TypeError, ValueError) as cause:
            raise wrong_call(f"an option has a value that colfeed cannot take: {cause}") from cause
        reply: Future[Json] = Future()
        if file:
            reply.add_done_callback(lambda _: file.close())
        with self._lock:
            if self.failure:
                reply.set_exception(self.failure)
            else:
                self._waiting[number] = reply
        self._outbox.put(line)
        release = json.dumps({"id": number, "call": "release"})
        return Call(reply, functools.partial(self._outbox.put, release))

    def finish(self, call: Call) -> Json:
        reply = call.reply.result()
        if said := self._take_said():
            warnings.warn(said.decode(errors="replace").strip(), stacklevel=1)
        if "error" in reply:
            raise ColfeedError(reply["message"], reply["error"])
        return reply

    def _send(self) -> None:
        requests, _ = pipes_of(self.process)
        with suppress(BrokenPipeError), requests:
            while (line := self._outbox.get()) is not None:
                requests.write(f"{line}\n".encode())
                requests.flush()

    def _receive(self) -> None:
        _, replies = pipes_of(self.process)
        try:
            self._prepare()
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


def _plain(value: Any) -> object:
    """NumPy's numbers and arrays, and any collection, as what JSON has."""
    if isinstance(value, bytes | type):
        raise TypeError(f"give a str in place of {value!r}")
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)


def path_of(file: IO[bytes]) -> str:
    return f"/proc/{os.getpid()}/fd/{file.fileno()}"


_servers: dict[tuple[str, ...], Server] = {}
_starting = threading.Lock()


def server_for(
    flags: Sequence[str],
    variables: Mapping[str, str] = {},
    prepare: Callable[[], None] = lambda: None,
) -> Server:
    """One that has ended is replaced. `prepare` runs while a new one starts."""
    key = (*flags, *variables.values())
    with _starting:
        if key not in _servers or _servers[key].failure:
            _servers[key] = Server(flags, variables, prepare)
        return _servers[key]


def _forget_servers() -> None:
    global _starting
    _starting = threading.Lock()
    # colfeed ends with its input, which this process would keep open after the parent has died.
    with open(os.devnull, "wb") as nowhere:
        for server in _servers.values():
            requests, _ = pipes_of(server.process)
            with suppress(ValueError):
                os.dup2(nowhere.fileno(), requests.fileno(), inheritable=False)
    _servers.clear()


# A forked process has none of their threads, and starts its own.
os.register_at_fork(after_in_child=_forget_servers)
