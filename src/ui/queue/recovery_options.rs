//! This file offers the ways to go on from an unfinished run: those that fit what the ledger says, once a person has
//! answered its questions.

use crate::deck::{Correction, Place};
use eframe::egui::Ui;

use super::next_button::next_button;
use crate::{
    messages::{Command, Snapshot},
    queue::Unfinished,
    ui::{
        deck::Question,
        style::theme::{CONTROL_HEIGHT, palette},
        view::View,
        widgets::{Button, small},
    },
};

/// What can be done about an unfinished run. None of these starts motion: the first two choose what the next approval
/// covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RecoveryOption {
    Continue,
    Skip,
    GiveUp,
}

impl RecoveryOption {
    pub fn label(self, run: &Unfinished) -> String {
        let step = run.next_step.split(' ').next().unwrap_or_default();
        match self {
            Self::Continue if run.begun > run.completed => format!("Redo step {step} and continue"),
            Self::Continue => format!("Continue from step {step}"),
            Self::Skip => format!("Skip step {step} and continue"),
            Self::GiveUp => "Give up the rest".into(),
        }
    }

    pub fn command(self, run: &Unfinished) -> Command {
        match self {
            Self::GiveUp => Command::GiveUp { run: run.id },
            way => Command::Continue { run: run.id, skips: way == Self::Skip },
        }
    }

    /// Whether it fits what the ledger says. That is worked out when the run's buttons are drawn.
    pub fn fits(self, run: &Unfinished, view: &View) -> bool {
        let known = view.recovery_options.0.get(&run.id).and_then(|fits| fits.known_for(&view.state.cell.ledger.deck));
        let [can_redo, can_skip] = known.copied().filter(|_| Question::next(&view.state).is_none()).unwrap_or_default();
        match self {
            Self::Continue => can_redo,
            Self::Skip => can_skip && run.has_more_after_skip(),
            Self::GiveUp => true,
        }
    }
}

pub fn repeats_steps(state: &Snapshot) -> bool {
    state.plan.findings.iter().any(|finding| finding.code == "repeats-steps")
}

/// The unfinished run that the operator should decide about before approving or running what is on screen.
pub fn undecided_run(state: &Snapshot) -> Option<&Unfinished> {
    let run = state.undecided_runs().next_back().filter(|_| state.plan.scope.continues.is_none())?;
    let is_of_a_job = state.jobs.job_of_run(run.id).is_some();
    (state.run.as_ref().is_some_and(|last| last.id == run.id) || is_of_a_job || repeats_steps(state)).then_some(run)
}

/// Whether the report of a job that broke off is on screen, and waits for a decision. Nothing else is offered meanwhile.
pub fn is_deciding(state: &Snapshot) -> bool {
    let is_reported = |run: &Unfinished| state.run.as_ref().is_some_and(|last| last.id == run.id);
    !state.is_at_work()
        && undecided_run(state).is_some_and(|run| is_reported(run) && state.jobs.job_of_run(run.id).is_some())
}

/// Returns None while that is being worked out.
fn what_fits(view: &mut View, run: &Unfinished) -> Option<[bool; 2]> {
    let (mut computed, deck) =
        (view.recovery_options.0.remove(&run.id).unwrap_or_default(), &view.state.cell.ledger.deck);
    let work = || {
        let (run, target, mut deck) = (run.clone(), view.state.plan.target.clone(), deck.clone());
        // What the gripper holds is then another job's.
        if run.is_resting()
            && view.state.jobs.broken_together(&target.unfinished).iter().any(|other| !other.is_resting())
        {
            std::sync::Arc::make_mut(&mut deck)
                .correct(&Correction::Clear { places: vec![Place::Gripper] }, &target.cell.stations);
        }
        // If the plan cannot be made again, a click on either button says why.
        move || {
            run.replan(&target).map_or([true; 2], |plan| [false, true].map(|skips| run.rest_fits(&plan, skips, &deck)))
        }
    };
    let fits = computed.get(view, deck.clone(), work).copied();
    view.recovery_options.0.insert(run.id, computed);
    fits
}

/// Draws a button for each recovery option that fits, and returns whether one was clicked.
pub fn unfinished_run_buttons(ui: &mut Ui, view: &mut View, run: &Unfinished) -> bool {
    let Some([_, can_skip]) = what_fits(view, run) else { return false };
    let ways: Vec<_> =
        [RecoveryOption::Continue, RecoveryOption::Skip].into_iter().filter(|way| way.fits(run, view)).collect();
    let note = |ui: &mut Ui, words: &str| {
        ui.set_row_height(CONTROL_HEIGHT);
        ui.label(small(words, palette(ui).strong));
    };

    match ways[..] {
        _ if Question::next(&view.state).is_some() => {}
        [] if can_skip => note(ui, "The ledger shows that the last step was done. Give up the rest to close the run."),
        [] => note(
            ui,
            "The samples are not where the rest of the run expects them. Put them back and correct the Deck tab, or give it up.",
        ),
        _ => {}
    }
    let is_due = view.state.readiness.doubt.is_none() && undecided_run(&view.state).is_some_and(|it| it.id == run.id);
    // These steps may have been done. Unless the ledger shows whether they were, no option is highlighted as the safe
    // one.
    let is_due = is_due && !(run.is_unknown && ways.len() > 1) && run.begun <= run.completed + 1;
    let mut chosen = None;
    for (index, way) in ways.into_iter().enumerate() {
        let (label, is_main) = (way.label(run), is_due && index == 0);
        let button = Button::new(&label).enabled(view.may_command());
        if run.is_continued_by(&view.state.plan, way == RecoveryOption::Skip) {
            note(ui, &format!("{label}: approve and run to go on."));
        } else if if is_main { next_button(ui, view, button.solid(palette(ui).accent)) } else { button.clicked(ui) } {
            chosen = Some(way);
        }
    }
    if Button::new(&RecoveryOption::GiveUp.label(run)).quiet().enabled(view.may_command()).clicked(ui) {
        chosen = Some(RecoveryOption::GiveUp);
    }
    chosen.map(|way| view.send(way.command(run))).is_some()
}
