//! This file draws one line of the queue: a row, or one of the steps that a row expands to.

use std::{ops::Range, sync::Arc, time::Instant};

use eframe::egui::{
    Align2, Color32, Galley, Rect, Response, Role, Sense, StrokeKind, TextFormat, Ui, Vec2, WidgetInfo, pos2,
    text::LayoutJob, vec2,
};

use crate::{
    messages::{Activity, Progress, Snapshot, StepState},
    project::Output,
    queue::{Plan, describe_row_briefly, describe_step, describe_written},
    steps::{Severity, Wording},
    text,
    ui::{
        style::{
            icon,
            theme::{self, BODY, GUTTER, SMALL, palette},
        },
        view::{Line, View},
        widgets::{focus_ring, state_look},
    },
    visible,
};

const NUMBER_WIDTH: f32 = 46.0;
const SUB_STEP_INDENT: f32 = 30.0;
const BRANCH_INDENT: f32 = 14.0;
/// Where the text of a step within a row begins.
pub const INNER_LEFT: f32 = NUMBER_WIDTH + SUB_STEP_INDENT;
const STATUS_WIDTH: f32 = 120.0;
const MOST_FINDINGS: usize = 4;
const MOST_FOLDED_STEPS: usize = 8;
const MOST_COMMENT_BYTES: usize = 1000;

pub struct Drawn {
    pub response: Response,
    pub fold_clicked: bool,
    pub height: f32,
}

