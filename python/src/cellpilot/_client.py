"""The client through which a script submits jobs."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from cellpilot._connection import Connection, as_plain_value
from cellpilot._errors import Refused
from cellpilot._job import Job

Queue: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
"""The path of a queue file, its text, or its parsed JSON."""


@dataclass(frozen=True)
class Protocol:
    """A protocol with values for its parameters."""

    protocol: Queue
    """A plain string is its name in the server's library. Pass a `Path` for a file on this computer."""
    values: Mapping[str, Any] = field(default_factory=dict)
    sample: str = ""
    """The sample's name, for the ledger and the history."""


class Client:
    """A connection to a cellpilot server, with a proposer's token. It may be shared between threads.

    If the connection is lost, the next call makes a new one. Nothing is ever sent twice.
    """

    def __init__(
        self, url: str = "ws://127.0.0.1:7447", token: str | None = None, ca: str | os.PathLike[str] | None = None
    ) -> None:
        """`token` and `ca` default to CELLPILOT_TOKEN and CELLPILOT_CA. `ca` is a PEM file with a site's own CA."""
        self.url = url
        self._token = (token or os.environ.get("CELLPILOT_TOKEN", "")).strip()
        if not self._token:
            raise ValueError("There is no token. Pass one, or set CELLPILOT_TOKEN.")
        self._ca = ca or os.environ.get("CELLPILOT_CA")
        self._lock = threading.Lock()
        self._connection = Connection(url, self._token, self._ca)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the connection. The server drops the jobs that are still waiting, and lets a running one go on."""
        self._connection.close()

    def submit(self, what: Queue | Protocol) -> Job:
        """Adds a job, which runs if a permit covers it and otherwise waits for an operator's approval."""
        if not isinstance(what, Protocol):
            submission: dict[str, Any] = {"file": _text_of(what)}
        else:
            source = what.protocol
            text = self._saved_text(source) if isinstance(source, str) and not _is_json(source) else _text_of(source)
            submission = {"file": text, "values": dict(what.values), "sample": what.sample}
        job: Job = self._ask({"Submit": submission})
        return job

    def run(self, what: Queue | Protocol) -> Job:
        """Submits a job and waits for its success. Ctrl-C takes the job back, or stops it if it has begun."""
        job = self.submit(what)
        try:
            job.wait()
        except KeyboardInterrupt:
            self.cancel(job)
            raise
        return job

    def cancel(self, job: Job) -> None:
        """Takes a job back if it is waiting, and sends Stop if it may have begun and is not known to have ended."""
        if job._is_over:
            return
        # A job that is done but not over has lost its connection, and a server that has restarted may reuse its id.
        if not job.done:
            try:
                self._ask({"Retract": job.id})
                return
            except Refused as error:
                if error.refusal != "JobNotWaiting":
                    raise
        if not job._is_over:
            self.stop()

    def stop(self) -> None:
        """Sends Stop, which ends whatever is running and every permit. It is not an emergency stop."""
        self._ask("Stop")

    def protocols(self) -> dict[str, list[str]]:
        """The queues of the server's library that can be read, each with the names of its parameters."""
        saved = self._ask({"ReadProject": "Library"})["Library"]
        return {queue["name"]: queue["summary"]["Ok"]["parameters"] for queue in saved if "Ok" in queue["summary"]}

    def outputs(self) -> dict[str, str]:
        """The outputs that the cell's steps can give, each with its unit."""
        return dict(self._ask({"ReadProject": "Outputs"})["Units"])

    def _saved_text(self, name: str) -> str:
        return str(self._ask({"ReadProject": {"SavedText": name.removesuffix(".json")}})["Text"])

    def _ask(self, command: Any) -> Any:
        with self._lock:
            if self._connection.loss is not None:
                self._connection = Connection(self.url, self._token, self._ca)
            connection = self._connection
        return connection.ask(command)


def _is_json(text: str) -> bool:
    return text.lstrip("\ufeff \t\r\n").startswith("{")


def _text_of(queue: Queue) -> str:
    if isinstance(queue, Mapping):
        return json.dumps(dict(queue), allow_nan=False, default=as_plain_value)
    if isinstance(queue, str) and _is_json(queue):
        return queue.lstrip("\ufeff")
    return Path(queue).read_text(encoding="utf-8-sig")
