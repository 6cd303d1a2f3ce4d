//! This file composes the 3D picture, and draws the tip's path, the caption and the notices over it.

use eframe::egui::{Align2, Color32, Pos2, Rect, Role, Sense, Shape, Stroke, Ui, Vec2, WidgetInfo, vec2};
use glam::{DVec3, Mat4, Vec3};

use super::{
    Ghost, labels,
    orbit::Orbit,
    parts, places,
    renderer::{Part, Picture},
    timeline::Timeline,
};
use crate::{
    cell::{Arm, Poses},
    deck::{Place, Slot},
    messages::Snapshot,
    motion::{frames, tool_frame},
    steps::Grip,
    text,
    ui::{
        dialogs::Dialog,
        style::{
            icon,
            theme::{self, CONTROL_HEIGHT, RADIUS, SMALL, palette},
        },
        view::View,
        widgets::{self, Button},
    },
};

/// The tip's path is drawn for this many steps before and after the one shown.
const TRACED_STEPS: usize = 12;

pub fn show(ui: &mut Ui, view: &View, orbit: &mut Orbit, timeline: &Timeline, ghost: Option<Ghost>) {
    let (state, colours) = (&view.state, palette(ui));
    let cell = &state.plan.target.cell;
    let Some(live_arm) = state.cell.tool().and_then(|tool| cell.arm(tool)).or_else(|| cell.any_arm()) else {
        let advice = "Name a urdf_file in the cell file, or publish /robot_description.";
        let why = cell.geometry_notices.first().map_or(advice, String::as_str);
        return widgets::empty_state(ui, icon::POSE, "No robot description", why);
    };
    let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
    orbit.steer(ui, &response);
    let (parts, caption) = compose(state, live_arm, ghost.as_ref());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("3D view. {caption}")));

    let painter = ui.painter_at(rect);
    // The renderer keeps one picture, and a replay shows its own.
    let is_drawn = !matches!(view.dialog, Some(Dialog::Replay(_)));
    let clip_from_world = paint(ui, view, rect, orbit, live_arm, is_drawn.then_some(parts));
    if !is_drawn {
        overlay(ui, rect, Align2::LEFT_TOP, "Hidden while a replay is open".into(), colours.muted);
        return;
    }
    let paths = ghost.and_then(|ghost| ghost.step).into_iter().flat_map(|step| tip_paths(timeline, step));
    for (points, is_real) in paths {
        let points: Vec<Pos2> = points.into_iter().filter_map(|at| on_screen(clip_from_world, rect, at)).collect();
        let stroke = Stroke::new(1.5, colours.good);
        if is_real {
            _ = painter.add(Shape::line(points, stroke))
        } else {
            painter.extend(Shape::dashed_line(&points, stroke, 4.0, 4.0))
        }
    }
    labels::show(&painter, state, colours, |at| on_screen(clip_from_world, rect, at));
    overlay(ui, rect, Align2::LEFT_TOP, caption, colours.text);
    let corner = Rect::from_min_size(rect.right_top() + vec2(-34.0, 4.0), Vec2::splat(CONTROL_HEIGHT));
    if ui.place(corner, Button::icon_only(icon::POSE, "Reset the view").quiet()).clicked() {
        *orbit = Orbit::default();
    }
    if !cell.geometry_notices.is_empty() {
        let label = format!("Not everything is checked: {}", text::count(cell.geometry_notices.len(), "notice"));
        let shown = overlay(ui, rect, Align2::LEFT_BOTTOM, label.clone(), colours.warning);
        let notices = ui.interact(shown, ui.scope_id().with("notices"), Sense::click()).accessible_name(label);
        widgets::focus_ring(ui, &notices);
        eframe::egui::Popup::menu(&notices)
            .width(380.0)
            .show(|ui| cell.geometry_notices.iter().for_each(|notice| _ = ui.label(widgets::plain(notice))));
    }
    widgets::focus_ring(ui, &response);
}

/// Draws the arm where it was at some time in the past. `joints` is None if they are not known.
pub fn show_past(
    ui: &mut Ui,
    view: &View,
    size: Vec2,
    orbit: &mut Orbit,
    arm: &Arm,
    joints: Option<&[f64]>,
    caption: String,
) {
    let (rect, response) = ui.allocate_exact_size(size, Sense::click_and_drag());
    orbit.steer(ui, &response);
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("3D view. {caption}")));
    let mut parts = parts::surroundings(arm, &view.state.plan.target.cell.scene, &[]);
    parts.extend(joints.into_iter().flat_map(|joints| parts::arm(arm, joints, parts::STALE, false, &[])));
    paint(ui, view, rect, orbit, arm, Some(parts));
    overlay(ui, rect, Align2::LEFT_TOP, caption, palette(ui).text);
}

/// Returns the camera's projection.
fn paint(ui: &Ui, view: &View, rect: Rect, orbit: &Orbit, arm: &Arm, parts: Option<Vec<Part>>) -> Mat4 {
    let (eye, clip_from_world) = orbit.camera(workspace(arm, &view.state.plan.target.cell.poses), rect.aspect_ratio());
    let painter = ui.painter_at(rect);
    painter.rect_filled(rect, 0, palette(ui).well);
    // The first frame skips the 3D picture: its shaders take a moment to compile, which would delay the window.
    let window_format = view.window_format.filter(|_| rect.is_positive() && ui.ctx().cumulative_frame_nr() > 0);
    if let Some((window_format, parts)) = window_format.zip(parts) {
        let pixels = <[f32; 2]>::from(rect.size() * ui.pixels_per_point()).map(|side| side.round() as u32);
        let picture = Picture { window_format, pixels, clip_from_world, eye, parts };
        painter.add(eframe::egui_wgpu::Callback::new_paint_callback(rect, picture));
    }
    clip_from_world
}

