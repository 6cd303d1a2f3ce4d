//! This dialog shows what a new version of a protocol changes, and gives it to the jobs that wait.

use eframe::egui::{Label, Ui};

use super::{Next, approving_buttons};
use crate::{
    messages::{Command, JobEdit},
    text,
    ui::{
        jobs::NewVersion,
        style::theme::palette,
        view::View,
        widgets::{Button, muted, plain, small},
    },
};

const MOST_SHOWN: usize = 200;

pub(super) fn show(ui: &mut Ui, view: &View, new: &NewVersion) -> Next {
    let count = view.state.jobs.not_begun_of(new.of).count();
    let jobs = text::count(count, "waiting job");
    ui.label(plain(format!("{} differs from the protocol of {jobs}:", new.source)));
    for change in new.changes.iter().take(MOST_SHOWN) {
        ui.add(Label::new(small(text::capped(change.clone(), 600), palette(ui).strong)).wrap());
    }
    if new.changes.len() > MOST_SHOWN {
        muted(ui, format!("There are {} more.", new.changes.len() - MOST_SHOWN));
    }
    muted(
        ui,
        "The jobs keep their order and their values, and need approval again. The value of a parameter that is gone \
         becomes a note. A job that has begun does not change.",
    );
    let label = format!("Update {}", text::count(count, "job"));
    approving_buttons(ui, Button::new(&label).solid(palette(ui).accent).enabled(count > 0), || {
        let edit = JobEdit::UseProtocol { of: new.of, version: Box::new(new.version.clone()) };
        view.ask(Command::EditJobs(edit), |view, ()| {
            view.message = Some(Ok("The jobs are updated. Approve them again.".into()))
        });
        Next::Close
    })
}
