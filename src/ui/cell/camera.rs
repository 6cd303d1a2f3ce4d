//! This file shows the camera's newest picture and its age, with controls to capture, zoom and save.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use eframe::egui::{
    CentralPanel, ColorImage, Id, Label, Panel, Pos2, Rect, Role, Sense, TextureHandle, TextureOptions, Ui, Vec2,
    WidgetInfo,
};

use crate::{
    image::Image,
    messages::{Command, HistoryQuery, Progress},
    text,
    ui::{
        dialogs::PathPurpose,
        style::{
            icon,
            theme::{RADIUS, palette},
        },
        view::View,
        widgets::{self, Button, from_left, from_right, padded, small},
    },
};

const MOST_ZOOM: f32 = 16.0;
const FRESH_SECONDS: f64 = 1.0;

/// The part of a picture that is shown.
#[derive(Clone, Copy)]
struct Crop {
    /// The middle of the part shown, from 0 to 1 along each side of the picture.
    centre: Pos2,
    zoom: f32,
}

impl Default for Crop {
    fn default() -> Self {
        Self { centre: Pos2::new(0.5, 0.5), zoom: 1.0 }
    }
}

/// Fills `ui` with the picture and its controls. `place` names this camera view, so that each keeps its own zoom.
pub fn show(ui: &mut Ui, view: &mut View, place: &str) {
    let (state, id) = (view.state.clone(), Id::unique(place));
    let bar = Panel::bottom(format!("{place} controls")).show_separator_line(false).frame(padded(10, 6));
    bar.show(ui, |ui| {
        state.cell.camera_trouble.iter().for_each(|why| _ = ui.label(small(why, palette(ui).warning)));
        ui.horizontal(|ui| controls(ui, view, id));
    });
    CentralPanel::no_frame().show(ui, |ui| match &state.cell.shot {
        Some(shot) => picture(ui, id, &shot.image, ui.available_size()),
        None => widgets::empty_state(ui, icon::CAMERA, "No picture yet", "Press Capture to take one."),
    });
}

/// Fills `ui` with the frame that this `picture` step of the run has kept.
pub fn kept(ui: &mut Ui, view: &mut View, run: &Progress, step: usize) {
    // The frame may still be on its way to the disk, so it is asked for again whenever the history has changed.
    let (mut fetched, query) =
        (std::mem::take(&mut view.kept_picture), HistoryQuery::Image { run: run.id, step: step + 1 });
    let answer = fetched.get(view, (run.id, step, view.state.history_revision), Command::ReadHistory(query));
    let image = answer.filter(|_| fetched.is_current()).and_then(|it| Result::clone(&it).ok());
    view.kept_picture = fetched;
    ui.ctx().request_repaint_after(Duration::from_secs(1));
    let age =
        run.steps[step].started.map_or(0.0, |at| at.elapsed().as_secs_f64() - run.steps[step].seconds.unwrap_or(0.0));
    let words = format!("The picture of step {} · {} old", run.plan.number(step), text::duration(age.max(0.0).round()));
    Panel::bottom("kept picture caption")
        .show_separator_line(false)
        .frame(padded(10, 6))
        .show(ui, |ui| widgets::muted(ui, words));
    CentralPanel::no_frame()
        .show(ui, |ui| image.map(|image| picture(ui, Id::unique("kept picture"), &image, ui.available_size())));
}

pub fn capture_button(ui: &mut Ui, view: &View) {
    view.watches_camera.store(true, Ordering::Relaxed);
    let is_roomy = ui.available_width() > 260.0;
    let button =
        if is_roomy { Button::new("Capture").icon(icon::CAMERA) } else { Button::icon_only(icon::CAMERA, "Capture") };
    if button.enabled(view.may_command()).clicked(ui) {
        view.send(Command::Capture);
    }
}

