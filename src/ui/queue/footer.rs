//! The bar under the queue holds Approve and Run, and says what is needed before the queue can run. During a run it
//! shows the progress, with any question for the operator above it.

use super::next_button::next_button;
use crate::timeline::next_deadline;
use std::time::Instant;

use eframe::egui::{Color32, Label, Panel, Rect, Ui, vec2};

use super::recovery_options::{is_deciding, repeats_steps, undecided_run};
use crate::{
    messages::{Activity, Command, HELD_AFTER_STOP, Progress, Readiness, Refusal, Snapshot},
    steps::Severity,
    text,
    ui::{
        actions::Action,
        cell::{camera, jog},
        deck::Question,
        dialogs,
        frame::{bars, layout::Layout},
        jobs,
        style::{
            icon,
            theme::{self, GUTTER, MAIN_BUTTON_HEIGHT, Palette, SMALL, palette},
        },
        view::View,
        widgets::{self, Button, from_right, noted, padded, small, strong},
    },
};

pub fn show(ui: &mut Ui, view: &mut View) {
    let (state, colours) = (view.state.clone(), palette(ui));
    let bar =
        Panel::bottom("queue footer").exact_size(MAIN_BUTTON_HEIGHT + 28.0).frame(padded(GUTTER, 14).fill(colours.bar));
    let bar = bar.show(ui, |ui| match state.live_run() {
        Some(run) => progress(ui, view, run),
        None if view.jobs_are_shown() || state.jobs.runs_on => jobs::at_rest(ui, view),
        None => approve_and_run(ui, view),
    });
    // Questions go above the bar, so that a second click on Run can never land on an answer.
    let above = |colour| Panel::bottom("above footer").frame(padded(GUTTER, 10).fill(colours.tint(colour)));
    if let Some(run) = state.live_run() {
        let whole = bar.response.rect;
        let done = vec2(whole.width() * run.count().share(), 3.0);
        ui.painter().clone().with_clip_rect(whole).rect_filled(Rect::from_min_size(whole.min, done), 0, colours.accent);
        if let Some(message) = run.question().or(run.alignment().map(|(message, _)| message)) {
            // On a small screen the answers come first.
            let height = (ui.ctx().content_rect().height() - 340.0).min(280.0);
            let kept = run.picture.filter(|_| run.alignment().is_none());
            let shows_picture = (kept.is_some() || state.cell.shot.is_some()) && height >= 110.0;
            above(colours.warning).show(ui, |ui| question(ui, view, run, message, shows_picture));
            if shows_picture {
                // The picture has its own panel, so that the answers stay where they are when it arrives.
                let picture = Panel::bottom("question picture").exact_size(height).frame(padded(4, 4));
                picture.show(ui, |ui| match kept {
                    Some(step) => camera::kept(ui, view, run, step),
                    None => camera::show(ui, view, "question camera"),
                });
            }
        } else if let Some(remark) = run_remark(ui, &state, run) {
            above(colours.warning).show(ui, |ui| {
                noted(ui, icon::INFO, colours.warning, small(remark, colours.text));
                remedy(ui, view, run);
            });
        }
    } else if let Some(refusal) = if view.jobs_are_shown() { obstacle_to_jobs(&state) } else { obstacle(&state) }
        && !matches!(refusal, Refusal::Connecting | Refusal::NoJournal)
    {
        above(colours.warning).show(ui, |ui| {
            // If a run broke off after a tool change, that explains the wrong tool. The usual advice about changing it
            // by hand would mislead.
            let broken = state.plan.target.unfinished.last().filter(|_| state.plan.scope.continues.is_none());
            let words = match (&refusal, broken) {
                (Refusal::WrongTool { fitted, expected }, Some(run)) => format!(
                    "{fitted} is fitted, and what comes next starts with {expected}. Continue run {}, or run a tool change first.",
                    run.id
                ),
                _ => refusal.to_string(),
            };
            noted(ui, icon::WARNING, colours.warning, small(words, colours.text));
            let remedy = match refusal {
                Refusal::WrongTool { .. } if broken.is_none() => Some(Action::DeclareTool),
                Refusal::InDoubt(_) => Some(Action::Settle),
Refusal::InsideStation { .. } if !view.shows_manual => Some(Action::Manual),
                _ => None,
            };
            if let Some(action) =
                remedy.filter(|it| next_button(ui, view, Button::new(&it.label(view)).solid(colours.accent)))
            {
                action.perform(view);
            }
        });
    }
}

/// Returns the reason why the cell's state would make the supervisor refuse Run, if there is one.
fn obstacle(state: &Snapshot) -> Option<Refusal> {
    let refusal = state.readiness.against_draft.clone()?;
    // After a run that changed tools, a tool mismatch is expected, and the run's result is more useful to show.
    let is_worth_saying =
        state.plan.digest.is_some() && (state.run.is_none() || state.plan.scope != Default::default());
    (is_worth_saying || !matches!(refusal, Refusal::WrongTool { .. })).then_some(refusal)
}

