//! This file draws the top bar, which holds Stop and Pause, and the status bar. No dialog covers either.

use std::time::{Duration, Instant};

use eframe::egui::{Label, Panel, Popup, Sense, Ui, Vec2};

use super::{
    actions, icon,
    theme::{self, GUTTER, HEADING, TOP_BAR_HEIGHT, palette},
    view::View,
    widgets::{Button, badge, from_left, from_right, has_been_on_screen, muted, padded, plain, small},
};
use crate::{
    messages::{Activity, Command, LinkState, Progress, Snapshot},
    project::{Dispatch, ros_whereabouts},
    queue::Link,
    text,
    tools::Mode,
};

pub fn top_bar(ui: &mut Ui, view: &mut View) {
    let (colours, state) = (palette(ui), view.state.clone());
    let is_live = state.plan.target.link != Link::Simulator;
    let fill = if is_live { colours.bar.lerp_to_gamma(colours.warning, 0.1) } else { colours.bar };
    Panel::top("top bar").exact_size(TOP_BAR_HEIGHT).frame(padded(GUTTER, 0).fill(fill)).show(ui, |ui| {
        from_right(ui, |ui| {
            if Button::new("Stop").hint("Esc").solid(colours.stop).large(110.0).clicked(ui) {
                view.send(Command::Stop);
            }
            let run = state.live_run();
            if run.is_some_and(Progress::can_resume) {
                let is_seen = has_been_on_screen(ui, "resume", state.commands_handled);
                if Button::new("Resume").icon(icon::PLAY).large(104.0).enabled(is_seen).clicked(ui) {
                    view.send(Command::Resume);
                }
            } else if Button::new("Pause")
                .icon(icon::PAUSE)
                .large(104.0)
                .enabled(run.is_some_and(|run| !run.stopping))
                .clicked(ui)
            {
                view.send(Command::Pause);
            }
            from_left(ui, |ui| {
                let menu = ui.add(Button::icon_only(icon::MENU, "Menu").quiet().enabled(view.dialog.is_none()));
                Popup::menu(&menu).show(|ui| actions::menu(ui, view));
                let name = text::capped(state.plan.target.cell.name.clone(), 40);
                ui.label(plain(name).font(theme::semibold(HEADING)).color(colours.strong));
                if is_live {
                    badge(ui, "LIVE", colours.canvas, colours.warning)
                } else {
                    badge(ui, "SIMULATOR", colours.info, colours.bar.lerp_to_gamma(colours.info, 0.18))
                };
                match state.mode {
                    Mode::Plan => badge(ui, "PLAN MODE", colours.muted, colours.control),
                    Mode::Run => {
                        badge(ui, "RUN MODE", colours.warning, colours.bar.lerp_to_gamma(colours.warning, 0.22))
                    }
                };
                ui.add_space(4.0);
                let ink = if run.is_some() { colours.strong } else { colours.muted };
                ui.add(Label::new(plain(activity(&state)).color(ink)).truncate());
            });
        });
    });
}

