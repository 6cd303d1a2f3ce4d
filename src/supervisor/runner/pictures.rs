//! This module keeps camera frames with a run: for a `picture` step, for a question, and where a step fails.

use std::time::{Duration, Instant};

use super::{Shared, phase::Phase, run::Run};
use crate::{
    messages::{Entry, Shot, StepState},
    steps::NO_PICTURE,
    supervisor::{events::Effect, robot::RobotRequest, store::Write},
    text,
};

impl Run {
    pub(super) fn begin_picture(&mut self, timeout_seconds: f64, shared: &mut Shared, now: Instant) {
        let step = self.progress.completed;
        self.begin_steps(step..step + 1, shared, now);
        self.progress.picture = None;
        shared.ask(RobotRequest::Capture);
        let until = now + Duration::from_secs_f64(timeout_seconds);
        self.enter(Phase::AwaitingPicture { since: now, cell_time: shared.cell_time(now), until });
    }

    /// A frame can arrive well after it was taken, so its own stamp must be new too, if it has one.
    pub(super) fn look_at_camera(&mut self, shared: &mut Shared, now: Instant) {
        let Phase::AwaitingPicture { since, cell_time, .. } = self.phase else { return };
        if shared.cell.shot.as_ref().is_some_and(|shot| shot.at >= since && shot.stamp.is_none_or(|it| it >= cell_time))
        {
            self.keep_frame(self.progress.completed, shared, now);
            self.progress.picture = Some(self.progress.completed);
            self.enter(Phase::Waiting { until: now });
        }
    }

    pub(super) fn picture_is_late(&mut self, shared: &mut Shared, now: Instant) {
        let Phase::AwaitingPicture { since, cell_time, .. } = self.phase else { return };
        let stamp = shared.cell.shot.as_ref().filter(|shot| shot.at >= since).and_then(|shot| shot.stamp);
        let why = match stamp.map(|stamp| text::duration(cell_time.duration_since(stamp).as_secs_f64())) {
            Some(age) => format!("The newest is stamped {age} before the step began. Check the camera's clock."),
            None => shared.cell.camera_trouble.clone().unwrap_or("Check the camera and its image_topic.".into()),
        };
        let step = self.progress.completed;
        self.close_steps(step..step + 1, StepState::Failed, shared, now);
        self.step_failed(step, format!("{NO_PICTURE}: no new frame came in time. {why}"), shared, now);
    }

    /// Keeps what the operator saw as they answered, unless that was a `picture` step's frame, which is kept already.
    pub(super) fn keep_frame_of_question(&mut self, shared: &mut Shared, now: Instant) {
        if self.task().step.jog_limit().is_some() || self.progress.picture.take().is_none() {
            self.keep_frame(self.progress.completed, shared, now);
        }
    }

    /// A frame from before the run would show nothing of its failure.
    pub(super) fn keep_frame_of_failure(&self, step: usize, shared: &mut Shared, now: Instant) {
        if shared.cell.shot.as_ref().is_some_and(|shot| shot.at >= self.progress.started) {
            self.keep_frame(step, shared, now);
        }
    }

    fn keep_frame(&self, step: usize, shared: &mut Shared, now: Instant) {
        let Some(Shot { image, at, .. }) = shared.cell.shot.clone() else { return };
        let (run, step) = (self.progress.id, step + 1);
        shared.effects.push(Effect::Write(Write::Image { run, step, image }));
        self.record(shared, Entry::ImageKept { step, age_seconds: now.saturating_duration_since(at).as_secs_f64() });
    }
}
