//! The band at the top of the run view says how the work stands, in letters that can be read from across the room.

mod headline;
mod strip;

use eframe::egui::{Align, Label, Layout, Panel, Ui};

use self::headline::Headline;
use super::{
    jobs::Schedule,
    style::theme::{self, palette},
    view::View,
    widgets::{from_left, from_right, padded, plain},
};
use crate::{
    messages::{Refusal, Snapshot},
    text,
    timeline::{next_deadline, samples_at_risk},
    visible,
};

pub fn band(ui: &mut Ui, view: &View) {
    let (state, colours, room) = (&view.state, palette(ui), ui.available_size());
    // In a window of 1440 × 900 on a usual desktop screen, this makes the capitals about 9 mm high.
    let large = (room.x / 30.0).min(room.y / 15.0).clamp(20.0, 72.0);
    let Headline { title, detail, colour } = Headline::of(state, colours);
    let fill = colour.map_or(colours.canvas, |colour| colours.tint(colour));
    Panel::top("run band").resizable(false).frame(padded(20, 12).fill(fill)).show(ui, |ui| {
        let line = |ui: &mut Ui, size: f32, add: &mut dyn FnMut(&mut Ui)| {
            ui.allocate_ui_with_layout(
                [ui.available_width(), size * 1.25].into(),
                Layout::right_to_left(Align::Center),
                add,
            );
        };
        line(ui, large, &mut |ui| {
            if let Some(end) = end_by_the_clock(view) {
                ui.label(plain(end).font(theme::regular(large * 0.6)).color(colours.text));
            }
            let title = plain(&title).font(theme::semibold(large)).color(colour.unwrap_or(colours.strong));
            from_left(ui, |ui| ui.add(Label::new(title).truncate()));
        });
        line(ui, large * 0.65, &mut |ui| {
            let detail = plain(&detail).font(theme::regular(large * 0.65)).color(colours.strong);
            from_right(ui, |ui| from_left(ui, |ui| ui.add(Label::new(detail).truncate())));
        });
        time_left(ui, state, (large * 0.45).max(theme::BODY));
        strip::show(ui, state, large * 0.6);
        ui.horizontal_wrapped(|ui| signals(ui, state, (large * 0.45).max(theme::BODY)));
    });
}

fn end_by_the_clock(view: &View) -> Option<String> {
    let (state, run) = (&view.state, view.state.live_run());
    let words = if state.jobs.runs_on {
        let schedule = Schedule::of(view);
        schedule
            .halts_in
            .map(|seconds| format!("halts about {}", text::clock_in(seconds)))
            .or(schedule.end_in_words())?
    } else {
        let (run, now) = (run?, std::time::Instant::now());
        let later = if run.may_wait_for_others() { " or later" } else { "" };
        format!("ends about {}{later}", text::clock_in(run.remaining_seconds(now)))
    };
    Some(text::capitalised(&words))
}

/// Counts down to the next deadline. Once the arm has halted, it names every sample that is still in a station instead.
fn time_left(ui: &mut Ui, state: &Snapshot, size: f32) {
    let (colours, runs) = (palette(ui), state.live_runs());
    let has_halted = runs.iter().all(|run| run.trouble.is_some()) && !state.jobs.runs_on;
    let (words, is_urgent) = match samples_at_risk(state) {
        samples if has_halted && !samples.is_empty() => (text::capped(samples.join(" "), 600), true),
        _ if let Some(deadline) = next_deadline(&runs, &state.jobs, std::time::Instant::now()) => deadline,
        // The line keeps its room between two deadlines, so that the panes below do not jump.
        _ if runs.iter().any(|run| !run.plan.deadlines.is_empty() && run.can_overlap) => (" ".into(), false),
        _ => return,
    };
    ui.ctx().request_repaint_after(std::time::Duration::from_secs(1));
    ui.label(plain(visible::in_row(&words)).font(theme::regular(size)).color(if is_urgent {
        colours.warning
    } else {
        colours.text
    }));
}

fn signals(ui: &mut Ui, state: &Snapshot, size: f32) {
    let (colours, cell) = (palette(ui), &state.plan.target.cell);
    ui.spacing_mut().item_spacing.x = size * 1.2;
    for (name, signal) in &cell.signals {
        let interlock = state.readiness.interlocks.iter().find(|(own, _)| own == name).map(|(_, refusal)| refusal);
        let (value, colour) = match (interlock, state.cell.live_reading(name)) {
            (Some(None), _) => ("met".into(), colours.good),
            (Some(Some(Refusal::InterlockOpen { .. })), _) => ("not met".into(), colours.error),
            (Some(Some(Refusal::SpeedIsZero { .. })), _) => ("held at 0".into(), colours.error),
            (Some(Some(Refusal::SpeedOutOfRange { .. })), _) => ("wrong unit".into(), colours.error),
            (Some(_), _) => ("no reading".into(), colours.error),
            (None, None) => ("no reading".into(), colours.warning),
            (None, Some(reading)) if reading.text.is_some() => (reading.in_words(""), colours.text),
            (None, Some(reading)) => {
                let value = reading.value.unwrap_or_default();
                (text::quantity(format!("{value:.3e}").parse().unwrap_or(value), &signal.unit), colours.text)
            }
        };
        let words = format!("{}: {value}", text::name_in_words(name));
        ui.add(Label::new(plain(words).font(theme::regular(size)).color(colour)).extend());
    }
}
