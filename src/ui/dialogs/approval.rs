//! This file sends the operator's approval. It goes at once if there is nothing to acknowledge; otherwise a dialog
//! first lists the warnings, and asks about the fitted tool if the cell is not sure of it.

use std::sync::Arc;

use eframe::egui::Ui;

use super::{Dialog, Next, buttons};
use crate::{
    messages::{Command, Consent},
    queue::Plan,
    text,
    ui::{
        icon,
        theme::palette,
        view::View,
        widgets::{self, Button, noted, small},
    },
};

pub fn approve(view: &mut View) {
    let plan = &view.state.plan;
    if plan.findings.is_empty() && !view.state.cell.needs_tool_confirmed() {
        consent(view, plan, false)
    } else {
        review(view)
    }
}

pub fn review(view: &mut View) {
    view.dialog = Some(Dialog::Approve { plan: view.state.plan.clone(), tool_confirmed: false });
}

/// Sends the approval with the digest of the plan that was on screen, not of whatever the supervisor holds by then.
fn consent(view: &View, plan: &Plan, tool_confirmed: bool) {
    if let Some(digest) = plan.digest {
        view.send(Command::Approve(Consent {
            is_yes_flag: false,
            digest,
            warnings: plan.findings.len(),
            tool_confirmed,
            for_prompt: view.state.queue_prompt(),
        }));
    }
}

pub(super) fn show(ui: &mut Ui, view: &mut View, plan: &Arc<Plan>, tool_confirmed: &mut bool) -> Next {
    if !plan.is_equivalent_to(&view.state.plan) {
        view.message = Some(Err("The queue changed while you were approving it. Look at it again.".into()));
        return Next::Close;
    }
    let colours = palette(ui);
    let place = plan.target.link.in_words();
    ui.label(widgets::plain(format!("{} on {place}{}.", text::count(plan.steps.len(), "step"), plan.starting_with())));

    for finding in &plan.findings {
        noted(ui, icon::WARNING, colours.warning, small(finding.to_string(), colours.text));
    }
    let asks_tool = view.state.cell.needs_tool_confirmed();
    if asks_tool {
        let why = "The cell is not sure of its tool. It will believe the queue, and a wrong tool can be dropped.";
        noted(ui, icon::QUESTION, colours.warning, small(why, colours.text));
        ui.checkbox(tool_confirmed, widgets::plain(format!("I have looked: the fitted tool is {}", plan.start_tool())));
    }
    let starts_run = view.state.agent_awaits_approval();
    let label = match (starts_run, plan.findings.is_empty()) {
        (true, _) => "Approve and run now",
        (false, true) => "Approve this run",
        (false, false) => "Acknowledge and approve",
    };
    let is_ready = (*tool_confirmed || !asks_tool)
        && widgets::has_been_on_screen(ui, "approve dialog", (Arc::as_ptr(plan), starts_run));
    buttons(ui, Button::new(label).solid(colours.accent).enabled(is_ready), || {
        consent(view, plan, *tool_confirmed);
        Next::Close
    })
}
