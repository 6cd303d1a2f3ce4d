//! This tree lets the operator choose which tools, agent files and skills the agent may use in this chat. The Tools
//! popup and the transcript's Tools card both draw it from the same snapshot, so they cannot differ.

use std::{collections::HashSet, sync::Arc, time::Duration};

use eframe::egui::{Checkbox, Id, Label, RichText, Role, Sense, Ui, Vec2, WidgetInfo};

use crate::{
    chat::ChatItem,
    messages::Command,
    project::{Chain, Instruction, Permission},
    tools::{Choice, Decision, Group, LocalGroup, ServerStatus, Tool, decide},
    ui::{
        actions::Action,
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        view::View,
        widgets::{self, Button, from_left, from_right, glyph, muted, small, strong},
    },
};

const INDENT: f32 = 34.0;

pub fn show(ui: &mut Ui, view: &View) {
    let state = &view.state;
    ui.spacing_mut().item_spacing = Vec2::new(4.0, 2.0);
    let calls = state.agent.chat.iter().chain(state.agent.thoughts.iter());
    let used = calls
        .filter_map(|item| if let ChatItem::Call(card) = &**item { Some(card.tool.as_str()) } else { None })
        .collect();
    for group in state.agent.tools.groups() {
        ui.push_id(&group, |ui| tool_group(ui, view, &group, &used));
    }
    let (files, skills) = (&state.agent.instructions.files, &state.agent.instructions.skills);
    let files_on = vec![!state.choices.agent_files_off; files.len()];
    if heading(
        ui,
        "files",
        "Agent files",
        &files_on,
        |is_on| view.send(Command::Choose(Choice::AgentFiles(is_on))),
        |_| {},
    ) {
        instructions(ui, files, "The project has no AGENTS.md or CLAUDE.md.", |ui, file| {
            _ = ui.label(RichText::new(&file.name).monospace())
        });
    }
    let is_on = |skill: &Instruction| !state.choices.unticked_skills.contains(&skill.name);
    let choose = |names, is_on| view.send(Command::Choose(Choice::Skills(names, is_on)));
    let all = |is_on| choose(skills.iter().map(|skill| skill.name.clone()).collect(), is_on);
    if heading(ui, "skills", "Skills", &skills.iter().map(is_on).collect::<Vec<_>>(), all, |_| {}) {
        instructions(ui, skills, "The project has none under .agents/skills.", |ui, skill| {
            if ui.checkbox(&mut is_on(skill), widgets::plain(&skill.name).monospace()).changed() {
                choose(vec![skill.name.clone()], !is_on(skill));
            }
        });
    }
}

pub fn footer(ui: &mut Ui, view: &mut View) {
    ui.separator();
    ui.horizontal(|ui| {
        from_right(ui, |ui| {
            if Button::new("Settings…").clicked(ui) {
                Action::Settings.perform(view);
            }
            let saved = "Saved with this chat only. cellpilot.toml and .mcp.json are not changed.";
            ui.vertical(|ui| muted(ui, saved));
        });
    });
}

/// Draws a group's heading, with one checkbox for all of `ticks`. Returns whether the group is unfolded.
fn heading(
    ui: &mut Ui,
    key: impl std::hash::Hash + std::fmt::Debug,
    title: &str,
    ticks: &[bool],
    tick_all: impl FnOnce(bool),
    right: impl FnOnce(&mut Ui),
) -> bool {
    let id = Id::unique(("tool group", key));
    let is_unfolded = ui.data(|data| data.get_temp(id)).unwrap_or(false);
    let ticked = ticks.iter().filter(|is_on| **is_on).count();
    ui.horizontal(|ui| {
        ui.set_min_height(CONTROL_HEIGHT + 2.0);
        if Button::icon_only(if is_unfolded { icon::UNFOLDED } else { icon::FOLDED }, &format!("Unfold {title}"))
            .quiet()
            .clicked(ui)
        {
            ui.data_mut(|data| data.insert_temp(id, !is_unfolded));
        }
        let mut is_all = ticked == ticks.len() && ticked > 0;
        let all = Checkbox::without_text(&mut is_all).indeterminate(0 < ticked && ticked < ticks.len());
        if ui.add_enabled(!ticks.is_empty(), all).accessible_name(format!("All of {title}")).changed() {
            tick_all(is_all);
        }
        from_right(ui, |ui| {
            right(ui);
            from_left(ui, |ui| ui.add(Label::new(strong(ui, title)).truncate()));
        });
    });
    is_unfolded
}

fn indented(ui: &mut Ui, add: impl FnOnce(&mut Ui)) {
    ui.horizontal_top(|ui| {
        ui.add_space(INDENT);
        ui.vertical(add);
    });
}

fn instructions(ui: &mut Ui, entries: &[Instruction], if_none: &str, name: impl Fn(&mut Ui, &Instruction)) {
    indented(ui, |ui| {
        if entries.is_empty() {
            muted(ui, if_none);
        }
        for entry in entries {
            name(ui, entry);
            match &entry.text {
                Err(cause) => _ = ui.label(small(format!("Not used: {cause}"), palette(ui).error)),
                Ok(_) if entry.description.is_empty() => {}
                Ok(_) => _ = muted(ui, &entry.description),
            }
        }
    });
}

