//! `Button` is the window's own button. It shows an icon, a label or both.

use eframe::egui::{Color32, Response, Role, Sense, Ui, Vec2, Widget, WidgetInfo, pos2, vec2};

use super::focus_ring;
use crate::ui::style::theme::{self, BODY, CONTROL_HEIGHT, MAIN_BUTTON_HEIGHT, RADIUS, SMALL, palette};

pub struct Button<'a> {
    label: &'a str,
    icon: Option<&'a str>,
    hint: Option<&'a str>,
    fill: Option<Color32>,
    size: Vec2,
    shows_label: bool,
    is_quiet: bool,
    is_enabled: bool,
}

impl<'a> Button<'a> {
    pub fn new(label: &'a str) -> Self {
        let size = Vec2::splat(CONTROL_HEIGHT);
        Self { label, icon: None, hint: None, fill: None, size, shows_label: true, is_quiet: false, is_enabled: true }
    }

    /// Makes a button that shows only an icon. The label becomes its tooltip and accessible name.
    pub fn icon_only(icon: &'a str, label: &'a str) -> Self {
        Self { shows_label: false, ..Self::new(label).icon(icon) }
    }

    pub fn icon(self, icon: &'a str) -> Self {
        Self { icon: Some(icon), ..self }
    }

    pub fn hint(self, hint: &'a str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub fn solid(self, fill: Color32) -> Self {
        Self { fill: Some(fill), ..self }
    }

    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    pub fn large(self, width: f32) -> Self {
        Self { size: vec2(width, MAIN_BUTTON_HEIGHT), ..self }
    }

    /// Disables the button unless `condition` holds. It can be called once for each condition.
    pub fn enabled(self, condition: bool) -> Self {
        Self { is_enabled: self.is_enabled && condition, ..self }
    }

    pub fn clicked(self, ui: &mut Ui) -> bool {
        ui.add(self).clicked()
    }
}

impl Widget for Button<'_> {
    fn ui(self, ui: &mut Ui) -> Response {
        const GAP: f32 = 6.0;
        let (colours, is_enabled) = (palette(ui), self.is_enabled && ui.is_enabled());
        let (fill, ink) = match self.fill {
            _ if !self.is_enabled => (colours.control.gamma_multiply(0.45), colours.faint),
            Some(fill) => (fill, colours.on_solid),
            None => (colours.control, if self.is_quiet { colours.muted } else { colours.strong }),
        };
        let size = if self.size.y > CONTROL_HEIGHT { BODY + 0.5 } else { SMALL };
        let parts = [
            self.icon.map(|icon| (icon.into(), theme::icons(size + 1.5), ink)),
            self.shows_label.then(|| (crate::visible::in_row(self.label), theme::semibold(size), ink)),
            self.hint.map(|hint| (hint.into(), theme::regular(SMALL), ink.gamma_multiply(0.8))),
        ];
        let parts: Vec<_> =
            parts.into_iter().flatten().map(|(text, font, ink)| ui.painter().layout_no_wrap(text, font, ink)).collect();
        let width = parts.iter().map(|part| part.size().x + GAP).sum::<f32>() - GAP;
        let padding = if self.shows_label { 22.0 } else { 0.0 };
        let sense = if is_enabled { Sense::click() } else { Sense::hover() };
        let (rect, response) = ui.allocate_exact_size(self.size.max(vec2(width + padding, 0.0)), sense);
        response.widget_info(|| WidgetInfo::labeled(Role::Button, is_enabled, self.label));
        if !is_enabled {
            ui.ctx().accesskit_node_builder(response.id, |node| node.set_disabled());
        }

        let is_hovered = is_enabled && response.hovered();
        if is_hovered || !self.is_quiet {
            ui.painter().rect_filled(
                rect,
                RADIUS,
                fill.lerp_to_gamma(colours.strong, if is_hovered { 0.1 } else { 0.0 }),
            );
        }
        focus_ring(ui, &response);
        let mut left = rect.center().x - width / 2.0;
        for part in parts {
            let at = pos2(left, rect.center().y - part.size().y / 2.0);
            left += part.size().x + GAP;
            ui.painter().galley(at, part, ink);
        }
        if self.shows_label { response } else { response.on_hover_text(self.label) }
    }
}