/// Draws a line at `place`. `ran` gives the last run, and those of its steps that this line stands for. For a step of a
/// folded repeat, `differences` says what differs in the other rounds.
pub fn show(
    ui: &Ui,
    view: &View,
    line: Line,
    differences: Option<&str>,
    ran: Option<(&Progress, Range<usize>)>,
    place: Rect,
) -> Drawn {
    let (colours, plan) = (palette(ui), &*view.state.plan);
    let (row, top_of_line) = (&plan.rows[line.row], place.top());
    let place = place.translate(vec2(0.0, round_heading(ui, plan, line, place)));
    let (steps, number, mut wording) = match line.step {
        Some(step) => (line.steps(plan), plan.number(step), describe_written(line.steps(plan), plan)),
        None => (plan.steps_of(line.row), (line.row + 1).to_string(), row_wording(plan, line)),
    };
    if line.step.is_some_and(|step| plan.steps[step].is_broken()) {
        wording.object = "(has errors)".into();
    }
    let outputs = ran.iter().flat_map(|(run, steps)| {
        let has_returned = move |origin| {
            run.plan.steps[steps.clone()].binary_search_by_key(&origin, |step| (step.row, step.offset)).is_ok()
        };
        run.outputs.iter().filter(move |output| has_returned(output.origin))
    });
    let tested = ran
        .as_ref()
        .filter(|(_, steps)| !steps.is_empty())
        .and_then(|(run, steps)| run.decision_at(steps.start)?.value.as_ref());
    let outputs =
        Some(text::list(tested.into_iter().chain(outputs).map(Output::in_words))).filter(|words| !words.is_empty());
    let is_not_taken = ran
        .as_ref()
        .is_some_and(|(run, steps)| run.steps[steps.clone()].first().is_some_and(|it| it.state == StepState::NotTaken));
    let is_left_out = is_not_taken || (steps.is_empty() && plan.findings_of(Some(line.row)).is_empty());
    let (state, status) = match ran.and_then(|(run, steps)| progress(run, steps)) {
        Some(progress) => progress,
        None if is_not_taken => (StepState::NotTaken, StepState::NotTaken.name().into()),
        None if is_left_out => (StepState::NotRun, if row.disabled { "disabled" } else { "left out" }.into()),
        None => (StepState::NotRun, expected_time(plan, steps)),
    };

    let extra_digits = number.len().saturating_sub(if line.step.is_some() { 4 } else { 3 }) as f32;
    let left = place.left()
        + NUMBER_WIDTH
        + extra_digits * 8.0
        + line.step.map_or(0.0, |step| SUB_STEP_INDENT + branch_indent(plan, step));
    let width = (place.right() - STATUS_WIDTH - left).max(60.0);
    let texts = lay_out(ui, plan, line, &wording, outputs.as_deref().or(differences), is_left_out, width);
    let padding = if line.step.is_some() { 5.0 } else { 8.0 };
    let height = texts.iter().map(|text| text.size().y + 2.0).sum::<f32>() - 2.0 + 2.0 * padding;
    let rect = Rect::from_min_size(place.min, vec2(place.width(), height.round()));

    let id = ui.scope_id().with((row.id, line.step));
    let response = ui.interact(rect, id, Sense::click_and_drag());
    let is_chosen = |step: usize| view.chosen_step == Some((row.id, plan.steps[step].offset));
    let is_selected = view.selection.contains(&row.id) && line.step.is_none_or(is_chosen);
    let is_agents = view.state.draft.agent_change.as_ref().is_some_and(|change| change.marked.contains(&row.id));
    response.widget_info(|| {
        let said = [
            Some(wording.title()),
            (state != StepState::NotRun).then(|| state.name().into()),
            row.author.as_ref().map(|name| format!("from {name}")).or(is_agents.then(|| "from the agent".into())),
        ];
        WidgetInfo::selected(
            Role::ListItem,
            true,
            is_selected,
            format!("Step {number}: {}", text::list(said.into_iter().flatten())),
        )
    });

    let painter = ui.painter();
    let fill = match state {
        StepState::Running if !(line.is_unfolded && line.step.is_none()) => colours.tint(colours.info),
        _ if is_selected => colours.selected,
        _ if response.hovered() => colours.bar,
        _ => Color32::TRANSPARENT,
    };
    painter.rect_filled(rect, 0, fill);
    if line.step.is_none() && line.row > 0 {
        painter.hline(rect.x_range(), rect.top() + 0.5, colours.hairline());
    }
    // The outline marks the line that commands act on.
    if is_selected && (line.step.is_some() || view.inner_step().is_none()) {
        painter.rect_stroke(rect, 0, (1.0, colours.accent), StrokeKind::Inside);
    }
    if is_agents {
        painter.rect_filled(Rect::from_min_size(rect.min, vec2(3.0, rect.height())), 0, colours.good);
    }
    focus_ring(ui, &response);
    let first_line = rect.top() + padding + 9.0;
    painter.text(
        pos2(left - 12.0, first_line),
        Align2::RIGHT_CENTER,
        &number,
        theme::regular(SMALL + 0.5),
        colours.faint,
    );
    let mut top = rect.top() + padding;
    let title_end = left + texts[0].size().x;
    for text in texts {
        let next = top + text.size().y + 2.0;
        painter.galley(pos2(left, std::mem::replace(&mut top, next)), text, colours.text);
    }

    let (state_icon, ink) = if state == StepState::NotRun { ("", colours.muted) } else { state_look(state, colours) };
    let right = pos2(rect.right() - f32::from(GUTTER), first_line);
    let status = painter.text(right, Align2::RIGHT_CENTER, status, theme::regular(SMALL), ink);
    painter.text(
        status.left_center() - vec2(5.0, 0.0),
        Align2::RIGHT_CENTER,
        state_icon,
        theme::icons(BODY + 1.0),
        ink,
    );

    let fold_clicked = line.step.is_none() && plan.has_inner_steps(line.row) && {
        let caret = Rect::from_center_size(pos2(title_end + 13.0, first_line), Vec2::splat(22.0));
        let toggle = ui.interact(caret, id.with("fold"), Sense::click());
        toggle.widget_info(|| {
            WidgetInfo::selected(Role::Button, true, line.is_unfolded, format!("Unfold step {number}"))
        });
        let ink = if toggle.hovered() { colours.strong } else { colours.muted };
        let shape = if line.is_unfolded { icon::UNFOLDED } else { icon::FOLDED };
        painter.text(caret.center(), Align2::CENTER_CENTER, shape, theme::icons(SMALL), ink);
        focus_ring(ui, &toggle);
        toggle.clicked()
    };
    Drawn { response, fold_clicked, height: rect.bottom() - top_of_line }
}

