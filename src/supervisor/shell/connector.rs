//! This file makes the robot, at the start and again when the settings are reloaded.

use std::sync::Arc;

use crossbeam_channel::Sender;

use crate::{
    project::Settings,
    queue::{Link, Target},
    supervisor::{
        events::Input,
        robot::{self, Events, LinkError, Robot, Simulator},
    },
};

pub struct Connector {
    pub simulator_speed: f64,
    pub simulator_log: Option<Sender<String>>,
    pub inputs: Sender<Input>,
}

impl Connector {
    /// A simulator begins with this tool and the target's deck.
    pub fn connect(
        &self,
        target: &Target,
        settings: &Settings,
        tool: Option<String>,
    ) -> Result<Box<dyn Robot>, LinkError> {
        let inputs = self.inputs.clone();
        let events: Events = Arc::new(move |event| _ = inputs.send(Input::Robot(event)));
        if target.link != Link::Simulator {
            return robot::connect_ros(&target.cell, &settings.ros, events);
        }
        let (speed, log) = (self.simulator_speed, self.simulator_log.clone());
        Ok(Box::new(Simulator::start(target.cell.clone(), &target.deck, tool, speed, log, events)))
    }
}
