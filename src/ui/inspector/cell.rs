//! The top of the inspector shows the 3D view, the camera, the deck, or the cell's present tool and joints. On the
//! simulator it also offers a menu that makes the next step fail, for rehearsal.

use super::simulated_values;
use eframe::egui::{
    Align2, CentralPanel, Frame, Panel, Popup, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, lerp, pos2, vec2,
};

use crate::{
    cell::Cell,
    messages::{Command, SimulatedState},
    text,
    ui::{
        actions::Action,
        cell::camera,
        deck::DeckPane,
        desktop::preferences::CellTab,
        frame::{bars, layout::Layout},
        preview::PreviewPane,
        signal_plot,
        style::{
            icon,
            theme::{self, GUTTER, SMALL, palette},
        },
        view::View,
        widgets::{self, Button, from_right, muted, padded, small, strong},
    },
};

const JOINT_HEIGHT: f32 = 24.0;
const FULL_TURN: f64 = 360.0;

pub fn show(ui: &mut Ui, view: &mut View, preview: &mut PreviewPane, deck: &mut DeckPane) {
    let (state, can_fold) = (view.state.clone(), view.layout == Layout::AllPanels);
    let is_unfolded = view.preferences.shows_cell || !can_fold;
    widgets::header(ui, "cell header", |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        let open = view.preferences.cell_tab();
        for (tab, label) in [
            (CellTab::Preview, "Preview"),
            (CellTab::Camera, "Camera"),
            (CellTab::Deck, "Deck"),
            (CellTab::Joints, "Cell"),
        ] {
            if widgets::tab(ui, label, is_unfolded && open == tab).clicked() {
                view.preferences.show_cell_tab(tab);
            }
        }
        from_right(ui, |ui| {
            let (caret, label) = if view.preferences.shows_cell {
                (icon::UNFOLDED, "Fold the cell")
            } else {
                (icon::FOLDED, "Unfold the cell")
            };
            view.preferences.shows_cell ^= can_fold && Button::icon_only(caret, label).quiet().clicked(ui);
            if open == CellTab::Preview {
                let label =
                    if view.preferences.camera_beside { "Hide the camera" } else { "Show the camera beside it" };
                view.preferences.camera_beside ^= Button::icon_only(icon::BESIDE, label).quiet().clicked(ui);
            }
            if let Some(simulated) = &state.cell.simulated {
                rehearsal_menu(ui, view, simulated);
                simulated_values::menu(ui, view, simulated);
            }
        });
    });
    if !is_unfolded {
        return;
    }
    match view.preferences.cell_tab() {
        CellTab::Camera => camera::show(ui, view, "camera"),
        CellTab::Deck => scrolled(ui, "deck", |ui| deck.show(ui, view)),
        CellTab::Joints => scrolled(ui, "joints", |ui| present_state(ui, view)),
        CellTab::Preview => {
            if view.preferences.camera_beside {
                let room = ui.available_size();
                let half = if room.x > room.y * 1.2 {
                    Panel::right("camera beside").exact_size(room.x / 2.0)
                } else {
                    Panel::bottom("camera below").exact_size(room.y * 0.45)
                };
                half.resizable(false).frame(Frame::new()).show(ui, |ui| camera::show(ui, view, "camera"));
            }
            preview.show(ui, view)
        }
    }
}

fn scrolled(ui: &mut Ui, id: &str, add: impl FnOnce(&mut Ui)) {
    CentralPanel::no_frame().show(ui, |ui| {
        ScrollArea::vertical().id_salt(id).auto_shrink(false).show(ui, |ui| padded(GUTTER, 10).show(ui, add));
    });
}

fn present_state(ui: &mut Ui, view: &mut View) {
    let state = view.state.clone();
    if state.plan.target.cell.has_tools() {
        tool(ui, view);
    }
    signals(ui, view);
    let (status, is_fresh) = bars::joints_status(ui, &state);
    if !is_fresh {
        ui.label(small(format!("{status}. {}.", view.client.ros_network_settings()), palette(ui).warning));
    }
    ui.spacing_mut().item_spacing.y = 0.0;
    let angles = state.cell.joints.as_ref().map(|joints| &joints.degrees);
    for index in 0..state.plan.target.cell.joints.len() {
        joint(ui, &state.plan.target.cell, index, angles.and_then(|angles| angles.get(index).copied()), is_fresh);
    }
}