/// Draws a heading above the first step of each round of an unfolded repeat. Returns the height that it takes.
fn round_heading(ui: &Ui, plan: &Plan, line: Line, place: Rect) -> f32 {
    const HEIGHT: f32 = 26.0;
    let round = |step: usize| Some((plan.steps[step].row, plan.steps[step].in_repeat.as_ref()?.round));
    let first = line.step.filter(|step| line.is_unfolded && step.checked_sub(1).and_then(round) != round(*step));
    let Some((heading, ..)) = first.and_then(|step| plan.round_of(step)) else { return 0.0 };
    let at = place.min + vec2(NUMBER_WIDTH, HEIGHT - 3.0);
    let drawn = ui.painter().text(at, Align2::LEFT_BOTTOM, heading, theme::semibold(SMALL), palette(ui).info);
    ui.painter().hline(
        drawn.right() + 8.0..=place.right() - f32::from(GUTTER),
        drawn.center().y,
        palette(ui).hairline(),
    );
    HEIGHT
}

fn branch_indent(plan: &Plan, step: usize) -> f32 {
    const MOST_LEVELS: usize = 6;
    plan.steps[step].within.as_ref().map_or(0, |branches| branches.len().min(MOST_LEVELS)) as f32 * BRANCH_INDENT
}

/// Draws the heading of a branch. Returns the height that it takes.
pub fn branch_heading(ui: &Ui, state: &Snapshot, test: usize, holds: bool, place: Rect) -> f32 {
    const HEIGHT: f32 = 24.0;
    let (colours, plan) = (palette(ui), &state.plan);
    let Some(fork) = &plan.steps[test].fork else { return 0.0 };
    let run = state.run_of_draft().filter(|run| run.plan.digest == plan.digest);
    let is_not_taken = run.and_then(|run| run.decision_at(test)).is_some_and(|it| it.branch.holds != holds);
    let words = format!(
        "{}{}",
        if holds { "Then" } else { "Otherwise" },
        if fork.steps(test, holds).is_empty() { " nothing" } else { "" }
    );
    let (left, ink) = (
        NUMBER_WIDTH
            + branch_indent(plan, test)
            + if plan.steps[test].in_repeat.is_some() { SUB_STEP_INDENT } else { 0.0 },
        if is_not_taken { colours.faint } else { colours.info },
    );
    let drawn = ui.painter().text(
        place.min + vec2(left, HEIGHT / 2.0),
        Align2::LEFT_CENTER,
        words,
        theme::semibold(SMALL),
        ink,
    );
    ui.painter().hline(drawn.right() + 8.0..=place.right() - f32::from(GUTTER), drawn.center().y, colours.hairline());
    HEIGHT
}

/// Says how long the steps should take. A time that is only an estimate begins with a tilde.
fn expected_time(plan: &Plan, steps: Range<usize>) -> String {
    let is_known = plan.steps[steps.clone()].iter().all(|step| step.is_measured || step.task.step.runs_in_app());
    let time = Some(plan.seconds(steps)).filter(|time| *time > 0.0).map(text::duration);
    time.map(|time| if is_known { time } else { format!("~{time}") }).unwrap_or_default()
}

fn row_wording(plan: &Plan, line: Line) -> Wording {
    let row = &plan.rows[line.row];
    let mut wording = describe_row_briefly(line.row, plan);
    let steps = &plan.steps[plan.steps_of(line.row)];
    if row.is_repeat() && !steps.is_empty() {
        let shown = if line.is_unfolded { "" } else { "; each is shown once" };
        wording.details.insert(0, format!("{} in all{shown}", text::count(steps.len(), "step")));
    } else if row.is_phase() && row.has_body() && !steps.is_empty() {
        wording.details.insert(0, text::count(steps.len(), "step"));
    } else if row.expands() && !row.is_errand() && !row.has_body() && !line.is_unfolded && !steps.is_empty() {
        let titles = plan.steps_of(line.row).take(MOST_FOLDED_STEPS).map(|step| describe_step(step, plan).title());
        let more = if steps.len() > MOST_FOLDED_STEPS { ", …" } else { "" };
        wording.details.insert(0, format!("{}: {}{more}", text::count(steps.len(), "step"), text::list(titles)));
    }
    wording
}

