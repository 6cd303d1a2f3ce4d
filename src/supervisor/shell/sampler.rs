//! The sampler collects the joints and the signals while runs are live, and hands them to the store in pieces.

use jiff::Timestamp;

use crate::{
    messages::{Recording, Snapshot},
    queue::RunId,
    supervisor::store::Write,
};

/// Each piece costs a wait for the disk, and a crash loses the piece that is being collected.
const PIECE_MILLISECONDS: i64 = 5000;

#[derive(Default)]
pub struct Sampler {
    /// The runs that have been live since the piece began.
    runs: Vec<RunId>,
    began: i64,
    piece: Recording,
}

impl Sampler {
    /// Takes in the latest state. Returns the piece once it is long enough, or a run has begun or ended.
    pub fn follow(&mut self, state: &Snapshot, now: Timestamp) -> Option<Write> {
        let (runs, now) = (Vec::from_iter(state.live_runs().iter().map(|run| run.id)), now.as_millisecond());
        if !self.runs.is_empty() {
            self.sample(state, now);
        }
        if runs == self.runs && (runs.is_empty() || (now - self.began).abs() < PIECE_MILLISECONDS) {
            return None;
        }
        let done = std::mem::replace(self, Self { runs, began: now, piece: Recording::default() });
        if !self.runs.is_empty() {
            let cell = &state.plan.target.cell;
            let named = cell.joints.iter().enumerate().map(|(joint, name)| (name.clone(), cell.slides(joint)));
            self.piece.joint_names = named.collect();
            self.sample(state, now);
        }
        (!done.runs.is_empty()).then_some(Write::Recording(done.runs, done.piece))
    }

    fn sample(&mut self, state: &Snapshot, now: i64) {
        self.piece.joints.add(now, state.cell.rounded_joints());
        self.piece.tool.add(now, state.cell.tool().map(str::to_owned));
        self.piece.add_signals(now, &state.cell);
    }
}
