//! A tile draws one place of the deck, with the sample that it holds.

use super::grid;
use eframe::egui::{
    Color32, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo,
    text::{LayoutJob, TextWrapping},
    vec2,
};

use crate::{
    cell::GridSize,
    deck::{Place, Slot},
    ui::{
        style::theme::{self, RADIUS, SMALL, palette},
        widgets::{focus_ring, plain},
    },
    visible,
};

const LEAST_WIDTH: f32 = 90.0;
const GREATEST_WIDTH: f32 = 180.0;
const HEIGHT: f32 = 40.0;
const GAP: f32 = 5.0;
const WIDEST_PITCH: f32 = 46.0;
const LETTER_WIDTH: f32 = 6.0;

pub struct Tile {
    pub place: Place,
    /// The place's full name, and the short one that fits on the tile. That is empty in a grid.
    pub name: String,
    pub label: String,
    pub slot: Slot,
    pub has_changed: bool,
    pub has_overstayed: bool,
    /// Its station is stocked, so it counts as full until the ledger knows better.
    pub is_assumed_full: bool,
}

/// Draws the tiles in rows that fill the width. Returns the place of the one that was clicked.
pub fn tiles(ui: &mut Ui, can_click: bool, tiles: impl IntoIterator<Item = Tile>) -> Option<Place> {
    let (tiles, room) = (Vec::from_iter(tiles), ui.available_width() + GAP);
    let columns = (room / (LEAST_WIDTH + GAP)).floor().min(tiles.len() as f32).max(1.0);
    let width = (room / columns - GAP).floor().min(GREATEST_WIDTH);
    let shown = ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = vec2(GAP, GAP);
        tiles.into_iter().fold(None, |clicked, tile| {
            let (_, rect) = ui.allocate_space(vec2(width, HEIGHT));
            if draw(ui, &tile, rect, can_click) { Some(tile) } else { clicked }
        })
    });
    shown.inner.map(|tile| tile.place)
}

/// Draws a station's tiles as the grid that it is. Returns the place of the one that was clicked.
pub fn tile_grid(ui: &mut Ui, can_click: bool, size: GridSize, tiles: &[Tile]) -> Option<Place> {
    let mut clicked = None;
    grid::show(ui, size, WIDEST_PITCH, |ui, well, rect| {
        let tile = &tiles[(well.row * size.cols + well.col) as usize];
        if draw(ui, tile, rect.shrink(rect.width() * 0.04), can_click) {
            clicked = Some(tile.place.clone());
        }
    });
    clicked
}

fn draw(ui: &Ui, tile: &Tile, rect: Rect, can_click: bool) -> bool {
    let colours = palette(ui);
    let samples = tile.slot.samples().map(|sample| &**sample).collect::<Vec<_>>().join(" or ");
    let filled = |colour| colours.canvas.lerp_to_gamma(colour, 0.25);
    let (content, fill, ink) = match tile.slot {
        Slot::Has(_) if tile.has_overstayed => (samples, filled(colours.error), colours.strong),
        Slot::Has(_) => (samples, filled(colours.accent), colours.strong),
        Slot::Maybe(_) => (format!("{samples}?"), filled(colours.warning), colours.strong),
        Slot::Empty => ("empty".into(), colours.well, colours.muted),
        Slot::Unknown if tile.is_assumed_full => {
            ("stocked".into(), colours.canvas.lerp_to_gamma(colours.accent, 0.12), colours.muted)
        }
        Slot::Unknown => ("not known".into(), Color32::TRANSPARENT, colours.faint),
    };
    let sense = if can_click { Sense::click() } else { Sense::hover() };
    let response = ui.interact(rect, ui.scope_id().with((&tile.place, &tile.label)), sense);
    let words = format!("{}: {content}", tile.name);
    response.widget_info(|| WidgetInfo::labeled(if can_click { Role::Button } else { Role::Label }, true, &words));
    if ui.is_rect_visible(rect) {
        let edge = match tile.has_changed {
            true => Stroke::new(2.0, colours.info),
            false if can_click && response.hovered() => Stroke::new(1.0, colours.muted),
            false => colours.hairline(),
        };
        ui.painter().rect(rect, RADIUS - 1, fill, edge, StrokeKind::Inside);
        let lines = match tile.slot {
            _ if !tile.label.is_empty() => {
                vec![(&tile.label, SMALL - 1.5, colours.muted, vec2(7.0, 4.0)), (&content, SMALL, ink, vec2(7.0, 19.0))]
            }
            // A grid has room only for short names.
            Slot::Has(_) | Slot::Maybe(_) if rect.width() >= LETTER_WIDTH * (content.chars().count() + 1) as f32 => {
                vec![(&content, SMALL - 2.5, ink, vec2(3.0, rect.height() / 2.0 - 6.0))]
            }
            Slot::Has(_) | Slot::Maybe(_) => {
                ui.painter().circle_filled(rect.center(), rect.width() * 0.22, ink);
                Vec::new()
            }
            Slot::Unknown if tile.is_assumed_full => {
                ui.painter().circle_stroke(rect.center(), rect.width() * 0.22, (1.5, colours.muted));
                Vec::new()
            }
            _ => Vec::new(),
        };
        for (text, size, ink, corner) in lines {
            let mut job = LayoutJob::simple_singleline(visible::in_row(text), theme::regular(size), ink);
            job.wrap = TextWrapping::truncate_at_width(rect.width() - corner.x * 1.7);
            ui.painter().galley(rect.min + corner, ui.painter().layout_job(job), ink);
        }
    }
    focus_ring(ui, &response);
    response.on_hover_text(plain(words)).clicked()
}
