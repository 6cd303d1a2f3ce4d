//! This file draws the top bar, which holds Stop and Pause, and the status bar. No dialog covers either.

use std::time::{Duration, Instant};

use eframe::egui::{Label, Panel, Popup, Sense, Ui, Vec2};

use super::shift;
use crate::{
    messages::{Activity, Command, LinkState, Outcome, Refusal, Snapshot},
    project::Dispatch,
    queue::Link,
    text,
    tools::Mode,
    ui::{
        actions::{self, Action, escape},
        style::{
            icon,
            theme::{self, GUTTER, HEADING, TOP_BAR_HEIGHT, palette},
        },
        view::View,
        widgets::{Button, badge, from_left, from_right, has_been_on_screen, muted, padded, plain, small},
    },
};

pub fn top_bar(ui: &mut Ui, view: &mut View) {
    let (colours, state) = (palette(ui), view.state.clone());
    let is_live = state.plan.target.link != Link::Simulator;
    let fill = if is_live { colours.bar.lerp_to_gamma(colours.warning, 0.1) } else { colours.bar };
    Panel::top("top bar").exact_size(TOP_BAR_HEIGHT).frame(padded(GUTTER, 0).fill(fill)).show(ui, |ui| {
        from_right(ui, |ui| {
            let key = if escape::has_something_to_close(view) { "Shift+Esc" } else { "Esc" };
            if Button::new("Stop").hint(key).solid(colours.stop).large(124.0).enabled(view.loss.is_none()).clicked(ui) {
                view.send(Command::Stop);
            }
            let run = state.live_run();
            if let Some(run) = run.filter(|run| run.can_resume()) {
                // The button takes the place of Pause, and a click that was meant for that must not resume.
                let is_seen = has_been_on_screen(ui, "resume", (state.commands_handled, run.id, run.pause.number));
                if Button::new("Resume")
                    .icon(icon::PLAY)
                    .large(104.0)
                    .enabled(is_seen && view.may_command())
                    .clicked(ui)
                {
                    view.send(run.resume());
                }
            } else if Button::new("Pause")
                .icon(icon::PAUSE)
                .large(104.0)
                .enabled(run.is_some_and(|run| !run.stopping) && view.may_command())
                .clicked(ui)
            {
                view.send(Command::Pause);
            }
            let width = ui.ctx().content_rect().width();
            ui.add_space(4.0);
            shift::show(ui, view, width > 1100.0);
            if width > 760.0 {
                let manual = if width > 1100.0 {
                    Button::new("Manual").icon(icon::HAND)
                } else {
                    Button::icon_only(icon::HAND, "Manual")
                };
                if manual.quiet().enabled(view.dialog.is_none() && Action::Manual.is_enabled(view)).clicked(ui) {
                    Action::Manual.perform(view);
                }
                super::layout_menu::switch(ui, view);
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
                if view.loss.is_some() {
                    ui.label(plain("State unknown").color(colours.error));
                    return;
                }
                match state.mode {
                    _ if ui.available_width() < 110.0 => return,
                    Mode::Plan => badge(ui, "AGENT: PLAN", colours.muted, colours.control),
                    Mode::Run => {
                        badge(ui, "AGENT: RUN", colours.warning, colours.bar.lerp_to_gamma(colours.warning, 0.22))
                    }
                };
                ui.add_space(4.0);
                let needs_person = loose_end(&state).is_some() || state.readiness.doubt.is_some();
                let ink = match run {
                    Some(_) => colours.strong,
                    None if needs_person => colours.warning,
                    None => colours.muted,
                };
                ui.add(Label::new(plain(activity(&state)).color(ink)).truncate());
            });
        });
    });
}

