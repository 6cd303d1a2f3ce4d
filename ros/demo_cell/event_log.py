"""The record that tests read to learn what the cell was asked and what it did."""

import json
import threading
import time
from pathlib import Path


class EventLog:
    def __init__(self, path: Path | None) -> None:
        self._file = path.open("a", encoding="utf-8") if path else None
        self._lock = threading.Lock()

    def write(self, event: str, **fields: object) -> None:
        if self._file is None:
            return
        with self._lock:
            self._file.write(json.dumps({"event": event, "time": time.time(), **fields}) + "\n")
            self._file.flush()