fn tool(ui: &mut Ui, view: &mut View) {
    let state = view.state.clone();
    ui.horizontal(|ui| {
        ui.set_min_height(theme::CONTROL_HEIGHT);
        muted(ui, "Tool");
        ui.label(strong(ui, state.cell.tool().unwrap_or("unknown")));
        if state.cell.tool_is_declared() {
            muted(ui, "as you declared");
        }
        if from_right(ui, |ui| {
            Button::new("Changed by hand…").quiet().enabled(Action::DeclareTool.is_enabled(view)).clicked(ui)
        }) {
            Action::DeclareTool.perform(view);
        }
    });
    if let Some(simulated) = &state.cell.simulated {
        ui.horizontal(|ui| {
            muted(ui, "Holding");
            ui.label(widgets::plain(simulated.held.as_deref().unwrap_or("nothing")));
        });
        ui.add_space(4.0);
    }
}

fn signals(ui: &mut Ui, view: &View) {
    let (state, colours, now) = (&view.state, palette(ui), jiff::Timestamp::now().as_millisecond());
    for (name, signal) in &state.plan.target.cell.signals {
        let reading = state.cell.signals.get(name);
        let value = reading.map(|it| it.in_words(&signal.unit));
        let words = match (value, reading.and_then(|reading| reading.stale_since)) {
            (None, _) => small("no reading", colours.warning),
            (Some(value), None) => strong(ui, value),
            (Some(value), Some(since)) => {
                ui.ctx().request_repaint_after(std::time::Duration::from_secs(1));
                small(format!("stale: {value}, {} ago", text::duration(since.elapsed().as_secs_f64())), colours.warning)
            }
        };
        // An interlock is met or not, which its reading already says.
        let series = view.recent_signals.signals.get(name).filter(|_| signal.interlock.is_none());
        let first = series.and_then(|it| it.0.first()).map_or(now, |(at, _)| *at);
        let from = first.clamp(now - signal_plot::LIVE_MILLISECONDS, now - 60_000);
        let (lines, seconds) =
            (series.map(|it| signal_plot::lines(it, from, now)).unwrap_or_default(), (now - from) as f64 / 1e3);
        ui.horizontal(|ui| {
            muted(ui, text::name_in_words(name));
            ui.label(words);
            if !lines.is_empty() {
                from_right(ui, |ui| muted(ui, format!("the last {}", text::duration(seconds))));
            }
        });
        if !lines.is_empty() {
            ui.ctx().request_repaint_after(std::time::Duration::from_secs(2));
            signal_plot::show(ui, name, &lines, seconds, None);
        }
    }
}

fn joint(ui: &mut Ui, cell: &Cell, index: usize, position: Option<f64>, is_fresh: bool) {
    let colours = palette(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), JOINT_HEIGHT), Sense::hover());
    let name = text::joint_label(&cell.joints[index]);
    let value = position.map_or("no data".into(), |position| cell.rounded_value(index, position, 1));
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("{name}: {value}")));
    let (painter, font, middle) = (ui.painter(), theme::regular(SMALL), rect.center().y);
    let (ink, bar) = if is_fresh { (colours.text, colours.accent) } else { (colours.faint, colours.faint) };
    let track = Rect::from_x_y_ranges(rect.left() + 100.0..=rect.right() - 70.0, middle - 2.0..=middle + 2.0);
    let label_room = rect.with_max_x(track.left() - 6.0);
    painter.with_clip_rect(label_room).text(
        rect.left_center(),
        Align2::LEFT_CENTER,
        crate::visible::in_row(&name),
        font.clone(),
        colours.muted,
    );
    painter.text(rect.right_center(), Align2::RIGHT_CENTER, value, font, ink);
    painter.rect_filled(track, 2, colours.control);
    if let Some(position) = position {
        let stroke = cell.any_arm().and_then(|arm| arm.limits[index]).map_or(1.0, |(low, high)| high.max(-low));
        let widest = if cell.slides(index) { stroke } else { FULL_TURN };
        let at = lerp(track.x_range(), (0.5 + position / widest / 2.0).clamp(0.0, 1.0) as f32);
        painter.rect_filled(
            Rect::from_two_pos(track.center_top(), pos2(at, track.bottom())),
            2,
            bar.gamma_multiply(0.6),
        );
        painter.vline(at, middle - 5.0..=middle + 5.0, (2.0, bar));
    }
}

fn rehearsal_menu(ui: &mut Ui, view: &View, simulated: &SimulatedState) {
    let button = match simulated.next_failure {
        Some(_) => Button::icon_only(icon::WARNING, "Fails next").solid(palette(ui).warning),
        None => Button::icon_only(icon::WARNING, "Rehearse a failure").quiet(),
    };
    Popup::menu(&ui.add(button.enabled(view.may_command()))).show(|ui| {
        ui.spacing_mut().button_padding = vec2(8.0, 4.0);
        muted(ui, "Make the simulator's next step fail with");
        for error in view.state.plan.target.cell.simulated_errors().map(Some).chain([None]) {
            if ui.selectable_label(error == simulated.next_failure.as_deref(), error.unwrap_or("No failure")).clicked()
            {
                view.send(Command::FailNextStep(error.map(ToString::to_string)));
            }
        }
    });
}