fn tool_group(ui: &mut Ui, view: &View, group: &Group, used: &HashSet<&str>) {
    let (state, colours) = (&view.state, palette(ui));
    let situation =
        state.situation(if *group == Group::Local(LocalGroup::Thinking) { Chain::Thinking } else { Chain::Talking });
    let tools: Vec<&Arc<Tool>> = state.agent.tools.tools.iter().filter(|tool| tool.group() == *group).collect();
    let open = || tools.iter().filter(|tool| situation.blocks(tool).is_none()).map(|tool| tool.offered_as.clone());
    let ticks: Vec<bool> = open().map(|name| !state.choices.unticked_tools.contains(&name)).collect();
    let status = if let Group::Server(key) = group { state.agent.tools.servers.get(key) } else { None };

    let decisions = tools.iter().map(|tool| decide(&situation, tool)).filter(Decision::is_offered);
    let values = decisions
        .map(|decision| Some(if matches!(decision, Decision::Ask(_)) { Permission::Ask } else { Permission::Allow }));
    let shared = values.reduce(|a, b| a.filter(|_| a == b)).flatten();

    let choose = |choice| view.send(Command::Choose(choice));
    let is_unfolded = heading(
        ui,
        group,
        group.title(),
        &ticks,
        |is_on| choose(Choice::Tools(tools.iter().map(|tool| tool.offered_as.clone()).collect(), is_on)),
        |ui| {
            let chosen = state.choices.permission(group);
            if let Some(value) = permission_switch(
                ui,
                group.title(),
                chosen,
                group.in_project(&state.settings).or(shared),
                "the project's value",
            ) {
                choose(Choice::Permission(group.clone(), value));
            }
            if let Some(status) =
                status.filter(|status| **status != ServerStatus::Ready && !state.choices.is_off(group, &state.settings))
            {
                start_control(ui, view, group.title(), *status == ServerStatus::Starting);
            }
        },
    );
    if let Some(ServerStatus::Failed(cause)) = status {
        indented(ui, |ui| _ = ui.label(small(cause, colours.error)));
    }
    if !is_unfolded {
        return;
    }
    indented(ui, |ui| {
        if tools.is_empty() {
            muted(ui, "Its tools appear when it is running.");
        }
        for tool in &tools {
            let blocked = situation.blocks(tool);
            ui.horizontal(|ui| {
                tool_line(
                    ui,
                    view,
                    tool,
                    blocked.is_some(),
                    &decide(&situation, tool),
                    used.contains(tool.offered_as.as_str()),
                )
            });
            blocked.into_iter().for_each(|why| _ = ui.label(small(why, colours.faint)));
        }
    });
}

fn tool_line(ui: &mut Ui, view: &View, tool: &Tool, is_blocked: bool, decision: &Decision, is_used: bool) {
    let (colours, name) = (palette(ui), widgets::plain(crate::text::capped(tool.name.clone(), 40)).monospace());
    let mut is_ticked = !view.state.choices.unticked_tools.contains(&tool.offered_as);
    if is_blocked {
        glyph(ui, icon::LOCK, colours.faint);
        ui.label(name.color(colours.muted));
    } else if ui
        .checkbox(&mut is_ticked, name)
        .on_hover_text(crate::visible::in_block(&crate::text::capped(tool.description.clone(), 400)))
        .changed()
    {
        view.send(Command::Choose(Choice::Tools(vec![tool.offered_as.clone()], is_ticked)));
    }
    if is_used {
        let (rect, dot) = ui.allocate_exact_size(Vec2::splat(12.0), Sense::hover());
        ui.painter().circle_filled(rect.center(), 3.0, colours.info);
        dot.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("{} was used in this chat", tool.name)));
        dot.on_hover_text("Used in this chat");
    }
    let (word, ink) = match decision {
        _ if is_blocked => ("blocked", colours.faint),
        Decision::Allow(_) => ("allowed", colours.muted),
        Decision::Ask(_) => ("asks", colours.warning),
        Decision::Deny(_) => ("off", colours.faint),
    };
    from_right(ui, |ui| ui.label(small(word, ink)).on_hover_text(decision.reason()));
}

fn start_control(ui: &mut Ui, view: &View, server: &str, is_starting: bool) {
    let label = format!("{} {server}", if is_starting { "Starting" } else { "Start" });
    ui.scope(|ui| {
        if is_starting {
            ui.ctx().request_repaint_after(Duration::from_millis(50));
            ui.set_opacity(0.65 + 0.35 * (ui.input(|input| input.time) * 5.0).sin() as f32);
        }
        if Button::icon_only(icon::PLAY, &label).enabled(!is_starting).clicked(ui) {
            view.send(Command::StartServer(server.to_owned()));
        }
    });
}

/// Draws the Off, Ask and Allow switch, from the right. While nothing is `chosen`, `inherited` shows dimly; `fallback`
/// is its name on the reset button. Returns the new choice if one was made, which is `Some(None)` for a reset.
pub fn permission_switch(
    ui: &mut Ui,
    title: &str,
    chosen: Option<Permission>,
    inherited: Option<Permission>,
    fallback: &str,
) -> Option<Option<Permission>> {
    let (colours, mut clicked) = (palette(ui), None);
    widgets::padded(2, 2).fill(colours.well).corner_radius(crate::ui::style::theme::RADIUS).show(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        for (value, label) in [(Permission::Allow, "Allow"), (Permission::Ask, "Ask"), (Permission::Off, "Off")] {
            let fill = (chosen.or(inherited) == Some(value)).then_some(if chosen.is_some() {
                colours.accent
            } else {
                colours.faint
            });
            if widgets::segment(ui, label, &format!("{title}: {label}"), fill) {
                clicked = Some(Some(value));
            }
        }
    });
    let goes_back =
        chosen.is_some() && Button::icon_only(icon::UNDO, &format!("{title}: back to {fallback}")).quiet().clicked(ui);
    clicked.or(goes_back.then_some(None))
}
