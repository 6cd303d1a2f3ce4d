//! `Orbit` is the 3D view's viewpoint. Dragging or the arrow keys turn it, right-dragging or Shift pans it, and
//! scrolling or the + and − keys zoom it.

use eframe::egui::{Key, PointerButton, Response, Ui};
use glam::{Mat4, Vec3, camera::rh};

use crate::ui::widgets;

/// The viewpoint. Its centre and distance are relative to the arm's workspace, so that any arm fills the view.
pub struct Orbit {
    centre: Vec3,
    yaw: f32,
    pitch: f32,
    distance: f32,
}

impl Default for Orbit {
    fn default() -> Self {
        Self { centre: Vec3::ZERO, yaw: -0.75, pitch: 0.45, distance: 2.7 }
    }
}

impl Orbit {
    fn toward_eye(&self) -> Vec3 {
        Vec3::new(self.yaw.cos() * self.pitch.cos(), self.yaw.sin() * self.pitch.cos(), self.pitch.sin())
    }

    /// Returns the eye's position, and the matrix from the world to clip space.
    pub fn camera(&self, (middle, radius): (Vec3, f32), aspect: f32) -> (Vec3, Mat4) {
        let centre = middle + self.centre * radius;
        let eye = centre + self.toward_eye() * self.distance * radius * (1.0 / aspect).max(1.0);
        (eye, rh::proj::directx::perspective(0.62, aspect, 0.05, 50.0) * rh::view::look_at_mat4(eye, centre, Vec3::Z))
    }

    pub fn steer(&mut self, ui: &Ui, view: &Response) {
        let drag = view.drag_delta() / view.rect.height().max(1.0) + widgets::arrow_keys(ui, view) * 0.05;
        if view.dragged_by(PointerButton::Secondary) || ui.input(|input| input.modifiers.shift) {
            let right = Vec3::new(-self.yaw.sin(), self.yaw.cos(), 0.0);
            self.centre += (self.toward_eye().cross(right) * drag.y - right * drag.x) * self.distance * 0.64;
        } else {
            self.yaw -= drag.x * 3.0;
            self.pitch = (self.pitch + drag.y * 3.0).clamp(-1.5, 1.5);
        }
        let has_focus = view.has_focus();
        let closer = ui.input(|input| {
            let pressed = |key| f32::from(has_focus && input.key_pressed(key));
            f32::from(view.hovered()) * input.smooth_scroll_delta.y / 400.0
                + (pressed(Key::Plus) + pressed(Key::Equals) - pressed(Key::Minus)) * 0.15
        });
        self.distance = (self.distance * (-closer).exp()).clamp(0.3, 20.0);
    }
}
