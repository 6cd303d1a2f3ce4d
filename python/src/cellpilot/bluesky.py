"""A Bluesky device for the robot of a cellpilot server."""

from __future__ import annotations

import asyncio
import math
import time
from concurrent.futures import Future
from typing import Any

from bluesky.protocols import Reading

from cellpilot import Client, Job, Protocol, Queue, Run
from cellpilot._engine import forbid_replay_so_far, is_suspending

# A cell may ignore Stop, and a pause must not hang on it.
_STOP_WAIT_SECONDS = 60.0
_TEXT = {"dtype": "string"}


class Robot:
    """Setting it runs a job. Reading it gives the last job's run, which links the data to cellpilot's journal."""

    parent = None

    def __init__(self, client: Client, *, name: str = "robot") -> None:
        self.name = name
        self._client = client
        self._last: Job | None = None
        self._unfinished: list[Job] = []
        self._stopping: list[Job] = []
        # Every reading of a plan must have the same keys, so they are fixed here.
        self._units = client.outputs()

    def set(self, what: Queue | Protocol) -> Job:
        """Returns a status that ends with the job, and that fails with the cell's error."""
        # If the job is refused, a reading must not name the run before it.
        self._last = None
        forbid_replay_so_far()
        job = self._last = self._client.submit(what)
        self._unfinished = [*(earlier for earlier in self._unfinished if not earlier._is_over), job]
        return job

    def stop(self, *, success: bool = False) -> None:
        """Takes back this device's waiting jobs, and sends Stop. A suspension leaves them to finish.

        The RunEngine calls this with `success` at the end of every plan. Stop would end the permits, so it is then
        sent only if a job of this device may be running.
        """
        if success and is_suspending():
            return
        jobs, self._unfinished = self._unfinished, []
        self._stopping = jobs
        if not success:
            self._client.stop()
        # The last goes first, so that none starts in the place of one that has been taken back.
        for job in reversed(jobs):
            self._client.cancel(job)

    async def pause(self) -> None:
        """Waits for the stopped jobs to end, so that a paused plan means a robot at rest."""
        stopping, self._stopping = self._stopping, []
        await _ends_of(stopping, _STOP_WAIT_SECONDS)

    async def resume(self) -> None:
        """Waits for the jobs that went on through a suspension, since that has cancelled the plan's own wait."""
        await _ends_of(self._unfinished, None)

    def read(self) -> dict[str, Reading[Any]]:
        run = (self._last and self._last.run) or Run(id=0, digest="", outcome="")
        values = {name: _as_reading(run.outputs.get(name), unit) for name, unit in self._units.items()}
        values |= {"run": run.id, "digest": run.digest, "outcome": run.outcome, "link": run.link}
        return {f"{self.name}_{key}": {"value": value, "timestamp": time.time()} for key, value in values.items()}

    def describe(self) -> dict[str, Any]:
        keys = {name: {"dtype": "number", "units": unit} if unit else _TEXT for name, unit in self._units.items()}
        keys |= {"run": {"dtype": "integer"}, "digest": _TEXT, "outcome": _TEXT, "link": _TEXT}
        source = f"cellpilot:{self._client.url}"
        return {f"{self.name}_{key}": {"source": source, "shape": [], **own} for key, own in keys.items()}


def _as_reading(value: Any, unit: str) -> float | str:
    """An output with a unit is always a number, and one without is always a text."""
    if unit:
        return float(value) if isinstance(value, (int, float)) else math.nan
    return "" if value is None else str(value)


async def _ends_of(jobs: list[Job], seconds: float | None) -> None:
    """Callbacks run in order, so the RunEngine has been told of each job's end by the time that this returns."""
    ends: list[Future[Job]] = [Future() for _ in jobs]
    for job, end in zip(jobs, ends, strict=True):
        job.add_callback(end.set_result)
    if ends:
        await asyncio.wait(map(asyncio.wrap_future, ends), timeout=seconds)
