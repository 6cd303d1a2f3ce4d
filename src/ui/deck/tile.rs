//! A tile draws one place of the deck, with the sample that it holds.

use eframe::egui::{
    Color32, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo,
    text::{LayoutJob, TextWrapping},
    vec2,
};

use crate::{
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

pub struct Tile {
    pub place: Place,
    /// The place's full name, and the short one that fits on the tile.
    pub name: String,
    pub label: String,
    pub slot: Slot,
    pub has_changed: bool,
    pub has_overstayed: bool,
}

/// Draws the tiles in rows that fill the width. Returns the place of the one that was clicked.
pub fn tiles(ui: &mut Ui, can_click: bool, tiles: impl IntoIterator<Item = Tile>) -> Option<Place> {
    let (tiles, room) = (Vec::from_iter(tiles), ui.available_width() + GAP);
    let columns = (room / (LEAST_WIDTH + GAP)).floor().min(tiles.len() as f32).max(1.0);
    let width = (room / columns - GAP).floor().min(GREATEST_WIDTH);
    let shown = ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = vec2(GAP, GAP);
        tiles
            .into_iter()
            .fold(None, |clicked, tile| if draw(ui, &tile, width, can_click) { Some(tile) } else { clicked })
    });
    shown.inner.map(|tile| tile.place)
}

fn draw(ui: &mut Ui, tile: &Tile, width: f32, can_click: bool) -> bool {
    let colours = palette(ui);
    let samples = tile.slot.samples().map(|sample| &**sample).collect::<Vec<_>>().join(" or ");
    let filled = |colour| colours.canvas.lerp_to_gamma(colour, 0.25);
    let (content, fill, ink) = match tile.slot {
        Slot::Has(_) if tile.has_overstayed => (samples, filled(colours.error), colours.strong),
        Slot::Has(_) => (samples, filled(colours.accent), colours.strong),
        Slot::Maybe(_) => (format!("{samples}?"), filled(colours.warning), colours.strong),
        Slot::Empty => ("empty".into(), colours.well, colours.muted),
        Slot::Unknown => ("not known".into(), Color32::TRANSPARENT, colours.faint),
    };
    let sense = if can_click { Sense::click() } else { Sense::hover() };
    let (rect, response) = ui.allocate_exact_size(vec2(width, HEIGHT), sense);
    let words = format!("{}: {content}", tile.name);
    response.widget_info(|| WidgetInfo::labeled(if can_click { Role::Button } else { Role::Label }, true, &words));
    if ui.is_rect_visible(rect) {
        let edge = match tile.has_changed {
            true => Stroke::new(2.0, colours.info),
            false if can_click && response.hovered() => Stroke::new(1.0, colours.muted),
            false => colours.hairline(),
        };
        ui.painter().rect(rect, RADIUS - 1, fill, edge, StrokeKind::Inside);
        for (text, size, ink, top) in [(&tile.label, SMALL - 1.5, colours.muted, 4.0), (&content, SMALL, ink, 19.0)] {
            let mut job = LayoutJob::simple_singleline(visible::in_row(text), theme::regular(size), ink);
            job.wrap = TextWrapping::truncate_at_width(width - 12.0);
            ui.painter().galley(rect.min + vec2(7.0, top), ui.painter().layout_job(job), ink);
        }
    }
    focus_ring(ui, &response);
    response.on_hover_text(plain(words)).clicked()
}
