"""Pause, resume and cancel: requests arrive on the executor's thread and take effect on the goal's."""

import threading
from collections.abc import Callable

from event_log import EventLog
from options import CancelMode


class GoalCanceledError(Exception):
    pass


class RunControl:
    def __init__(self, cancel_mode: CancelMode, publish_state: Callable[[str], None], log: EventLog) -> None:
        self._cancel_mode = cancel_mode
        self._publish_state = publish_state
        self._log = log
        self._changed = threading.Condition()
        self._state = "IDLE"
        # As on a real cell, the end of a goal does not disarm this.
        self._pause_armed = False
        self._cancel_requested = False
        self._closed = False

    @property
    def busy(self) -> bool:
        return self._state != "IDLE"

    def begin_goal(self) -> None:
        with self._changed:
            self._cancel_requested = False
            self._enter("RUNNING")

    def end_goal(self) -> None:
        with self._changed:
            self._enter("IDLE")

    def pause(self) -> tuple[bool, str]:
        with self._changed:
            if not self.busy:
                return False, "No goal is running"
            if self._pause_armed or self._state == "PAUSED":
                return False, "Already pausing or paused"
            self._pause_armed = True
            self._enter("COMPLETING_TASK")
            return True, "Pausing after the current step"

    def resume(self) -> tuple[bool, str]:
        with self._changed:
            if self._state != "PAUSED":
                return False, "Not paused"
            self._enter("RUNNING")
            return True, "Resumed"

    def cancel(self) -> None:
        with self._changed:
            self._cancel_requested = self._cancel_mode != "ignore"
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def checkpoint(self) -> None:
        """Holds while paused, and raises if canceled."""
        with self._changed:
            if self._pause_armed and not self._should_end():
                self._pause_armed = False
                self._enter("PAUSED")
                self._log.write("paused")
                self._changed.wait_for(lambda: self._state != "PAUSED" or self._should_end())
            if self._should_end():
                raise GoalCanceledError

    def sleep(self, seconds: float) -> None:
        """Stands for motion, which a real cell never interrupts."""
        interruptible = self._cancel_mode == "interrupt"
        with self._changed:
            if self._changed.wait_for(lambda: self._closed or (interruptible and self._cancel_requested), seconds):
                raise GoalCanceledError

    def _should_end(self) -> bool:
        return self._closed or self._cancel_requested

    def _enter(self, state: str) -> None:
        if state != self._state:
            self._state = state
            self._publish_state(state)
            self._changed.notify_all()
