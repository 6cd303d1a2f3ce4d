//! The panes and dialogs are built from these small controls and text styles, so that they look alike. The text helpers
//! also escape line breaks and invisible characters, since any text may quote a file, a model or the cell.

mod button;

use std::{hash::Hash, time::Duration};

pub use self::button::Button;
use eframe::egui::{
    Align, Align2, Color32, ComboBox, EventFilter, Frame, Id, InnerResponse, Key, Label, Layout, Margin, Modifiers,
    Panel, Rect, Response, RichText, Role, Sense, Stroke, StrokeKind, TextEdit, Ui, Vec2, WidgetInfo, vec2,
};

use super::style::{
    icon,
    theme::{self, BODY, CONTROL_HEIGHT, GUTTER, HEADER_HEIGHT, Palette, RADIUS, SMALL, palette},
};
use crate::{messages::StepState, visible};

pub fn focus_ring(ui: &Ui, response: &Response) {
    if response.has_focus() {
        ui.painter().rect_stroke(response.rect, RADIUS, Stroke::new(2.0, palette(ui).strong), StrokeKind::Inside);
    }
    if response.gained_focus() {
        response.scroll_to_me(None);
    }
}

/// Gives a popup's text field the focus as it appears. A popup is measured in a pass of its own before that.
pub fn focus_once_shown(ui: &Ui, field: &Response) {
    let (id, frame) = (field.id.with("last shown"), ui.ctx().cumulative_frame_nr());
    let last: Option<u64> = ui.data(|data| data.get_temp(id));
    if !ui.is_sizing_pass() {
        ui.data_mut(|data| data.insert_temp(id, frame));
        if last.is_none_or(|last| last + 1 < frame) {
            field.request_focus();
        }
    }
}

/// Returns the arrow keys pressed while `widget` has the focus, as a direction on screen. No other widget gets them.
pub fn arrow_keys(ui: &Ui, widget: &Response) -> Vec2 {
    if !widget.has_focus() {
        return Vec2::ZERO;
    }
    let filter = EventFilter { horizontal_arrows: true, vertical_arrows: true, ..Default::default() };
    ui.memory_mut(|memory| memory.set_focus_lock_filter(widget.id, filter));
    let count = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as f32;
    vec2(count(Key::ArrowRight) - count(Key::ArrowLeft), count(Key::ArrowDown) - count(Key::ArrowUp))
}

/// Makes text that cannot break out of its line, since it may quote a file, a model or the cell.
pub fn plain(text: impl Into<String>) -> RichText {
    RichText::new(visible::in_row(&text.into()))
}

pub fn strong(ui: &Ui, text: impl Into<String>) -> RichText {
    plain(text).font(theme::semibold(BODY)).color(palette(ui).strong)
}

pub fn small(text: impl Into<String>, colour: Color32) -> RichText {
    plain(text).size(SMALL).color(colour)
}

pub fn muted(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.label(small(text, palette(ui).muted))
}

pub fn glyph(ui: &mut Ui, icon: &str, colour: Color32) {
    let (rect, _) = ui.allocate_exact_size(Vec2::splat(18.0), Sense::hover());
    ui.painter().text(rect.center(), Align2::CENTER_CENTER, icon, theme::icons(BODY + 1.0), colour);
}

/// Draws an icon, and beside it text that wraps.
pub fn noted(ui: &mut Ui, icon: &str, colour: Color32, text: RichText) {
    ui.horizontal_top(|ui| {
        glyph(ui, icon, colour);
        ui.add(Label::new(text).wrap().selectable(true));
    });
}

pub fn badge(ui: &mut Ui, text: &str, ink: Color32, fill: Color32) -> Response {
    let galley = ui.painter().layout_no_wrap(text.into(), theme::semibold(11.5), ink);
    let (rect, response) = ui.allocate_exact_size(vec2(galley.size().x + 18.0, 20.0), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
    ui.painter().rect_filled(rect, 10, fill);
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, ink);
    response
}

/// Draws one option of a `segments` switch, and returns whether it was clicked. `name` is what a screen reader says.
pub fn segment(ui: &mut Ui, label: &str, name: &str, chosen: Option<Color32>) -> bool {
    let colours = palette(ui);
    let galley = ui.painter().layout_no_wrap(label.into(), theme::semibold(SMALL + 0.5), Color32::PLACEHOLDER);
    let (rect, response) = ui.allocate_exact_size(vec2(galley.size().x + 24.0, 24.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::RadioButton, ui.is_enabled(), chosen.is_some(), name));
    if let Some(colour) = chosen {
        ui.painter().rect_filled(rect, RADIUS - 2, colours.canvas.lerp_to_gamma(colour, 0.45));
    }
    focus_ring(ui, &response);
    let ink = if chosen.is_some() || response.hovered() { colours.strong } else { colours.muted };
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, ink);
    response.clicked()
}

pub fn segments(ui: &mut Ui, add: impl FnOnce(&mut Ui)) {
    ui.allocate_ui_with_layout(vec2(0.0, CONTROL_HEIGHT), Layout::left_to_right(Align::Center), |ui| {
        Frame::new().fill(palette(ui).well).corner_radius(RADIUS).inner_margin(2).show(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            add(ui);
        });
    });
}

pub fn tab(ui: &mut Ui, label: &str, is_open: bool) -> Response {
    let colours = palette(ui);
    let galley = ui.painter().layout_no_wrap(label.into(), theme::regular(BODY), Color32::PLACEHOLDER);
    let (rect, response) = ui.allocate_exact_size(vec2(galley.size().x + 16.0, HEADER_HEIGHT - 1.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Tab, ui.is_enabled(), is_open, label));
    if is_open {
        ui.painter().rect_filled(Rect::from_min_max(rect.left_bottom() - vec2(0.0, 2.0), rect.max), 0, colours.accent);
    }
    focus_ring(ui, &response);
    let ink = if is_open || response.hovered() { colours.strong } else { colours.muted };
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, ink);
    response
}