fn obstacle_to_jobs(state: &Snapshot) -> Option<Refusal> {
    let Readiness { doubt, not_free, against_next_job, .. } = &state.readiness;
    doubt.as_ref().or(not_free.as_ref()).or(against_next_job.as_ref().filter(|_| !is_deciding(state))).cloned()
}

pub fn two_lines(ui: &mut Ui, title: &str, detail: String, colour: Color32) {
    ui.vertical(|ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        ui.add(Label::new(strong(ui, title)).truncate());
        let (detail, room) = (small(detail, colour), ui.available_width());
        let width = ui.painter().layout_no_wrap(detail.text().into(), theme::regular(SMALL), colour).size().x;
        // Two lines of smaller letters fit the bar. A warning is never cut off.
        if width <= room || (colour == palette(ui).muted && width > room * 2.0) {
            ui.add(Label::new(detail).truncate());
        } else {
            ui.add(Label::new(detail.size(11.0).line_height(Some(12.0))).wrap());
        }
    });
}

/// Adds a button that is the main one, unless a doubt or an unfinished run has to be dealt with first.
pub fn main_button(ui: &mut Ui, view: &View, button: Button, colour: Color32) -> bool {
    if view.state.readiness.doubt.is_some() || undecided_run(&view.state).is_some() {
        button.enabled(view.may_command()).clicked(ui)
    } else {
        next_button(ui, view, button.solid(colour))
    }
}

fn approve_and_run(ui: &mut Ui, view: &mut View) {
    let (state, colours) = (view.state.clone(), palette(ui));
    let digest = state.plan.digest.map(|digest| digest.to_string());
    let is_seen = widgets::has_been_on_screen(
        ui,
        "approval",
        (&digest, state.agent_awaits_approval(), state.run.as_ref().map(|run| run.id)),
    );
    from_right(ui, |ui| {
        let can_run = state.is_approved() && obstacle(&state).is_none();
        let goes_on = jobs_that_follow(&state) > 0;
        let (label, command) =
            if goes_on { ("Run, then the jobs", Command::RunThenJobs) } else { ("Run", Command::Run) };
        if next_button(ui, view, Button::new(label).icon(icon::PLAY).solid(colours.go).large(92.0).enabled(can_run)) {
            view.send(command);
        }
        if state.is_approved() {
            if Button::new("Withdraw")
                .quiet()
                .large(100.0)
                .enabled(widgets::has_been_on_screen(ui, "withdraw", state.commands_handled))
                .enabled(view.may_command())
                .clicked(ui)
            {
                view.send(Command::WithdrawApproval);
            }
        } else {
            let label = match state.agent_awaits_approval() {
                true => "Approve and run",
                false if repeats_steps(&state) => "Approve steps again",
                false => "Approve",
            };
            let approve = Button::new(label).large(100.0).enabled(digest.is_some() && is_seen);
            let is_clicked = if repeats_steps(&state) && undecided_run(&state).is_none() {
                next_button(ui, view, approve)
            } else {
                main_button(ui, view, approve, colours.accent)
            };
            if is_clicked {
                dialogs::approve(view);
            }
        }
        let (title, detail, colour) = standing(&state, colours);
        two_lines(ui, title, detail, colour);
    });
}

/// How many approved jobs come next in the list, if the draft is the rest of one of its jobs.
fn jobs_that_follow(state: &Snapshot) -> usize {
    let is_of_list = state.plan.continued().is_some_and(|run| state.jobs.job_of_run(run.id).is_some());
    if is_of_list { state.jobs.in_line().take_while(|job| job.is_approved).count() } else { 0 }
}

fn standing(state: &Snapshot, colours: &Palette) -> (&'static str, String, Color32) {
    let plan = &state.plan;
    let (errors, to_read) = (plan.count(Severity::Error), state.to_acknowledge(&plan.findings));
    let (notes, warnings) = (to_read.clone().filter(|it| it.is_note).count(), to_read.filter(|it| !it.is_note).count());
    let place = plan.target.link.in_words();
    match plan.digest {
        None if errors > 0 && plan.findings.iter().all(|finding| finding.code == "missing-value") => {
            ("Needs its values", "Fill in the form above, or make jobs from a sheet".into(), colours.muted)
        }
        None if errors > 0
            && Question::next(state).is_some()
            && plan.findings.iter().any(|finding| finding.code == "in-doubt") =>
        {
            ("Cannot be approved yet", "First answer the question above".into(), colours.warning)
        }
        None if errors > 0 => ("Cannot be approved", format!("{} to fix", text::count(errors, "error")), colours.error),
        None => ("Nothing to run", "Steps appear here for your approval".into(), colours.muted),
        Some(_) if state.is_approved() && jobs_that_follow(state) > 0 => (
            "Approved",
            format!("Then {} will run on {place}", text::count(jobs_that_follow(state), "approved job")),
            colours.good,
        ),
        Some(digest) if state.is_approved() => {
            ("Approved", format!("For one run on {place} · {digest:.8}"), colours.good)
        }
        Some(_) if repeats_steps(state) => {
            ("Needs your approval", "This would repeat steps of an unfinished run".into(), colours.warning)
        }
        Some(_) if warnings > 0 => (
            "Needs your approval",
            format!("No errors · {} to acknowledge", text::count(warnings, "warning")),
            colours.warning,
        ),
        Some(_) if notes > 0 => (
            "Needs your approval",
            format!("No errors · {} on this cell to acknowledge", text::count(notes, "note")),
            colours.warning,
        ),
        Some(_) if state.run_of_draft().is_some() => {
            ("Needs your approval", "Each run needs an approval of its own".into(), colours.muted)
        }
        Some(_) if plan.has_branches() => {
            ("Needs your approval", "It covers every branch · no errors or warnings".into(), colours.muted)
        }
        Some(_) => (
            "Needs your approval",
            format!("{} to run · no errors or warnings", text::count(plan.steps.len(), "step")),
            colours.muted,
        ),
    }
}

