//! The 3D view and its timeline. The live arm is solid; a preview is always a ghost.

mod orbit;
mod renderer;
mod timeline;

use std::sync::{Arc, LazyLock};

use eframe::egui::{Align2, CentralPanel, Panel, Pos2, Rect, Role, Sense, Shape, Slider, Ui, WidgetInfo, vec2};
use glam::{DAffine3, DMat4, DVec3, Mat4};
use orbit::Orbit;
use renderer::{Part, Picture};
use timeline::Timeline;

use super::{
    dialogs::Dialog,
    icon,
    theme::{self, SMALL, palette},
    view::View,
    widgets::{self, Button, from_right, muted, padded},
};
use crate::{
    cell::{Arm, Geometry, Vertex},
    motion::{Contact, frames, obstacle_frame},
    text,
};

const OWN_COLOUR: [f32; 4] = [0.0; 4];
const GHOST: [f32; 4] = [0.25, 0.55, 1.0, 1.0];
const STALE: [f32; 4] = [0.36, 0.37, 0.39, 0.9];
const TOUCHING: [f32; 4] = [1.0, 0.25, 0.2, 0.85];
const SPEEDS: [f64; 4] = [1.0, 4.0, 16.0, 64.0];
/// The tip's path is drawn for this many steps before and after the one shown.
const TRACED_STEPS: usize = 12;

#[derive(Default)]
pub struct PreviewPane {
    orbit: Orbit,
    timeline: Option<Timeline>,
    /// Set while the timeline, and not the selection, places the ghost.
    time: Option<f64>,
    is_playing: bool,
    speed: usize,
    /// The selection as the timeline left it, so that the operator's own can be told from it.
    selection: Option<crate::queue::RowId>,
}

struct Ghost {
    /// None where the place is not known.
    joints: Option<Vec<f64>>,
    step: Option<usize>,
    caption: String,
}

