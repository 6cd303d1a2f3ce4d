"""A submitted job, and the run that it leads to."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from cellpilot._errors import ConnectionLost, JobFailed

log = logging.getLogger("cellpilot")


@dataclass(frozen=True)
class Run:
    """One run in the server's history, where `cellpilot history ID` shows it."""

    id: int
    digest: str
    outcome: str = "running"
    """One of running, succeeded, skipped, stopped, failed and unknown."""
    error: str | None = None
    link: str = ""
    """Where it ran: simulator, or ros for the real robot."""
    outputs: dict[str, Any] = field(default_factory=dict, hash=False)
    """The latest value of each output, once the run has ended."""


class Job:
    """A job at the server. It is also a status, as Bluesky's protocols define one."""

    def __init__(self, job_id: int) -> None:
        self.id = job_id
        self.run: Run | None = None
        self.waiting_for: str | None = None
        """Why the job waits for a person, while it does."""
        self._end: Future[Run] = Future()
        # The server has said so. `done` can lag behind this, and is also true after a lost connection.
        self._is_over = False

    def __repr__(self) -> str:
        state = (self.exception() or "succeeded") if self.done else ("running" if self.run else "waiting")
        return f"<cellpilot job {self.id}: {state}>"

    @property
    def done(self) -> bool:
        return self._end.done()

    @property
    def success(self) -> bool:
        return self.done and self._end.exception() is None

    def wait(self, timeout: float | None = None) -> Run:
        """Returns the run once it has succeeded. A timeout leaves the job as it is."""
        return self._end.result(timeout)

    def exception(self, timeout: float | None = 0.0) -> BaseException | None:
        return self._end.exception(timeout)

    def add_callback(self, callback: Callable[[Job], None]) -> None:
        """Has `callback` called at the job's end, or at once if it has ended."""
        self._end.add_done_callback(lambda _: callback(self))

    def _hear(self, news: dict[str, Any]) -> None:
        self.waiting_for = news["why"] if news["state"] == "waiting" else None
        if news["state"] == "waiting":
            log.warning("Job %d is waiting. %s", self.id, news["why"])
        elif news["state"] == "running":
            self.run = Run(news["run"], news["digest"], link=news["link"])
        elif news["state"] == "dropped":
            self._end.set_exception(JobFailed(f"The job did not run. {news['why']}"))
        elif news["state"] == "ended":
            outputs = {output["name"]: output["value"] for output in news["outputs"]}
            run = self.run = Run(news["run"], news["digest"], news["outcome"], news["error"], news["link"], outputs)
            if run.outcome == "succeeded":
                self._end.set_result(run)
            else:
                why = f"Run {run.id} {run.outcome} after {news['completed']} of {news['total']} steps."
                self._end.set_exception(JobFailed(f"{why} {run.error or ''}".strip(), run))

    def _lose(self, why: str) -> None:
        if self.run:
            self.run = replace(self.run, outcome="unknown")
        self._end.set_exception(ConnectionLost(f"{why} The job may have run, or may still be running."))
