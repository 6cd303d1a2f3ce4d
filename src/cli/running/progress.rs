//! These functions put a run's progress, its questions and its end into words for a terminal.

use crate::{
    cli::output::{
        hints::{how_to_correct, how_to_give_up, how_to_record, how_to_settle, link_flag},
        tell,
    },
    messages::{CANCEL_REFUSED, Entry, Progress, Refusal, Snapshot, StepState, request_refused},
    project::Output,
    queue::{Decision, describe_step},
    steps::CHECK_FAILED,
    text,
    timeline::samples_at_risk,
    visible,
};

/// Says what a `confirm` step's answer will do, and returns the question to put.
pub fn introduce(run: &Progress, message: &str) -> String {
    const LONGEST_INLINE: usize = 50;
    const MOST_BYTES_SHOWN: usize = 2000;
    let asked = format!("The queue asks: {}", visible::in_row(&text::capped(message.to_owned(), MOST_BYTES_SHOWN)));
    // A long message goes first, so that the last lines on the screen are cellpilot's own.
    let is_long = message.len() > LONGEST_INLINE || !asked.ends_with(message);
    if is_long {
        tell(&asked);
    }
    let (step, place) = (run.plan.number(run.completed), run.plan.target.link.in_words());
    tell(format_args!("Run {} on {place} is waiting at step {step}. Yes goes on, and no ends the run.", run.id));
    if let Some(picture) = run.picture {
        tell(format_args!(
            "The picture of step {} is in the run's record, which the window shows.",
            run.plan.number(picture)
        ));
    }
    if is_long { "Go on?".into() } else { asked }
}

pub fn progress_line(entry: &Entry, run: &Progress) -> Option<String> {
    Some(match entry {
        Entry::StepStarted { step } if *step <= run.total() => {
            format!("[{step}/{}] {}", run.total(), describe_step(step - 1, &run.plan).title())
        }
        Entry::StepEnded { step, state, .. } if *state != StepState::Done => {
            format!("[{step}/{}] {}", run.total(), state.name())
        }
        Entry::StopRequested { .. } => {
            "Stopping. This is not an emergency stop: the motion under way may finish.".into()
        }
        Entry::Outputs { step, outputs } if *step > 0 => {
            format!("[{step}/{}] {}", run.total(), text::list(outputs.iter().map(Output::in_words)))
        }
        Entry::Branched { step, decision: Decision { branch, value: Some(value) }, .. } if *step > 0 => {
            format!("[{step}/{}] {}: {}", run.total(), if branch.holds { "yes" } else { "no" }, value.in_words())
        }
        Entry::TimedOut { .. } => "The step has overrun its timeout, and is being cancelled.".into(),
        Entry::Retrying { retry, error, .. } => {
            format!("Retry {retry}, as approved, after: {}", visible::in_row(&text::capped(error.clone(), 600)))
        }
        Entry::Panicked => Refusal::Panicked.to_string(),
        Entry::CancelRefused => CANCEL_REFUSED.into(),
        Entry::RequestRefused { why } => visible::in_row(&request_refused(why)),
        Entry::PauseRequested { why: Some(why), .. } => format!("The run pauses. {}", visible::in_row(why)),
        Entry::PauseRequested { .. } => "Pausing after this step.".into(),
        Entry::Paused if run.pause.remedy.is_some() => "Paused.".into(),
        Entry::Paused if !run.stopping => {
            format!("Paused. {}", crate::cli::output::terminal::how_to_resume(run.pause.why.is_none()))
        }
        Entry::Deviated { what } => format!("Deviation: {}", visible::in_row(what)),
        Entry::Resumed { .. } => "Resumed.".into(),
        Entry::Ended { outcome, completed, total, .. } => {
            let (steps, place) = (text::count(*total, "step"), run.plan.target.link.in_words());
            format!("Run {} {}: {completed} of {steps} completed on {place}.", run.id, outcome.name())
        }
        _ => return None,
    })
}

/// Says what went wrong in a run, and what the operator can do next.
pub fn explain_end(run: &Progress, error: Option<&str>, snapshot: &Snapshot) {
    const MOST_BYTES_SHOWN: usize = 2000;
    if let Some(error) = error {
        tell(format_args!("Cause: {}", visible::in_row(&text::capped(error.to_owned(), MOST_BYTES_SHOWN))));
        run.plan.target.cell.kind().diagnose(error).advice.into_iter().for_each(tell);
    }
    run.wrist(&snapshot.cell).into_iter().for_each(tell);
    let (ledger, stations) = (&snapshot.cell.ledger, &run.plan.target.cell.stations);
    // The list says these once for all its jobs, when the last has ended.
    let is_one_of_several = snapshot.live_run().is_some()
        || snapshot.jobs.jobs.iter().any(|job| job.is_running() && job.id != run.job && run.can_overlap)
        || !snapshot.jobs.broken_together(&snapshot.plan.target.unfinished).is_empty();
    if is_one_of_several && snapshot.run.as_ref().is_none_or(|front| front.id != run.id || front.ending.is_none()) {
        return;
    }
    if !is_one_of_several {
        samples_at_risk(snapshot).iter().for_each(|words| tell(visible::in_row(words)));
    }
    let deck_doubts = ledger.deck_doubts(stations);
    if !deck_doubts.is_empty() {
        deck_doubts.iter().for_each(|doubt| tell(visible::in_row(doubt)));
        tell(how_to_correct(&run.plan.target));
    }
    if let Some((_, correction)) = &run.pause.remedy {
        tell(how_to_record(correction, &run.plan.target));
    }
    if snapshot.readiness.doubt.is_some() {
        tell(how_to_settle(&run.plan.target));
    }
    if snapshot.run_is_unfinished() && !is_one_of_several {
        let (id, link) = (run.id, link_flag(&run.plan.target));
        let skip =
            if error.is_some_and(|it| it.contains(CHECK_FAILED)) { " To accept the value, add --skip." } else { "" };
        tell(format_args!(
            "To go on: cellpilot run --continue {id}{link}.{skip} {}",
            how_to_give_up(id, &run.plan.target)
        ));
    }
}