impl PreviewPane {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let plan = view.state.plan.clone();
        let timeline = self.timeline.take().filter(|timeline| Arc::ptr_eq(&timeline.plan, &plan));
        if timeline.is_none() || view.selection.first().copied() != self.selection {
            (self.time, self.is_playing) = (None, false);
        }
        let timeline = timeline.unwrap_or_else(|| Timeline::new(plan));
        Panel::bottom("timeline")
            .show_separator_line(false)
            .frame(padded(10, 6))
            .show(ui, |ui| self.controls(ui, view, &timeline));
        let ghost = self.ghost(view, &timeline);
        CentralPanel::no_frame().show(ui, |ui| self.scene(ui, view, &timeline, ghost));
        (self.timeline, self.selection) = (Some(timeline), view.selection.first().copied());
    }

    fn selected_step(view: &View) -> Option<usize> {
        view.selected_rows().next().and_then(|(row, _)| view.state.plan.steps_of(row).last())
    }

    fn controls(&mut self, ui: &mut Ui, view: &mut View, timeline: &Timeline) {
        let length = timeline.length();
        let first_selected = view.selected_rows().next().map_or(0, |(row, _)| timeline.plan.steps_of(row).start);
        let mut time = self.time.unwrap_or(timeline.start_of(first_selected));
        if self.is_playing {
            time = (time + f64::from(ui.input(|input| input.stable_dt)) * SPEEDS[self.speed]).min(length);
            (self.time, self.is_playing) = (Some(time), time < length);
            ui.ctx().request_repaint();
        }
        ui.horizontal(|ui| {
            let (icon, label) =
                if self.is_playing { (icon::PAUSE, "Pause the preview") } else { (icon::PLAY, "Play the preview") };
            if Button::icon_only(icon, label).quiet().enabled(length > 0.0).clicked(ui) {
                (self.time, self.is_playing) = (Some(if time < length { time } else { 0.0 }), !self.is_playing);
            }
            from_right(ui, |ui| {
                if Button::new(&format!("{}×", SPEEDS[self.speed])).quiet().clicked(ui) {
                    self.speed = (self.speed + 1) % SPEEDS.len();
                }
                let clock = |seconds: f64| format!("{}:{:02}", seconds as u64 / 60, seconds as u64 % 60);
                muted(ui, format!("{} / {}", clock(time), clock(length)));
                (ui.spacing_mut().slider_width, ui.spacing_mut().slider_rail_height) =
                    (ui.available_width() - 4.0, 4.0);
                let slider = Slider::new(&mut time, 0.0..=length.max(1e-3)).show_value(false).trailing_fill(true);
                if ui.add_enabled(length > 0.0, slider).accessible_name("Preview time").changed() {
                    self.time = Some(time);
                }
            });
        });
        let row = self
            .time
            .and_then(|time| timeline.at(time))
            .map(|moment| timeline.plan.queue.rows[timeline.plan.steps[moment.step].row].id);
        if let Some(row) = row.filter(|row| !view.selection.contains(row)) {
            (view.selection, view.row_to_reveal) = ([row].into(), Some(row));
        }
    }

    fn ghost(&self, view: &View, timeline: &Timeline) -> Option<Ghost> {
        if let Some(Dialog::Pose(pose)) = &view.dialog {
            return Some(Ghost { joints: Some(pose.values()?), step: None, caption: "Blue: this pose".into() });
        }
        let (step, joints, when) = match self.time {
            Some(time) => timeline
                .at(time)
                .map(|now| (now.step, now.joints, if now.is_guess { "a guess at the way, in" } else { "in" }))?,
            None => {
                let step = Self::selected_step(view)?;
                let preview = &timeline.plan.steps[step].preview;
                (
                    step,
                    preview.end.as_ref().or(preview.path.last()).map(|joints| joints.to_vec()),
                    if preview.end.is_some() { "after" } else { "the last known place in" },
                )
            }
        };
        let number = timeline.plan.number(step);
        let caption = if joints.is_some() {
            format!("Blue: {when} step {number}")
        } else {
            format!("The arm's place in step {number} is not known")
        };
        Some(Ghost { joints, step: Some(step), caption })
    }

    fn scene(&mut self, ui: &mut Ui, view: &View, timeline: &Timeline, ghost: Option<Ghost>) {
        let (state, colours) = (&view.state, palette(ui));
        let (plan, cell) = (&state.plan, &state.plan.target.cell);
        let Some(live_arm) = state.cell.tool().and_then(|tool| cell.arm(tool)).or_else(|| cell.any_arm()) else {
            let why =
                cell.geometry_notices.first().map_or("Give each tool a urdf_file in the cell file.", String::as_str);
            return widgets::empty_state(ui, icon::POSE, "No robot description", why);
        };
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::drag());
        self.orbit.steer(ui, &response);
        let step = ghost.as_ref().and_then(|ghost| ghost.step).map(|step| &plan.steps[step]);
        let contacts = step.map_or(&[][..], |step| &step.preview.contacts);

        let mut parts = surroundings(live_arm, &cell.scene, contacts);
        let mut captions = vec![match &state.cell.joints {
            Some(joints) => {
                let is_stale = joints.stale_since.is_some();
                parts.extend(arm_parts(live_arm, &joints.degrees, if is_stale { STALE } else { OWN_COLOUR }, 1.0, &[]));
                if is_stale { "Grey: the arm as last heard from" } else { "Solid: the arm now" }.to_owned()
            }
            None => "No joint data".into(),
        }];
        let ghost_arm = step.map_or(Some(live_arm), |step| cell.arm(&step.hand.tool));
        if let Some((ghost, arm)) = ghost.as_ref().zip(ghost_arm) {
            parts.extend(ghost.joints.iter().flat_map(|joints| arm_parts(arm, joints, GHOST, 0.5, contacts)));
            captions.push(ghost.caption.clone());
        }
        let caption = captions.join(" · ");
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("3D view. {caption}")));

        let (painter, clip_from_world) = (ui.painter_at(rect), self.orbit.clip_from_world(rect.aspect_ratio()));
        painter.rect_filled(rect, 0, colours.well);
        if let Some(window_format) = view.window_format.filter(|_| rect.is_positive()) {
            let pixels = <[f32; 2]>::from(rect.size() * ui.pixels_per_point()).map(|side| side.round() as u32);
            let picture = Picture { window_format, pixels, clip_from_world, eye: self.orbit.eye(), parts };
            painter.add(eframe::egui_wgpu::Callback::new_paint_callback(rect, picture));
        }
        for (points, is_straight) in
            ghost.and_then(|ghost| ghost.step).into_iter().flat_map(|step| tip_paths(timeline, step))
        {
            let points: Vec<Pos2> =
                points.into_iter().filter_map(|point| on_screen(clip_from_world, rect, point)).collect();
            let stroke = eframe::egui::Stroke::new(1.5, colours.good);
            if is_straight {
                _ = painter.add(Shape::line(points, stroke))
            } else {
                painter.extend(Shape::dashed_line(&points, stroke, 4.0, 4.0))
            }
        }
        painter.galley(
            rect.min + vec2(12.0, 8.0),
            painter.layout(caption, theme::regular(SMALL), colours.muted, rect.width() - 60.0),
            colours.muted,
        );
        if ui
            .place(
                Rect::from_min_size(rect.right_top() + vec2(-34.0, 4.0), vec2(28.0, 28.0)),
                Button::icon_only(icon::POSE, "Reset the view").quiet(),
            )
            .clicked()
        {
            self.orbit = Orbit::default();
        }
        if !cell.geometry_notices.is_empty() {
            let label = format!("Not everything is checked: {}", text::count(cell.geometry_notices.len(), "notice"));
            let shown = painter.text(
                rect.left_bottom() + vec2(12.0, -8.0),
                Align2::LEFT_BOTTOM,
                &label,
                theme::regular(SMALL),
                colours.warning,
            );
            ui.interact(shown, ui.scope_id().with("notices"), Sense::hover())
                .accessible_name(label)
                .on_hover_text(cell.geometry_notices.join("\n\n"));
        }
    }
}