fn progress(ui: &mut Ui, view: &mut View, run: &Progress) {
    let state = &view.state.clone();
    let (now, colours) = (Instant::now(), palette(ui));
    let (elapsed, left) = (text::duration(run.elapsed_seconds(now)), text::duration(run.remaining_seconds(now).ceil()));
    let mut detail = format!("{elapsed} elapsed · about {left} left");
    let is_batch = run.plan.target.dispatch == crate::project::Dispatch::Batch;
    if (is_batch || run.current.len() > 1) && run.activity == Activity::Moving {
        let (steps, time) =
            (text::count(run.current.len(), "step"), text::duration(run.seconds_to_stopping_point(now).ceil()));
        detail += &format!(" · next stopping point in {steps}, about {time}");
    }
    let deadline = next_deadline(&state.live_runs(), &state.jobs, now).filter(|_| view.layout != Layout::Run);
    detail.extend(deadline.map(|(words, _)| format!(" · {}", crate::visible::in_row(&words))));
    detail.extend(run.slow_clock.map(|rate| format!(" · /clock runs at {:.0}%", rate * 100.0)));
    detail.extend(run.feedback.iter().map(|words| format!(" · {}", crate::visible::in_row(words))));
    from_right(ui, |ui| {
        if view.jobs_are_shown() {
            jobs::while_running(ui, view);
        } else if view.runs_other_rows() {
            let add = Action::AddAsJob;
            if Button::new(&add.label(view)).large(100.0).enabled(add.is_enabled(view)).clicked(ui) {
                add.perform(view);
            }
        }
        two_lines(ui, &bars::activity(state), detail, colours.muted);
    });
}

fn run_remark(ui: &Ui, state: &Snapshot, run: &Progress) -> Option<String> {
    let (joints, is_fresh) = bars::joints_status(ui, state);
    let cell = &run.plan.target.cell;
    let meaning = if state.cell.disputed_joint().is_some() {
        "Stop the one that is not the arm's driver."
    } else if cell.has_tools() {
        "That is usual after a tool change; otherwise the cell may be gone."
    } else {
        "The arm's driver may be gone."
    };
    let remarks = [
        run.stopping.then(|| "The motion under way may finish first. In an emergency, use the e-stop.".to_owned()),
        run.why_paused().map(str::to_owned),
        run.trouble.clone(),
        run.is_held_after_stop().then(|| HELD_AFTER_STOP.to_owned()),
        (!is_fresh && !cell.joints.is_empty() && run.activity == Activity::Moving)
            .then(|| format!("{joints}. {meaning}")),
    ];
    Some(remarks.into_iter().flatten().collect::<Vec<_>>().join(" ")).filter(|remark| !remark.is_empty())
}

/// Asks for what the ledger lacks, if the run waits for that.
fn remedy(ui: &mut Ui, view: &View, run: &Progress) {
    let Some((question, correction)) = run.pause.remedy.as_ref().filter(|_| run.can_resume()) else { return };
    let is_seen = widgets::has_been_on_screen(ui, "remedy", (run.id, run.pause.number));
    ui.horizontal_wrapped(|ui| {
        ui.label(strong(ui, text::capped(question.clone(), 200)));
        if next_button(ui, view, Button::new("Yes: record it and resume").solid(palette(ui).accent).enabled(is_seen)) {
            let resume = run.resume();
            view.ask(Command::Correct(correction.clone()), move |view, ()| view.send(resume));
        }
    });
}

fn question(ui: &mut Ui, view: &View, run: &Progress, message: &str, shows_picture: bool) {
    let (colours, question) = (palette(ui), (run.id, run.completed));
    noted(ui, icon::QUESTION, colours.warning, strong(ui, text::capped(message.to_owned(), 1000)));
    let is_seen = widgets::has_been_on_screen(ui, "question", question) && run.question().is_some();
    if let Some((_, limit)) = run.alignment() {
        jog::align(ui, view, run, limit, is_seen && view.may_command());
    }
    ui.horizontal(|ui| {
        if next_button(ui, view, Button::new("Yes, continue").solid(colours.accent).enabled(is_seen)) {
            view.send(Command::Answer { question, yes: true });
        }
        if Button::new("No, end the run").enabled(view.may_command()).clicked(ui) {
            view.send(Command::Answer { question, yes: false });
        }
        if !shows_picture {
            camera::capture_button(ui, view);
        }
    });
}