/// Lays out a line's texts: the title, then the details, the comment and the findings.
fn lay_out(
    ui: &Ui,
    plan: &Plan,
    line: Line,
    wording: &Wording,
    differences: Option<&str>,
    is_left_out: bool,
    width: f32,
) -> Vec<Arc<Galley>> {
    let colours = palette(ui);
    let ink = |colour| if is_left_out { colours.faint } else { colour };
    let size = if line.step.is_some() { BODY - 1.0 } else { BODY };
    let mut title = LayoutJob::default();
    title.wrap.max_width = width;
    title.append(&wording.verb, 0.0, TextFormat::simple(theme::semibold(size), ink(colours.strong)));
    title.append(&format!(" {}", wording.object), 0.0, TextFormat::simple(theme::regular(size), ink(colours.text)));

    let mut notes = vec![(wording.detail(), ink(colours.muted))];
    notes.extend(differences.map(|words| (words.to_owned(), ink(colours.info))));
    let comment = line.step.map_or(plan.rows[line.row].comment(), |step| plan.inner_comment(step));
    let comment = comment.map(|it| text::capped(it.to_owned(), MOST_COMMENT_BYTES));
    notes.extend(comment.map(|comment| (format!("Note: {}", visible::in_row(&comment)), ink(colours.info))));
    if line.step.is_none() {
        notes.extend(plan.rows[line.row].author.as_ref().map(|name| (format!("From {name}"), ink(colours.good))));
        let findings = plan.findings_of(Some(line.row));
        notes.extend(findings.iter().take(MOST_FINDINGS).map(|finding| match finding.severity {
            Severity::Error => (format!("Error: {}", finding.message), colours.error),
            Severity::Warning => (format!("Warning: {}", finding.message), colours.warning),
        }));
        notes.extend(
            (findings.len() > MOST_FINDINGS)
                .then(|| (format!("and {} more", findings.len() - MOST_FINDINGS), colours.muted)),
        );
    }
    let notes = notes.into_iter().filter(|(text, _)| !text.is_empty());
    let notes = notes
        .map(|(text, colour)| ui.painter().layout(text, theme::regular(SMALL), colour, width + STATUS_WIDTH * 0.6));
    [ui.painter().layout_job(title)].into_iter().chain(notes).collect()
}

/// The state and time of some steps taken together. None if the run did not reach them.
fn progress(run: &Progress, steps: Range<usize>) -> Option<(StepState, String)> {
    let (now, own) = (Instant::now(), &run.steps[steps.clone()]);
    let last = own.iter().rfind(|step| step.state.was_begun())?;
    let is_partly_done = last.state == StepState::Done && run.completed < steps.end;
    let spent = || own.iter().filter_map(|step| step.seconds).sum::<f64>();
    Some(match last.state {
        _ if is_partly_done && run.ending.is_some() => (StepState::Stopped, "partly done".into()),
        StepState::Done if !is_partly_done => {
            (StepState::Done, Some(spent()).filter(|time| *time > 0.0).map(text::duration).unwrap_or("done".into()))
        }
        StepState::Running | StepState::Done => {
            let status = match run.activity {
                _ if run.stopping => "stopping".into(),
                Activity::Waiting { .. } | Activity::Moving | Activity::Preparing if steps.len() > 1 => {
                    let later = run.plan.seconds(run.next_to_begin().min(steps.end)..steps.end);
                    let left = run.seconds_to_stopping_point(now) + later / run.clock_speed;
                    format!("~{} left", text::duration(left.ceil()))
                }
                Activity::Waiting { until } => {
                    format!("{} left", text::duration(until.saturating_duration_since(now).as_secs_f64().ceil()))
                }
                Activity::Asking | Activity::AwaitingSignal { .. } | Activity::AwaitingTurn => "waiting".into(),
                Activity::Paused => "paused".into(),
                _ => text::duration(
                    spent()
                        + last.started.filter(|_| last.seconds.is_none()).map_or(0.0, |at| (now - at).as_secs_f64()),
                ),
            };
            (StepState::Running, status)
        }
        state => (state, state.name().into()),
    })
}
