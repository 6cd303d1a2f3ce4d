import math
import threading

import bluesky.plan_stubs as bps
import pytest
from bluesky import RunEngine, protocols
from bluesky.utils import FailedStatus, RunEngineInterrupted
from conftest import until
from ophyd.sim import det, motor

from cellpilot import Client, JobFailed, Protocol
from cellpilot.bluesky import Robot

WEIGH = """
[steps.weigh]
description = "Weigh the sample."
service = "/balance/read"
type = "vial_cell_msgs/srv/Weigh"
outputs.mass = { field = "grams", unit = "g", simulated = [10.5, 7.0] }
success = {}
timeout_seconds = 10
"""


@pytest.fixture
def engine():
    return RunEngine(context_managers=[])


def anneal(tag):
    return Protocol("anneal", {"tag": tag, "anneal": 1}, sample=f"S{tag}")


def test_each_event_names_the_run_that_moved_its_sample_and_the_permit_outlives_the_plan(server, client, engine):
    robot, events = Robot(client), []
    for protocol in (protocols.Movable, protocols.Readable, protocols.Stoppable, protocols.Pausable):
        assert isinstance(robot, protocol)
    server.permit("anneal", "tag=1..3")

    def plan():
        yield from bps.open_run()
        for tag in (1, 2, 3):
            yield from bps.mv(robot, anneal(tag), motor, tag)
            yield from bps.trigger_and_read([det, motor, robot])
        yield from bps.close_run()

    engine(plan(), {"event": lambda _, event: events.append(event["data"])})
    assert [(event["motor"], event["robot_run"]) for event in events] == [(1, 1), (2, 2), (3, 3)]
    for tag, event in enumerate(events, 1):
        record = server.operator("history", str(event["robot_run"]))
        assert (record["digest"], record["proposed_by"]) == (event["robot_digest"], "bluesky")
        assert record["approved_by"].startswith("anna, by permit 1")
        assert f"S{tag}" in str(record)
    assert server.operator("permit", "list")[0]["runs_left"] == 17


def test_the_status_fails_with_the_cells_error_and_the_permit_ends(server, client, engine):
    server.save("absent", [{"task_type": "pick_sample", "tag_id": 29, "scan_pose": "rack_scan"}])
    server.permit("absent")
    with pytest.raises(FailedStatus, match="DETECTION_FAILED") as failure:
        engine(bps.mv(Robot(client), Protocol("absent")))
    assert isinstance(failure.value.__cause__, JobFailed)
    assert failure.value.__cause__.run.outcome == "failed"
    assert server.operator("permit", "list") == []


def test_pausing_the_plan_stops_the_run_and_drops_the_jobs_behind_it(server, client, engine):
    server.save("long", [{"task_type": "wait", "seconds": 80000}])
    server.permit("long")
    robot, jobs = Robot(client), []

    def plan():
        for _ in range(2):
            jobs.append((yield from bps.abs_set(robot, Protocol("long"), group="both")))
        yield from bps.wait("both")

    threading.Thread(target=lambda: (until(lambda: len(jobs) == 2 and jobs[0].run), engine.request_pause())).start()
    with pytest.raises(RunEngineInterrupted):
        engine(plan())
    assert jobs[0].exception().run.outcome == "stopped", "the pause is complete only once the robot has stopped"
    assert jobs[1].exception().run is None
    engine.abort()
    assert [run["outcome"] for run in server.operator("history")] == ["stopped"]


def test_resuming_a_plan_does_not_repeat_the_robots_move(server, client, engine):
    server.permit("anneal")
    robot = Robot(client)

    def plan():
        yield from bps.checkpoint()
        yield from bps.mv(robot, anneal(1))
        yield from bps.pause()
        yield from bps.mv(robot, anneal(2))

    with pytest.raises(RunEngineInterrupted):
        engine(plan())
    engine.resume()
    assert len(server.operator("history")) == 2


def test_stop_by_hand_is_stop_even_with_no_job(server, client):
    server.permit("anneal")
    Robot(client).stop()
    assert server.operator("permit", "list") == []


def test_a_reading_has_the_outputs_of_its_own_job_even_after_one_without(server, engine):
    server.kill()
    with (server.home / "project" / "cellpilot.toml").open("a") as settings:
        settings.write(WEIGH)
    server.start()
    server.save("weigh", [{"task_type": "weigh"}])
    server.permit("weigh")
    with Client(server.url, server.tokens["bluesky"]) as client:
        robot, events = Robot(client), []

        def plan():
            yield from bps.open_run()
            yield from bps.trigger_and_read([robot])
            for _ in range(2):
                yield from bps.mv(robot, Protocol("weigh"))
                yield from bps.trigger_and_read([robot])
            yield from bps.close_run()

        engine(plan(), {"event": lambda _, event: events.append(event["data"]["robot_mass"])})
        assert math.isnan(events[0]) and events[1:] == [10.5, 7.0]
        assert robot.describe()["robot_mass"]["units"] == "g"
        assert client.run(Protocol("weigh")).run.outputs == {"mass": 10.5}
