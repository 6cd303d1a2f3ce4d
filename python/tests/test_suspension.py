"""A beam dump suspends a plan. The data must be as if the robot were not there, and no job may run twice."""

import threading

import bluesky.plan_stubs as bps
import pytest
from bluesky import RunEngine
from bluesky.suspenders import SuspendBoolLow
from bluesky.utils import FailedStatus
from conftest import until
from ophyd import Signal
from ophyd.status import Status

from cellpilot import Protocol
from cellpilot.bluesky import Robot


class Beamline:
    """Its beam is dumped by a message of the plan, and comes back once the plan is suspended."""

    def __init__(self):
        self.beam, self.engine, self.events = Signal(name="beam", value=1), RunEngine(context_managers=[]), {}
        self.has_dumped, self.while_suspended = False, lambda: None
        self.engine.install_suspender(SuspendBoolLow(self.beam, pre_plan=self.refill))

    def refill(self):
        threading.Thread(target=lambda: (self.while_suspended(), self.beam.put(1))).start()
        yield from bps.null()

    def dump(self):
        if not self.has_dumped:
            self.has_dumped = True
            self.beam.put(0)

    def run(self, plan):
        """Returns the events as a reader of the run gets them: a later one replaces one of the same number."""

        def in_run():
            yield from bps.open_run()
            yield from plan
            yield from bps.close_run()

        self.engine(in_run(), {"event": lambda _, event: self.events.update({event["seq_num"]: event["data"]})})
        return list(self.events.values())


class Detector(Signal):
    """It counts 100 with beam. The beam is dumped during the exposure with the number `dumps_at`."""

    def __init__(self, beamline, dumps_at):
        super().__init__(name="counts", value=0)
        self.beamline, self.exposures_to_dump = beamline, dumps_at

    def trigger(self):
        status = Status()
        self.exposures_to_dump -= 1
        self.put(0 if self.exposures_to_dump == 0 else 100)
        self.beamline.dump() if self.exposures_to_dump == 0 else status.set_finished()
        return status


class Motor(Signal):
    """The beam is dumped when its first move is half done."""

    def __init__(self, beamline):
        super().__init__(name="motor", value=0)
        self.beamline = beamline

    def set(self, value):
        self.status = Status()
        if self.beamline.has_dumped:
            self.put(value)
            self.status.set_finished()
        else:
            self.put(value / 2)
            threading.Timer(0.5, self.beamline.dump).start()
        return self.status

    def stop(self, *, success=False):
        if not self.status.done:
            self.status.set_finished()


@pytest.fixture
def beamline():
    return Beamline()


def anneal(tag):
    return Protocol("anneal", {"tag": tag, "anneal": 1}, sample=f"S{tag}")


def outcomes(server):
    return [run["outcome"] for run in server.operator("history")]


@pytest.mark.parametrize("has_checkpoints", [True, False])
def test_a_point_without_beam_is_taken_again_with_its_own_sample(server, client, beamline, has_checkpoints):
    server.permit("anneal")
    robot, detector = Robot(client), Detector(beamline, dumps_at=2)

    def plan():
        for tag in (1, 2, 3):
            yield from bps.mv(robot, anneal(tag))
            yield from bps.checkpoint() if has_checkpoints else bps.null()
            yield from bps.trigger_and_read([detector, robot])

    assert [(event["robot_run"], event["counts"]) for event in beamline.run(plan())] == [(1, 100), (2, 100), (3, 100)]
    assert outcomes(server) == ["succeeded"] * 3


@pytest.mark.parametrize("robot_goes", ["earlier", "first", "last"])
def test_a_motor_that_was_stopped_half_way_is_moved_again(server, client, beamline, robot_goes):
    server.permit("anneal")
    robot, motor = Robot(client), Motor(beamline)
    moves = {
        "earlier": [(robot, anneal(1)), (motor, 10)],
        "first": [(robot, anneal(1), motor, 10)],
        "last": [(motor, 10, robot, anneal(1))],
    }

    def plan():
        for move in moves[robot_goes]:
            yield from bps.mv(*move)
        yield from bps.trigger_and_read([motor, robot])

    assert [(event["motor"], event["robot_outcome"]) for event in beamline.run(plan())] == [(10, "succeeded")]
    assert outcomes(server) == ["succeeded"]


def test_a_move_that_a_later_one_has_replaced_is_not_made_again(server, client, beamline):
    server.permit("anneal")
    robot, motor = Robot(client), Signal(name="motor", value=0)

    def plan():
        yield from bps.abs_set(motor, 1)
        yield from bps.mv(motor, 5)
        yield from bps.mv(robot, anneal(1))
        yield from bps.trigger_and_read([Detector(beamline, dumps_at=1), motor])

    assert [event["motor"] for event in beamline.run(plan())] == [5]


def dump_during_job(server, beamline):
    threading.Thread(target=lambda: (until(lambda: outcomes(server) == ["running"]), beamline.dump())).start()


@pytest.mark.parametrize("ends_first", ["job", "suspension"])
def test_a_job_goes_on_through_a_suspension_and_the_permit_stays(server, client, beamline, ends_first):
    server.save("long", [{"task_type": "wait", "seconds": 2500}])
    server.permit("long")
    robot = Robot(client)
    if ends_first == "job":
        beamline.while_suspended = lambda: until(lambda: outcomes(server) != ["running"])

    def plan():
        yield from bps.checkpoint()
        yield from bps.mv(robot, Protocol("long"))
        yield from bps.trigger_and_read([robot])

    dump_during_job(server, beamline)
    assert [event["robot_outcome"] for event in beamline.run(plan())] == ["succeeded"]
    assert beamline.has_dumped and outcomes(server) == ["succeeded"]
    assert server.operator("permit", "list")[0]["runs_left"] == 19


def test_a_job_that_fails_during_a_suspension_fails_the_plan(server, client, beamline):
    absent = {"task_type": "pick_sample", "tag_id": 29, "scan_pose": "rack_scan"}
    server.save("late", [{"task_type": "wait", "seconds": 2500}, absent])
    server.permit("late")
    robot = Robot(client)

    def plan():
        yield from bps.mv(robot, Protocol("late"))
        yield from bps.trigger_and_read([robot])

    dump_during_job(server, beamline)
    with pytest.raises(FailedStatus, match="DETECTION_FAILED"):
        beamline.run(plan())
    assert beamline.has_dumped and not beamline.events
