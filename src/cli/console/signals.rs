//! This file turns Ctrl-C into Stop and Ctrl-Z into Pause or Resume, for a command's own runs and no others.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::{
    cli::{
        Unusable,
        output::{tell, terminal},
    },
    client::Client,
    messages::{Command, JobId, Progress, Snapshot},
    queue::RunId,
    visible,
};

/// The runs that belong to a command. A server also has the runs of other clients.
#[derive(Clone)]
pub enum OwnRuns {
    All,
    None,
    /// The runs of the draft that are newer than this one.
    OfDraftAfter(RunId),
    /// The runs of these jobs, which are sorted.
    OfJobs(Arc<[JobId]>),
}

impl OwnRuns {
    /// The runs of the draft that begin after this state.
    pub fn of_draft_after(state: &Snapshot) -> Self {
        Self::OfDraftAfter(state.run.as_ref().map_or(0, |run| run.id))
    }

    pub fn has(&self, run: &Progress) -> bool {
        match self {
            Self::All => true,
            Self::None => false,
            Self::OfDraftAfter(earlier) => !run.is_of_list && run.id > *earlier,
            Self::OfJobs(jobs) => jobs.binary_search(&run.job).is_ok(),
        }
    }

    /// Whether one of these runs is live, or the list of jobs is about to start one.
    pub fn are_under_way(&self, state: &Snapshot) -> bool {
        let is_coming = || match self {
            Self::All => true,
            Self::OfJobs(jobs) => state.jobs.in_line().any(|job| jobs.binary_search(&job.id).is_ok()),
            Self::None | Self::OfDraftAfter(_) => false,
        };
        state.live_runs().into_iter().any(|run| self.has(run)) || (state.jobs.runs_on && is_coming())
    }
}

/// What the handlers share with the command.
pub struct Responsibility {
    pub runs: OwnRuns,
    /// Whether Run has been sent and not yet answered, so that Ctrl-C can stop it before the run is live.
    pub is_starting_run: bool,
}

/// Installs the handlers. They send their commands to the supervisor themselves, since the main thread could be blocked
/// on a full pipe.
pub fn handle(
    client: Weak<Client>,
    responsibility: Arc<Mutex<Responsibility>>,
    interrupt: impl Fn() + Send + 'static,
) -> Result<(), Unusable> {
    // With no run of ours, Stop would cancel another client's goal.
    let if_at_work = move || {
        let client = client.upgrade()?;
        let (state, responsibility) = (client.snapshot(), responsibility.lock());
        (responsibility.is_starting_run || responsibility.runs.are_under_way(&state)).then_some(client)
    };
    let (on_suspend, explained) = (if_at_work.clone(), Mutex::new(None));
    // Suspending the process would leave a moving arm with nobody to stop it.
    terminal::on_suspend(move || {
        let Some(client) = on_suspend() else { return };
        let state = client.snapshot();
        let Some(run) = state.live_run().filter(|run| run.can_resume()) else { return client.send(Command::Pause) };
        // If something else has just paused the run, this Ctrl-Z may have been meant to pause it. So the first press
        // only explains the pause, and the second resumes.
        let pause = Some((run.id, run.pause.number));
        match run.why_paused().filter(|_| std::mem::replace(&mut *explained.lock(), pause) != pause) {
            Some(why) => tell(format_args!("The run is paused. {} Ctrl-Z again resumes it.", visible::in_row(why))),
            None => client.send_then(run.resume(), |answer| {
                answer.err().into_iter().for_each(|refusal| _ = std::thread::spawn(|| tell(refusal)))
            }),
        }
    })?;
    Ok(ctrlc::set_handler(move || {
        if let Some(client) = if_at_work() {
            client.send(Command::Stop);
        }
        interrupt();
    })?)
}
