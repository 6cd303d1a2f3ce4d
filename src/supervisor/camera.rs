//! Receiving a camera's frames costs much of a core, so the cell is asked for them only while they are of use.

use super::{outbox::Outbox, robot::RobotRequest};
use crate::messages::ClientId;

pub struct CameraUse {
    watchers: Vec<ClientId>,
    /// What the robot was last told. At the start, the robot receives frames.
    is_wanted: bool,
}

impl Default for CameraUse {
    fn default() -> Self {
        Self { watchers: Vec::new(), is_wanted: true }
    }
}

impl CameraUse {
    pub fn set_watching(&mut self, client: ClientId, is_watching: bool) {
        self.watchers.retain(|watcher| *watcher != client);
        self.watchers.extend(is_watching.then_some(client));
    }

    /// A run needs frames whether or not anybody watches, since it keeps the newest with each question.
    pub fn follow(&mut self, is_run_near: bool, out: &mut Outbox) {
        let is_wanted = is_run_near || !self.watchers.is_empty();
        if std::mem::replace(&mut self.is_wanted, is_wanted) != is_wanted {
            out.ask_robot(RobotRequest::WantFrames(is_wanted));
        }
    }
}
