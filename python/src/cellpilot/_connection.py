"""One WebSocket connection to a server. `docs/reference/messages.md` in cellpilot describes what passes over it."""

from __future__ import annotations

import ipaddress
import itertools
import json
import ssl
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from os import PathLike
from typing import Any
from urllib.parse import urlsplit

from websockets import ConnectionClosed, InvalidStatus, Subprotocol, WebSocketException
from websockets.sync.client import connect

from cellpilot._errors import ConnectionLost, Refused
from cellpilot._job import Job

DEFAULT_PORT = 7447


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Connection:
    def __init__(self, url: str, token: str, ca: str | PathLike[str] | None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("ws", "wss") or not parts.hostname:
            raise ValueError(f"The URL must be as in ws://127.0.0.1:{DEFAULT_PORT} or wss://HOST:{DEFAULT_PORT}.")
        if parts.scheme == "ws" and not _is_loopback(parts.hostname):
            raise ValueError(f"{url} is on another computer, and ws:// would send the token unencrypted. Use wss://.")
        tls = ssl.create_default_context(cafile=ca) if parts.scheme == "wss" else None

        self._exit = ExitStack()
        try:
            opening = connect(
                url if parts.port else parts._replace(netloc=f"{parts.netloc}:{DEFAULT_PORT}").geturl(),
                ssl=tls,
                subprotocols=[Subprotocol("cellpilot.v1")],
                additional_headers={"Authorization": f"Bearer {token}", "cellpilot-state": "none"},
                proxy=None,
                ping_interval=1,
                ping_timeout=5,
                close_timeout=1,
                max_size=None,
            )
            self._socket = self._exit.enter_context(opening)
        except InvalidStatus as error:
            raise Refused(f"{url} refused the connection. {error.response.body.decode(errors='replace')}") from None
        except (OSError, WebSocketException) as error:
            raise ConnectionLost(f"{url} cannot be reached: {error}") from error

        self.loss: str | None = None
        """Why the connection has ended, once it has."""
        self._lock = threading.Lock()
        self._ids = itertools.count()
        self._unanswered: dict[int, Future[Any]] = {}
        self._jobs: dict[int, Job] = {}
        threading.Thread(target=self._read, name="cellpilot", daemon=True).start()

    def ask(self, command: Any) -> Any:
        """Sends a command and waits for its answer. The answer to `Submit` is a `Job`."""
        answer: Future[Any] = Future()
        request_id = next(self._ids)
        message = json.dumps({"id": request_id, "command": command}, allow_nan=False, default=as_plain_value)
        with self._lock:
            if self.loss is not None:
                raise ConnectionLost(f"{self.loss} The command was not sent.")
            self._unanswered[request_id] = answer
        try:
            self._socket.send(message)
        except ConnectionClosed:
            self.close()
        return answer.result()

    def close(self) -> None:
        self._exit.close()

    def _read(self) -> None:
        # A job's callbacks run on another thread, so that one can send a command and wait for its answer.
        news = ThreadPoolExecutor(1)
        why = "The connection ended."
        try:
            while True:
                self._take(json.loads(self._socket.recv()), news)
        except ConnectionClosed as closed:
            why = (closed.rcvd and closed.rcvd.reason) or why
        except Refused as refusal:
            why = str(refusal)
        finally:
            with self._lock:
                self.loss = why
            self.close()
            for answer in self._unanswered.values():
                answer.set_exception(ConnectionLost(f"{why} The command may have been carried out."))
            news.shutdown()
            for job in self._jobs.values():
                job._lose(why)

    def _take(self, message: dict[str, Any], news: ThreadPoolExecutor) -> None:
        if answer := message.get("Answer"):
            if answer["id"] is None:
                raise Refused(answer["why"])
            waiting, value = self._unanswered.pop(answer["id"]), answer["result"].get("Ok")
            if isinstance(value, dict) and "Submitted" in value:
                job = Job(value["Submitted"])
                value = self._jobs[job.id] = job
            if value is None:
                waiting.set_exception(Refused(answer["why"], answer["result"]["Err"]))
            else:
                waiting.set_result(value)
        elif told := message.get("Job"):
            is_last = told["state"] in ("ended", "dropped")
            job = self._jobs.pop(told["job"]) if is_last else self._jobs[told["job"]]
            job._is_over = is_last
            news.submit(job._hear, told)


def as_plain_value(value: Any) -> Any:
    """Plans often loop over NumPy's numbers, which `json` does not know."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be sent as JSON.")