/// Returns the parts to draw, and a caption that says what they stand for.
fn compose(state: &Snapshot, live_arm: &Arm, ghost: Option<&Ghost>) -> (Vec<Part>, String) {
    let (plan, cell, simulated) = (&state.plan, &state.plan.target.cell, state.cell.simulated.as_ref());
    let step = ghost.and_then(|ghost| ghost.step).map(|step| &plan.steps[step]);
    let contacts = step.map_or(&[][..], |step| &step.preview.contacts);
    let mut parts = parts::surroundings(live_arm, &cell.scene, contacts);
    let deck = &state.cell.ledger.deck;
    for station in cell.stations.iter().filter(|station| station.tags.is_empty()) {
        let places = places::of_station(cell, station).into_iter();
        parts.extend(places.flat_map(|(place, at)| parts::taught_place(at, deck.at(&place), station.stocked)));
    }
    let posed = |arm, joints: &[f64], look, carries: bool, contacts| {
        let is_vial = cell.arm_settings.is_some();
        let vial = (carries && is_vial).then(|| parts::vial(tool_frame(arm, joints).translation, look));
        parts::arm(arm, joints, look, carries && !is_vial, contacts).into_iter().chain(vial)
    };
    // Only the simulator knows where the samples at tags are.
    parts.extend(simulated.iter().flat_map(|world| &world.samples).map(|place| parts::sample(*place)));
    let mut caption = match &state.cell.joints {
        Some(joints) => {
            let (look, caption) = match joints.stale_since {
                _ if joints.disputed.is_some() => (parts::STALE, "Grey: one of two sources of joints, which disagree"),
                Some(_) => (parts::STALE, "Grey: the arm as last heard from"),
                None => (parts::SOLID, "Solid: the arm now"),
            };
            let carries =
                simulated.map_or(matches!(deck.at(&Place::Gripper), Slot::Has(_)), |world| world.carries_sample);
            parts.extend(posed(live_arm, &joints.degrees, look, carries, &[]));
            caption
        }
        None => "No joint data",
    }
    .to_owned();
    if let Some((ghost, arm)) = ghost.zip(step.map_or(Some(live_arm), |step| cell.arm(&step.held.tool))) {
        let carries = step.is_some_and(|step| step.held.sample == Grip::Holding);
        parts.extend(ghost.joints.iter().flat_map(|at| posed(arm, at, parts::GHOST, carries, contacts)));
        caption += &format!(" · {}", ghost.caption);
    }
    (parts, caption)
}

/// The centre and radius of the space that the arm takes up in the cell's poses.
fn workspace(arm: &Arm, poses: &Poses) -> (Vec3, f32) {
    const MOST_POSES: usize = 40;
    let poses = poses.values().take(MOST_POSES).map(Vec::as_slice).chain(poses.is_empty().then_some(&[][..]));
    let places = poses.flat_map(|pose| frames(arm, pose)).map(|frame| frame.translation.as_vec3());
    let (low, high) = places.fold((Vec3::ZERO, Vec3::ZERO), |(low, high), at| (low.min(at), high.max(at)));
    (low.midpoint(high), (low.distance(high) / 2.0).max(0.15) + 0.1)
}

/// Draws words in a corner, on a backing that keeps them legible. Returns the area that they cover.
fn overlay(ui: &Ui, view: Rect, corner: Align2, words: String, ink: Color32) -> Rect {
    let galley = ui.painter().layout(crate::visible::in_row(&words), theme::regular(SMALL), ink, view.width() - 60.0);
    let place = corner.align_size_within_rect(galley.size() + vec2(12.0, 6.0), view.shrink(6.0));
    ui.painter().rect_filled(place, RADIUS - 2, palette(ui).well.gamma_multiply(0.85));
    ui.painter().galley(place.min + vec2(6.0, 3.0), galley, ink);
    place
}

/// Returns the tip's path for each step near `shown`, and whether that is the real path rather than a guess.
fn tip_paths(timeline: &Timeline, shown: usize) -> impl Iterator<Item = (Vec<DVec3>, bool)> {
    const POINTS: u32 = 16;
    let near = shown.saturating_sub(TRACED_STEPS)..timeline.plan.steps.len().min(shown + TRACED_STEPS);
    near.filter(|index| timeline.has(*index)).filter_map(move |index| {
        let step = &timeline.plan.steps[index];
        let arm = timeline.plan.target.cell.arm(&step.held.tool)?;
        let shares = (0..=POINTS).map(|point| (f64::from(point) / f64::from(POINTS)).clamp(1e-6, 1.0 - 1e-6));
        let moments = shares.filter_map(|share| timeline.at(timeline.start_of(index) + step.seconds * share));
        let tips = moments.filter_map(|moment| Some(frames(arm, &moment.joints?)[arm.tip?].translation));
        Some((tips.collect(), step.preview.is_straight))
    })
}

fn on_screen(clip_from_world: Mat4, rect: Rect, point: DVec3) -> Option<Pos2> {
    let clip = clip_from_world * point.as_vec3().extend(1.0);
    (clip.w > 0.05).then(|| rect.center() + vec2(clip.x, -clip.y) / clip.w * rect.size() / 2.0)
}
