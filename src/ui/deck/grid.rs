//! This file lays out a grid with its letters and numbers, for a rack's wells or a station's places.

use eframe::egui::{Align2, Rect, Sense, Ui, Vec2, vec2};

use crate::{
    cell::{GridSize, Well},
    ui::style::theme::{self, SMALL, palette},
};

/// A grid that would need wells smaller than this is left out.
const NARROWEST_PITCH: f32 = 7.0;
const MOST_ROWS: u32 = 26;
const LABEL_ROOM: f32 = 16.0;

pub fn show(ui: &mut Ui, size: GridSize, widest_pitch: f32, mut draw: impl FnMut(&Ui, Well, Rect)) {
    let pitch = ((ui.available_width() - LABEL_ROOM) / size.cols as f32).min(widest_pitch);
    if pitch < NARROWEST_PITCH || !(1..=MOST_ROWS).contains(&size.rows) || size.cols == 0 {
        return;
    }
    let grid = vec2(size.cols as f32, size.rows as f32) * pitch;
    let (area, _) = ui.allocate_exact_size(grid + Vec2::splat(LABEL_ROOM), Sense::hover());
    let (font, ink) = (theme::regular(SMALL - 2.0), palette(ui).faint);
    for well in size.wells() {
        let corner = area.min + Vec2::splat(LABEL_ROOM) + vec2(well.col as f32, well.row as f32) * pitch;
        let (rect, label) = (Rect::from_min_size(corner, Vec2::splat(pitch)), well.to_string());
        let (row, column) = label.split_at(1);
        if well.col == 0 && pitch >= 12.0 {
            ui.painter().text(rect.left_center() - vec2(4.0, 0.0), Align2::RIGHT_CENTER, row, font.clone(), ink);
        }
        if well.row == 0 && pitch >= 14.0 {
            ui.painter().text(rect.center_top(), Align2::CENTER_BOTTOM, column, font.clone(), ink);
        }
        draw(ui, well, rect);
    }
}