pub fn text_field(ui: &mut Ui, text: &mut String, hint: &str) -> Response {
    let field = TextEdit::singleline(text).hint_text(hint.to_owned()).margin(Margin::symmetric(9, 6));
    ui.add(field.desired_width(f32::INFINITY)).accessible_name(hint)
}

pub fn padded(horizontal: i8, vertical: i8) -> Frame {
    Frame::new().inner_margin(Margin::symmetric(horizontal, vertical))
}

/// The strip at the top of a pane.
pub fn header(ui: &mut Ui, id: &str, add: impl FnOnce(&mut Ui)) {
    Panel::top(id).exact_size(HEADER_HEIGHT).frame(padded(GUTTER, 0)).show(ui, |ui| ui.horizontal_centered(add));
}

pub fn from_right<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::right_to_left(Align::Center), add).inner
}

/// Lays out from the left in the space that remains of a row begun with `from_right`.
pub fn from_left<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::left_to_right(Align::Center), add).inner
}

pub fn card<R>(ui: &mut Ui, edge: Color32, add: impl FnOnce(&mut Ui) -> R) -> InnerResponse<R> {
    padded(10, 7).stroke(Stroke::new(1.0, edge)).corner_radius(RADIUS).show(ui, |ui| {
        ui.set_width(ui.available_width());
        add(ui)
    })
}

pub fn code(ui: &mut Ui, text: &str) {
    const MOST_SHOWN: usize = 20_000;
    padded(8, 6).fill(palette(ui).well).corner_radius(RADIUS - 2).show(ui, |ui| {
        ui.set_width(ui.available_width());
        let text = RichText::new(visible::in_block(&crate::text::capped(text.to_owned(), MOST_SHOWN))).monospace();
        ui.add(Label::new(text.color(palette(ui).muted)).wrap().selectable(true));
    });
}

pub fn empty_state(ui: &mut Ui, icon: &str, title: &str, explanation: &str) {
    ui.add_space((ui.available_height() * 0.3).max(12.0));
    ui.vertical_centered(|ui| {
        ui.set_max_width(320.0_f32.min(ui.available_width() - 16.0));
        let (rect, _) = ui.allocate_exact_size(Vec2::splat(36.0), Sense::hover());
        ui.painter().text(rect.center(), Align2::CENTER_CENTER, icon, theme::icons(28.0), palette(ui).faint);
        ui.label(strong(ui, title));
        muted(ui, explanation);
    });
}

pub fn state_look(state: StepState, colours: &Palette) -> (&'static str, Color32) {
    match state {
        StepState::NotRun | StepState::NotTaken => ("", colours.faint),
        StepState::Running => (icon::PLAY, colours.info),
        StepState::Done => (icon::DONE, colours.good),
        StepState::Failed => (icon::FAILED, colours.error),
        StepState::Stopped => (icon::STOPPED, colours.warning),
        StepState::Unknown => (icon::QUESTION, colours.warning),
    }
}

/// Returns false for a moment after `subject` changes. A button that starts motion uses it, so that a click meant for
/// what was there before cannot land on something the operator has not seen.
pub fn has_been_on_screen(ui: &Ui, place: &str, subject: impl Hash + std::fmt::Debug) -> bool {
    const SECONDS: f64 = 0.4;
    let (subject, now) = (Id::unique(subject), ui.input(|input| input.time));
    let since = ui.data_mut(|data| {
        let seen = data.get_temp_mut_or(Id::unique(place), (subject, now));
        if seen.0 != subject {
            *seen = (subject, now);
        }
        seen.1
    });
    let left = since + SECONDS - now;
    if left > 0.0 {
        ui.ctx().request_repaint_after(Duration::from_secs_f64(left));
    }
    left <= 0.0
}

/// A clickable entry of two lines.
pub fn list_item(ui: &mut Ui, (icon, icon_ink): (&str, Color32), title: &str, detail: &str) -> Response {
    let colours = palette(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 46.0), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), title));
    if !ui.is_rect_visible(rect) {
        return response;
    }
    if response.hovered() {
        ui.painter().rect_filled(rect, RADIUS, colours.control.gamma_multiply(0.5));
    }
    focus_ring(ui, &response);
    ui.painter().text(rect.left_center() + vec2(16.0, 0.0), Align2::CENTER_CENTER, icon, theme::icons(17.0), icon_ink);
    for (text, size, ink, top) in [(title, BODY - 0.5, colours.strong, 6.0), (detail, SMALL - 0.5, colours.muted, 25.0)]
    {
        let mut job =
            eframe::egui::text::LayoutJob::simple_singleline(visible::in_row(text), theme::regular(size), ink);
        job.wrap = eframe::egui::text::TextWrapping::truncate_at_width(rect.width() - 70.0);
        ui.painter().galley(rect.min + vec2(36.0, top), ui.painter().layout_job(job), ink);
    }
    response
}

pub fn picker(id: &str, chosen: String) -> ComboBox<'static> {
    ComboBox::from_id_salt(id).selected_text(plain(chosen)).height(320.0).icon(|ui, rect, visuals, _| {
        ui.painter().text(
            rect.center(),
            Align2::CENTER_CENTER,
            icon::UNFOLDED,
            theme::icons(SMALL),
            visuals.text_color(),
        );
    })
}