pub fn activity(state: &Snapshot) -> String {
    let Some(run) = state.live_run() else {
        return match (&state.cell.link, state.cell.busy) {
            _ if state.jobs.runs_on => "Starting the next job",
            (LinkState::Ready, false) if state.readiness.doubt.is_some() => "In doubt",
            (LinkState::Ready, false) if !state.cell.goal_unanswered => {
                return loose_end(state).unwrap_or("Idle".into());
            }
            (LinkState::Ready, true) => "Busy with a goal that is not from a run here",
            (LinkState::Connecting, _) => "Connecting",
            _ => "State unknown",
        }
        .into();
    };
    let step = format!("step {}", run.step_of_total());
    let job = state.jobs.get(run.job).filter(|_| run.is_of_list);
    let step = job.map_or(step.clone(), |job| format!("{}, {step}", text::capped(state.jobs.name_of(job), 40)));
    let step = if run.is_manual() { "a manual control".into() } else { step };
    match run.activity {
        _ if run.is_held_after_stop() => "Stopping: the cell is holding the goal".into(),
        _ if run.stopping => "Stopping: waiting for the cell's result".into(),
        Activity::Paused if !run.current.is_empty() => "Paused: the cell is holding between two steps".into(),
        Activity::Paused => format!("Paused before {step}"),
        Activity::Asking => format!("Waiting for you at {step}"),
        _ if state.readiness.is_held_by_controller() => {
            format!("Held by the robot's controller at {step}")
        }
        _ if run.pausing && run.trouble.is_some() && run.plan.target.dispatch == Dispatch::Batch => {
            "Pausing when the cell has finished this batch".into()
        }
        _ if run.pausing => format!("Pausing after step {}", run.plan.number(run.current.end.saturating_sub(1))),
        _ => format!("Running {step}"),
    }
}

/// Describes any unfinished work, for the time when nothing runs.
fn loose_end(state: &Snapshot) -> Option<String> {
    let last = state.run.as_ref().and_then(|run| Some((run, run.ending.as_ref()?.outcome)));
    match (last, state.plan.target.unfinished.last()) {
        (Some((run, Outcome::Failed)), _) if run.is_manual() => Some("The manual control failed".into()),
        (Some((run, outcome @ (Outcome::Failed | Outcome::Stopped))), _) if state.run_is_unfinished() => {
            Some(format!("Run {} {} at step {}", run.id, outcome.name(), run.plan.number(run.step_reached())))
        }
        (_, Some(run)) => Some(format!("Run {} is unfinished", run.id)),
        _ => state.jobs.halt.as_ref().map(|_| "The jobs have halted".into()),
    }
}

pub fn status_bar(ui: &mut Ui, view: &View) {
    let (colours, cell) = (palette(ui), &view.state.cell);
    let is_simulator = view.state.plan.target.link == Link::Simulator;
    let (link, colour, why) = match &cell.link {
        _ if view.loss.is_some() => ("No connection to the server", colours.error, None),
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
            if view.loss.is_some() {
                return;
            }
            interlocks(ui, &view.state);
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
                    joints.on_hover_text(view.client.ros_network_settings());
                }
            }
            if view.state.plan.target.cell.has_tools() {
                muted(ui, format!("· Tool: {}", cell.tool().unwrap_or("unknown")));
            }
            let shared = view.server.as_ref().map(|server| format!("· Shared at {}", server.url));
            view.client.url.iter().map(|url| format!("· {url}")).chain(shared).for_each(|words| _ = muted(ui, words));
            from_right(ui, |ui| {
                ui.add(Label::new(small("Stop is a software request, not an emergency stop", colours.muted)).truncate())
            });
        });
    });
}

/// The interlocks come first in the status bar, so that a narrow window never cuts them off.
fn interlocks(ui: &mut Ui, state: &Snapshot) {
    let colours = palette(ui);
    for (name, refusal) in &state.readiness.interlocks {
        let name = text::name_in_words(name);
        match refusal {
            None => _ = ui.label(small(format!("· {name}: met"), colours.good)),
            Some(Refusal::InterlockStale { .. }) => {
                _ = badge(ui, &format!("{name}: no reading"), colours.on_solid, colours.stop)
            }
            Some(Refusal::SpeedIsZero { .. }) => _ = badge(ui, "Held: the speed is 0", colours.on_solid, colours.stop),
            Some(Refusal::SpeedOutOfRange { .. }) => {
                _ = badge(ui, &format!("{name}: wrong unit"), colours.on_solid, colours.stop)
            }
            Some(_) => _ = badge(ui, &format!("{name}: not met"), colours.on_solid, colours.stop),
        }
    }
    if let Some(share) = state.readiness.reduced_speed.filter(|share| *share > 0.0) {
        ui.label(small(format!("· Speed {:.0}%", share * 100.0), colours.warning));
    }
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
