//! Each tool, by server, with the gate's decision and its reason.

use eframe::egui::{Label, RichText, Ui};

use super::Next;
use crate::{
    tools::{Decision, ServerStatus, decide},
    ui::{
        icon,
        theme::palette,
        view::View,
        widgets::{badge, from_left, from_right, muted, noted, small, strong},
    },
};

pub(super) fn show(ui: &mut Ui, view: &View) -> Next {
    let (state, colours) = (&view.state, palette(ui));
    ui.spacing_mut().item_spacing.y = 4.0;
    let servers = state.tools.servers.iter().map(|(key, status)| (Some(key.as_str()), status));
    for (server, status) in [(None, &ServerStatus::Ready)].into_iter().chain(servers) {
        ui.label(strong(ui, server.unwrap_or("cellpilot")));
        match status {
            ServerStatus::Starting => _ = muted(ui, "Starting…"),
            ServerStatus::Failed(cause) => noted(ui, icon::FAILED, colours.error, small(cause, colours.error)),
            ServerStatus::Ready => {}
        }
        for tool in state.tools.tools.iter().filter(|tool| tool.server() == server) {
            let decision = decide(state.mode, tool, &state.settings);
            let (word, colour) = match decision {
                Decision::Allow(_) => ("Allowed", colours.good),
                Decision::Ask(_) => ("Asks", colours.warning),
                Decision::Deny(_) => ("Blocked", colours.error),
            };
            ui.horizontal(|ui| {
                from_right(ui, |ui| {
                    badge(ui, word, colour, colours.tint(colour));
                    from_left(ui, |ui| {
                        ui.label(RichText::new(&tool.name).monospace());
                        ui.add(Label::new(small(decision.reason(), colours.muted)).truncate());
                    });
                });
            });
        }
        ui.add_space(8.0);
    }
    muted(ui, "Servers are listed in the project's .mcp.json, and permissions are set in its cellpilot.toml.");
    Next::Stay
}