fn controls(ui: &mut Ui, view: &mut View, id: Id) {
    capture_button(ui, view);
    let Some(shot) = view.state.cell.shot.clone() else { return };
    from_right(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        if Button::icon_only(icon::SAVE, "Save the picture").quiet().clicked(ui) {
            save(view, shot.image.clone(), format!("camera-{}.png", jiff::Timestamp::now().as_second()));
        }
        let mut crop: Crop = ui.data(|data| data.get_temp(id)).unwrap_or_default();
        if Button::icon_only(icon::ZOOM, "Zoom the picture").quiet().clicked(ui) {
            crop = if crop.zoom < 8.0 { Crop { zoom: crop.zoom * 2.0, ..crop } } else { Crop::default() };
            ui.data_mut(|data| data.insert_temp(id, crop));
        }
        let seconds = shot.at.elapsed().as_secs_f64();
        ui.ctx().request_repaint_after(Duration::from_secs(1));
        let age = if seconds < FRESH_SECONDS { "Just now".into() } else { format!("{} old", text::duration(seconds)) };
        let facts = format!("{age} · {} × {} · {:.0}%", shot.image.width, shot.image.height, crop.zoom * 100.0);
        from_left(ui, |ui| ui.add(Label::new(small(facts, palette(ui).muted)).truncate()));
    });
}

pub fn save(view: &View, image: Arc<Image>, name: String) {
    view.in_background(
        move || Ok::<_, String>(image.to_png()),
        |view, content| view.ask_for_path(PathPurpose::Export { name, content }),
    );
}

/// Draws a picture. Scrolling zooms it, dragging pans it, and a double click resets it.
pub fn picture(ui: &mut Ui, id: Id, image: &Arc<Image>, room: Vec2) {
    let size = [image.width as usize, image.height as usize];
    if size.iter().any(|side| *side > ui.input(|input| input.max_texture_side)) {
        return widgets::empty_state(
            ui,
            icon::CAMERA,
            "Too large for this display's graphics",
            "It can still be saved.",
        );
    }
    let (room, response) = ui.allocate_exact_size(room, Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Camera picture"));
    let full = Vec2::new(image.width as f32, image.height as f32);
    let fitted = full * (room.size() / full).min_elem();

    let mut crop: Crop = ui.data(|data| data.get_temp(id)).filter(|_| !response.double_clicked()).unwrap_or_default();
    if response.hovered() {
        let scrolled = ui.input_mut(|input| std::mem::take(&mut input.smooth_scroll_delta.y));
        crop.zoom = (crop.zoom * (scrolled / 300.0).exp()).clamp(1.0, MOST_ZOOM);
    }
    let drawn = (fitted * crop.zoom).max(Vec2::splat(1.0));
    let margin = (room.size() / drawn).min(Vec2::splat(1.0)) / 2.0;
    let dragged = response.drag_delta() - widgets::arrow_keys(ui, &response) * 40.0;
    crop.centre = (crop.centre - dragged / drawn).clamp(margin.to_pos2(), Pos2::new(1.0, 1.0) - margin);
    ui.data_mut(|data| data.insert_temp(id, crop));

    let painter = ui.painter_at(room);
    painter.rect_filled(room, RADIUS - 2, palette(ui).well);
    let place = Rect::from_min_size(room.center() - crop.centre.to_vec2() * drawn, drawn);
    let whole = Rect::from_min_size(Pos2::ZERO, Vec2::splat(1.0));
    painter.image(texture(ui, id, image).id(), place, whole, eframe::egui::Color32::WHITE);
    widgets::focus_ring(ui, &response);
}

/// Returns the picture's texture, which is uploaded to the GPU only once for each picture.
fn texture(ui: &Ui, id: Id, image: &Arc<Image>) -> TextureHandle {
    let known: Option<(Arc<Image>, TextureHandle)> = ui.data(|data| data.get_temp(id));
    if let Some((_, texture)) = known.filter(|(shown, _)| Arc::ptr_eq(shown, image)) {
        return texture;
    }
    let size = [image.width as usize, image.height as usize];
    let pixels = ColorImage::new(size, bytemuck::pod_collect_to_vec(&image.pixels));
    let texture = ui.ctx().load_texture("camera", pixels, TextureOptions::LINEAR);
    ui.data_mut(|data| data.insert_temp(id, (image.clone(), texture.clone())));
    texture
}
