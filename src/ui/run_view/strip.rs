//! The strip has a box for each job of the list, or for each step of a run that is not from the list.

use eframe::egui::{Align2, Color32, Rect, Role, Sense, StrokeKind, Ui, WidgetInfo, pos2, vec2};

use crate::{
    messages::{Job, Snapshot, StepState},
    ui::{
        queue::outcome_look,
        style::theme::{self, Palette, palette},
        widgets::state_look,
    },
};

/// With more boxes than this, each stands for several, and shows the one of them that most needs to be seen.
const MOST_BOXES: usize = 200;

type Look = (&'static str, Color32);

fn job_look(job: &Job, colours: &Palette) -> Look {
    match job.attempt {
        Some(_) => outcome_look(job.standing(), colours),
        None if job.is_approved && !job.is_held => ("", colours.faint),
        None => ("", colours.control),
    }
}

pub fn show(ui: &mut Ui, state: &Snapshot, height: f32) {
    let colours = palette(ui);
    let (looks, name): (Vec<Look>, _) = match &state.run {
        Some(run) if !run.is_of_list && !state.jobs.runs_on => (
            run.steps
                .iter()
                .filter(|step| step.state != StepState::NotTaken)
                .map(|step| state_look(step.state, colours))
                .collect(),
            "The steps of the run".into(),
        ),
        _ => (state.jobs.jobs.iter().map(|job| job_look(job, colours)).collect(), state.jobs.tally()),
    };
    if looks.is_empty() {
        return;
    }
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, &name));
    let by_urgency = [colours.error, colours.warning, colours.info, colours.control, colours.faint, colours.good];
    let groups = looks.chunks(looks.len().div_ceil(MOST_BOXES));
    let width = rect.width() / groups.len() as f32;
    for (index, group) in groups.enumerate() {
        let most_urgent = group.iter().min_by_key(|(_, colour)| by_urgency.iter().position(|it| it == colour));
        let Some((icon, colour)) = most_urgent else { continue };
        let gap = (width * 0.1).min(4.0);
        let own = Rect::from_min_size(pos2(rect.left() + index as f32 * width, rect.top()), vec2(width - gap, height));
        ui.painter().rect_filled(own, gap, if icon.is_empty() { colour.gamma_multiply(0.5) } else { *colour });
        if icon.is_empty() {
            ui.painter().rect_stroke(own, gap, (1.0, colours.faint), StrokeKind::Inside);
        }
        // The icon tells the state to someone who cannot tell the colours apart.
        if width > height * 0.8 {
            ui.painter().text(own.center(), Align2::CENTER_CENTER, icon, theme::icons(height * 0.62), colours.canvas);
        }
    }
}
