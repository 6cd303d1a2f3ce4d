//! The viewpoint: drag to orbit, right-drag or Shift-drag to pan, scroll to zoom.

use eframe::egui::{PointerButton, Response, Ui};
use glam::{Mat4, Vec3, camera::rh};

pub struct Orbit {
    centre: Vec3,
    yaw: f32,
    pitch: f32,
    distance: f32,
}

impl Default for Orbit {
    fn default() -> Self {
        Self { centre: Vec3::new(0.1, 0.0, 0.25), yaw: -0.75, pitch: 0.45, distance: 2.3 }
    }
}

impl Orbit {
    pub fn eye(&self) -> Vec3 {
        self.centre
            + Vec3::new(self.yaw.cos() * self.pitch.cos(), self.yaw.sin() * self.pitch.cos(), self.pitch.sin())
                * self.distance
    }

    pub fn clip_from_world(&self, aspect: f32) -> Mat4 {
        rh::proj::directx::perspective(0.62, aspect, 0.05, 50.0)
            * rh::view::look_at_mat4(self.eye(), self.centre, Vec3::Z)
    }

    pub fn steer(&mut self, ui: &Ui, view: &Response) {
        let drag = view.drag_delta() / view.rect.height().max(1.0);
        if view.dragged_by(PointerButton::Primary) && !ui.input(|input| input.modifiers.shift) {
            (self.yaw, self.pitch) = (self.yaw - drag.x * 3.0, (self.pitch + drag.y * 3.0).clamp(-1.5, 1.5));
        } else if view.dragged() {
            let right = Vec3::new(-self.yaw.sin(), self.yaw.cos(), 0.0);
            self.centre +=
                ((self.eye() - self.centre).normalize().cross(right) * drag.y - right * drag.x) * self.distance * 0.64;
        }
        if view.hovered() {
            self.distance =
                (self.distance * (-ui.input(|input| input.smooth_scroll_delta.y) / 400.0).exp()).clamp(0.3, 15.0);
        }
    }
}