fn part(triangles: &Arc<[Vertex]>, frame: DAffine3, tint: [f32; 4], opacity: f32) -> Part {
    Part { triangles: triangles.clone(), frame: DMat4::from(frame).as_mat4(), tint, opacity }
}

fn arm_parts(arm: &Arm, joints: &[f64], tint: [f32; 4], opacity: f32, contacts: &[Contact]) -> Vec<Part> {
    let links = arm.links.iter().zip(frames(arm, joints)).filter(|(link, _)| link.moves || opacity >= 1.0);
    let tint_of = |name: &String| if contacts.iter().any(|contact| contact.link == *name) { TOUCHING } else { tint };
    links.map(|(link, frame)| part(&link.triangles, frame, tint_of(&link.name), opacity)).collect()
}

fn surroundings(arm: &Arm, scene: &[crate::cell::Obstacle], contacts: &[Contact]) -> Vec<Part> {
    static GRID: LazyLock<Arc<[Vertex]>> = LazyLock::new(|| {
        let lines = (-6..=6).flat_map(|line| {
            [(DVec3::X, DVec3::Y), (DVec3::Y, DVec3::X)].map(|(along, across)| (along, across * f64::from(line) * 0.25))
        });
        lines
            .flat_map(|(along, at)| {
                Geometry::Box(along * 3.0 + 0.003).triangles(DAffine3::from_translation(at), [0.3, 0.33, 0.39])
            })
            .collect()
    });
    let rest = frames(arm, &[]);
    let mut parts: Vec<Part> = Vec::new();
    let mut floor = 0.0_f64;
    for (obstacle, frame) in scene.iter().filter_map(|obstacle| Some((obstacle, obstacle_frame(arm, &rest, obstacle)?)))
    {
        let is_touched = contacts.iter().any(|contact| contact.obstacle == obstacle.name);
        parts.push(part(&obstacle.triangles, frame, if is_touched { TOUCHING } else { OWN_COLOUR }, 1.0));
        floor = obstacle
            .triangles
            .iter()
            .map(|[at, ..]| frame.transform_point3(at.map(f64::from).into()).z)
            .fold(floor, f64::min);
    }
    parts.push(part(&GRID, DAffine3::from_translation(DVec3::Z * floor), OWN_COLOUR, 1.0));
    parts
}

/// For each step near `shown` whose way can be drawn: the tip's points, and whether that is the real way.
fn tip_paths(timeline: &Timeline, shown: usize) -> impl Iterator<Item = (Vec<DVec3>, bool)> {
    const POINTS: u32 = 16;
    let near = shown.saturating_sub(TRACED_STEPS)..timeline.plan.steps.len().min(shown + TRACED_STEPS);
    near.filter_map(move |index| {
        let step = &timeline.plan.steps[index];
        let arm = timeline.plan.target.cell.arm(&step.hand.tool)?;
        let times = (0..=POINTS).map(|point| {
            timeline.start_of(index) + step.seconds * (f64::from(point) / f64::from(POINTS)).clamp(1e-6, 1.0 - 1e-6)
        });
        let tips = times.filter_map(|time| Some(frames(arm, &timeline.at(time)?.joints?)[arm.tip?].translation));
        Some((tips.collect(), step.preview.is_straight))
    })
}

fn on_screen(clip_from_world: Mat4, rect: Rect, point: DVec3) -> Option<Pos2> {
    let clip = clip_from_world * point.as_vec3().extend(1.0);
    (clip.w > 0.05).then(|| rect.center() + vec2(clip.x, -clip.y) / clip.w * rect.size() / 2.0)
}