pub fn activity(state: &Snapshot) -> String {
    let Some(run) = state.live_run() else {
        return match (&state.cell.link, state.cell.busy) {
            _ if state.jobs.runs_on => "Starting the next job",
            (LinkState::Ready, false) if state.cell.is_settled().is_err() => "In doubt",
            (LinkState::Ready, false) if !state.cell.goal_unanswered => "Idle",
            (LinkState::Ready, true) => "Busy with a goal that no run here is following",
            (LinkState::Connecting, _) => "Connecting",
            _ => "State unknown",
        }
        .into();
    };
    let last = run.total() - 1;
    let step = match (run.plan.number(run.completed.min(last)), run.completed.min(last) + 1) {
        (number, nth) if number == nth.to_string() => format!("step {nth} of {}", run.total()),
        (number, nth) => format!("step {number} ({nth} of {})", run.total()),
    };
    let job = state.jobs.get(run.job).filter(|_| run.is_of_list);
    let step = job.map_or(step.clone(), |job| format!("{}, {step}", text::capped(state.jobs.name_of(job), 40)));
    match run.activity {
        _ if run.is_held_after_stop() => "Stopping: the cell is holding the goal".into(),
        _ if run.stopping => "Stopping: waiting for the cell's result".into(),
        Activity::Paused if !run.current.is_empty() => "Paused: the cell is holding between two steps".into(),
        Activity::Paused => format!("Paused before {step}"),
        Activity::Asking => format!("Waiting for you at {step}"),
        _ if run.pausing && run.trouble.is_some() && run.plan.target.dispatch == Dispatch::Batch => {
            "Pausing when the cell has finished this batch".into()
        }
        _ if run.pausing => format!("Pausing after step {}", run.plan.number(run.current.end.saturating_sub(1))),
        _ => format!("Running {step}"),
    }
}

pub fn status_bar(ui: &mut Ui, view: &View) {
    let (colours, cell) = (palette(ui), &view.state.cell);
    let is_simulator = view.state.plan.target.link == Link::Simulator;
    let (link, colour, why) = match &cell.link {
        LinkState::Ready if is_simulator => ("Simulator ready", colours.good, None),
        LinkState::Ready => ("Cell connected", colours.good, None),
        LinkState::Connecting => ("Looking for the cell", colours.muted, None),
        LinkState::Absent(why) => ("No cell", colours.error, Some(why)),
        LinkState::Duplicate(why) => ("Two servers", colours.error, Some(why)),
        LinkState::Lost(why) => ("Link lost", colours.error, Some(why)),
    };
    Panel::bottom("status bar").exact_size(30.0).frame(padded(GUTTER, 0).fill(colours.bar)).show(ui, |ui| {
        ui.horizontal_centered(|ui| {
            let (dot, _) = ui.allocate_exact_size(Vec2::splat(10.0), Sense::hover());
            ui.painter().circle_filled(dot.center(), 4.5, colour);
            let link = muted(ui, link);
            why.into_iter().for_each(|why| _ = link.clone().on_hover_text(why));
            let unready = cell.servers.iter().filter(|(_, server)| **server != LinkState::Ready);
            let unready: Vec<_> = unready.map(|(name, _)| name).collect();
            if !unready.is_empty() && cell.link == LinkState::Ready {
                let words = format!("· {} not ready", text::count(unready.len(), "server"));
                ui.label(small(words, colours.warning)).on_hover_text(text::list(unready));
            }
            if !view.state.plan.target.cell.joints.is_empty() {
                let (joints, is_fresh) = joints_status(ui, &view.state);
                let joints =
                    ui.label(small(format!("· {joints}"), if is_fresh { colours.muted } else { colours.warning }));
                if !is_fresh {
                    joints.on_hover_text(ros_whereabouts());
                }
            }
            if view.state.plan.target.cell.has_tools() {
                muted(ui, format!("· Tool: {}", cell.tool().unwrap_or("unknown")));
            }
            from_right(ui, |ui| {
                ui.add(Label::new(small("Stop is a software request, not an emergency stop", colours.muted)).truncate())
            });
        });
    });
}

/// Describes the state of the joint data, and says whether that data can be trusted.
pub fn joints_status(ui: &Ui, state: &Snapshot) -> (String, bool) {
    if let Some(joint) = state.cell.disputed_joint() {
        return (format!("Joints unknown: two sources publish {joint}"), false);
    }
    match state.cell.joints.as_ref().map(|joints| joints.stale_since) {
        None => ("No joint data".into(), false),
        Some(None) => ("Joints live".into(), true),
        Some(Some(since)) => {
            ui.ctx().request_repaint_after(Duration::from_secs(1));
            (format!("Joints stale, {} old", text::duration((Instant::now() - since).as_secs_f64())), false)
        }
    }
}
