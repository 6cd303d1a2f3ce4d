//! This module keeps the cell's state up to date with what the robot reports.

use std::time::Instant;

use crate::{
    messages::{CellState, LinkState},
    supervisor::robot::RobotEvent,
};

pub fn update(cell: &mut CellState, event: RobotEvent, now: Instant) {
    match event {
        RobotEvent::Link(link) => {
            cell.holding &= matches!(link, LinkState::Ready | LinkState::Duplicate(_));
            // A broken link may still report for a while, and the link that replaces it knows nothing of those
            // readings.
            if matches!(link, LinkState::Lost(_)) || matches!(cell.link, LinkState::Lost(_)) {
                cell.joints.iter_mut().for_each(|joints| _ = joints.stale_since.get_or_insert(now));
                cell.signals.values_mut().for_each(|reading| _ = reading.stale_since.get_or_insert(now));
            }
            cell.link = link;
        }
        RobotEvent::Servers(servers) => cell.servers = servers,
        RobotEvent::Tool(tool) => {
            cell.ledger.hear_from_cell(tool.as_deref(), tool != cell.reported_tool);
            cell.reported_tool = tool;
        }
        RobotEvent::Signal(name, reading) => _ = cell.signals.insert(name, reading),
        RobotEvent::Grip(reading) => cell.grip_sensor = reading,
        RobotEvent::Busy(busy) => cell.busy = busy,
        RobotEvent::Holding(holding) => cell.holding = holding,
        RobotEvent::Joints(joints) => {
            cell.joints = Some(joints);
            cell.joints_predate_result = false;
        }
        RobotEvent::Simulated(state) => cell.simulated = Some(state),
        RobotEvent::Shot(shot) => {
            cell.shot = Some(shot);
            cell.camera_trouble = None;
        }
        RobotEvent::CameraFailed(why) => cell.camera_trouble = Some(why),
        RobotEvent::Described(_)
        | RobotEvent::Clock(_)
        | RobotEvent::NewLink
        | RobotEvent::SignalIsFresh(..)
        | RobotEvent::Goal(..)
        | RobotEvent::ServiceFailed(_) => {}
    }
    cell.goal_unanswered &= !matches!(cell.server(cell.unanswered_by.as_deref()), LinkState::Absent(_));
}
