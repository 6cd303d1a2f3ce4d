"""A Bluesky device for the robot of a cellpilot server."""

from __future__ import annotations

import asyncio
import threading
import time
from typing import Any

from bluesky.protocols import Reading
from bluesky.utils import NoReplayAllowed

from cellpilot import Client, Job, Protocol, Queue, Run

# A cell may ignore Stop, and a pause must not hang on it.
_STOP_WAIT_SECONDS = 60.0


class Robot:
    """Setting it runs a job. Reading it gives the last job's run, which links the data to cellpilot's journal."""

    parent = None

    def __init__(self, client: Client, *, name: str = "robot") -> None:
        self.name = name
        self._client = client
        self._last: Job | None = None
        self._unfinished: list[Job] = []
        self._stopping: list[threading.Event] = []

    def set(self, what: Queue | Protocol) -> Job:
        """Returns a status that ends with the job, and that fails with the cell's error."""
        # If the job is refused, a reading must not name the run before it.
        self._last = None
        job = self._last = self._client.submit(what)
        self._unfinished = [*(earlier for earlier in self._unfinished if not earlier._is_over), job]
        return job

    def stop(self, *, success: bool = False) -> None:
        """Takes back this device's waiting jobs, and sends Stop.

        The RunEngine calls this with `success` at the end of every plan. Stop would end the permits, so it is then
        sent only if a job of this device may be running.
        """
        jobs, self._unfinished = self._unfinished, []
        self._stopping = [_end_of(job) for job in jobs]
        if not success:
            self._client.stop()
        # The last goes first, so that none starts in the place of one that has been taken back.
        for job in reversed(jobs):
            self._client.cancel(job)

    async def pause(self) -> None:
        """Waits for the stopped jobs to end, so that a resumed plan does not go on while the robot still moves.

        It also keeps the RunEngine from going back to its last checkpoint, which would repeat the robot's moves.
        """
        stopping, self._stopping = self._stopping, []
        await asyncio.gather(*(asyncio.to_thread(end.wait, _STOP_WAIT_SECONDS) for end in stopping))
        raise NoReplayAllowed

    def resume(self) -> None:
        """Nothing is resumed. A job that the pause stopped has failed."""

    def read(self) -> dict[str, Reading[Any]]:
        run = (self._last and self._last.run) or Run(id=0, digest="", outcome="")
        values = {"run": run.id, "digest": run.digest, "outcome": run.outcome, "link": run.link}
        return {f"{self.name}_{key}": {"value": value, "timestamp": time.time()} for key, value in values.items()}

    def describe(self) -> dict[str, Any]:
        types = {"run": "integer", "digest": "string", "outcome": "string", "link": "string"}
        source = f"cellpilot:{self._client.url}"
        return {f"{self.name}_{key}": {"source": source, "dtype": dtype, "shape": []} for key, dtype in types.items()}


def _end_of(job: Job) -> threading.Event:
    """Callbacks run in order, so the RunEngine has been told of the job's end by the time that this is set."""
    end = threading.Event()
    job.add_callback(lambda _: end.set())
    return end
