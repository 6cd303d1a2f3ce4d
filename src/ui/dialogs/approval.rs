//! This file sends the operator's approval. It goes at once if there is nothing to acknowledge; otherwise a dialog
//! first lists the warnings, and asks about the fitted tool if the cell is not sure of it. A window on a server always
//! shows the dialog, to ask whether the run may go on unattended.

use std::sync::Arc;

use eframe::egui::Ui;

use super::{Dialog, Next, approving_buttons};
use crate::{
    messages::{Command, Consent},
    queue::Plan,
    text,
    ui::{
        finding,
        style::{icon, theme::palette},
        view::View,
        widgets::{self, Button, noted, small},
    },
};

/// The boxes that an approver can tick.
#[derive(Clone, Copy, Default)]
pub struct Ticks {
    pub tool_confirmed: bool,
    pub is_unattended: bool,
}

/// Asks whether the run may go on without this window. That cannot arise while the supervisor is in this process.
pub(super) fn ask_if_unattended(ui: &mut Ui, view: &View, is_unattended: &mut bool) {
    if view.me.is_remote {
        ui.checkbox(is_unattended, "Unattended: go on if this window closes or loses its connection");
        if !*is_unattended {
            widgets::muted(ui, "Without this, the run pauses after its step if that happens.");
        } else {
            widgets::muted(ui, "The robot may then move with nobody watching.");
        }
    }
}

pub fn approve(view: &mut View) {
    let plan = &view.state.plan;
    if view.state.to_acknowledge(&plan.findings).next().is_none()
        && !view.state.readiness.needs_tool_confirmed
        && !view.me.is_remote
    {
        consent(view, plan, Ticks::default())
    } else {
        review(view)
    }
}

pub fn review(view: &mut View) {
    view.dialog = Some(Dialog::Approve { plan: view.state.plan.clone(), ticks: Ticks::default() });
}

/// Sends the approval with the digest of the plan that was on screen, not of whatever the supervisor holds by then.
fn consent(view: &View, plan: &Plan, Ticks { tool_confirmed, is_unattended }: Ticks) {
    if let Some(digest) = plan.digest {
        view.send(Command::Approve(Consent {
            is_yes_flag: false,
            is_unattended,
            digest,
            findings: plan.findings.clone(),
            tool_confirmed,
            for_prompt: view.state.queue_prompt(),
        }));
    }
}

pub(super) fn show(ui: &mut Ui, view: &mut View, plan: &Arc<Plan>, ticks: &mut Ticks) -> Next {
    if !plan.is_equivalent_to(&view.state.plan) {
        view.message = Some(Err("The queue changed while you were approving it. Look at it again.".into()));
        return Next::Close;
    }
    let colours = palette(ui);
    let place = plan.target.link.in_words();
    ui.label(widgets::plain(format!("{} on {place}{}.", text::count(plan.steps.len(), "step"), plan.starting_with())));

    let findings = Vec::from_iter(view.state.to_acknowledge(&plan.findings));
    findings.iter().for_each(|finding| finding::show(ui, finding, &finding::for_approver(finding)));
    let asks_tool = view.state.readiness.needs_tool_confirmed;
    if asks_tool {
        let why = "The cell does not know which tool is fitted, so it will assume the queue's. If that is wrong, the tool \
                   can come off and fall. Look at the arm.";
        noted(ui, icon::QUESTION, colours.warning, small(why, colours.text));
        ui.checkbox(
            &mut ticks.tool_confirmed,
            widgets::plain(format!("I have looked: the fitted tool is {}", plan.start_tool())),
        );
    }
    ask_if_unattended(ui, view, &mut ticks.is_unattended);
    let starts_run = view.state.agent_awaits_approval();
    let label = match (starts_run, findings.is_empty()) {
        (true, _) => "Approve and run now",
        (false, true) => "Approve this run",
        (false, false) => "Acknowledge and approve",
    };
    let is_ready = (ticks.tool_confirmed || !asks_tool)
        && widgets::has_been_on_screen(ui, "approve dialog", (Arc::as_ptr(plan), starts_run));
    approving_buttons(ui, Button::new(label).solid(colours.accent).enabled(is_ready), || {
        consent(view, plan, *ticks);
        Next::Close
    })
}
