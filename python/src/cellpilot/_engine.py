"""What the Bluesky device needs of the RunEngine that is calling it.

Bluesky's device protocols pass no engine, and call `stop` in the same way for a suspension, a pause and the end of a
plan. So this module looks at the call stack. It is the only one that relies on the engine's private names.
"""

from __future__ import annotations

import traceback

from bluesky import RunEngine


def is_suspending() -> bool:
    return any(frame.f_code.co_name == "_start_suspender" for frame, _ in traceback.walk_stack(None))


def forbid_replay_so_far() -> None:
    """Makes a checkpoint of the message that the calling engine is carrying out.

    A replay from an earlier checkpoint would run the job again, or take earlier points again with another sample in
    place. Moves that are still under way stay in the replay, since an interruption stops them half-way.
    """
    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(None))
    engine = next((caller for caller in callers if isinstance(caller, RunEngine)), None)
    if engine is None or not (engine.resumable and engine.rewindable):
        return
    earlier = list(engine._msg_cache)[:-1]
    # A device's later move has taken the place of an earlier one, even if nobody waited for that.
    latest = {(id(it.obj), it.command): it for it in earlier if it.command in ("set", "trigger")}
    under_way = [message for message in latest.values() if message.kwargs.get("group") in engine._groups]
    # Each change of this flag is a checkpoint.
    engine.rewindable = False
    engine.rewindable = True
    engine._msg_cache.extend(under_way)
