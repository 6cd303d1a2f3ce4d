//! This file defines the window's colours, fonts and common sizes, for the dark and the light theme.

use std::sync::Arc;

use eframe::egui::{
    Color32, Context, CornerRadius, CursorIcon, FontData, FontDefinitions, FontFamily, FontId, Margin, Shadow, Stroke,
    Style, TextStyle, Theme, Ui, vec2,
};

pub const GUTTER: i8 = 14;
pub const RADIUS: u8 = 7;
pub const TOP_BAR_HEIGHT: f32 = 56.0;
pub const HEADER_HEIGHT: f32 = 44.0;
pub const CONTROL_HEIGHT: f32 = 28.0;
pub const MAIN_BUTTON_HEIGHT: f32 = 38.0;

pub const BODY: f32 = 14.0;
pub const SMALL: f32 = 12.5;
pub const HEADING: f32 = 16.0;

pub struct Palette {
    pub canvas: Color32,
    pub bar: Color32,
    pub well: Color32,
    pub control: Color32,
    pub line: Color32,
    pub text: Color32,
    pub strong: Color32,
    pub muted: Color32,
    pub faint: Color32,
    pub selected: Color32,
    pub accent: Color32,
    pub stop: Color32,
    pub go: Color32,
    pub on_solid: Color32,
    pub info: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub error: Color32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const DARK: Palette = Palette {
    canvas: rgb(0x14171c),
    bar: rgb(0x1b1f26),
    well: rgb(0x0e1014),
    control: rgb(0x282d38),
    line: rgb(0x292e38),
    text: rgb(0xd3d8e0),
    strong: rgb(0xf6f8fb),
    muted: rgb(0x98a2b3),
    faint: rgb(0x677080),
    selected: rgb(0x1e2a3d),
    accent: rgb(0x3478f0),
    stop: rgb(0xd93636),
    go: rgb(0x188a52),
    on_solid: rgb(0xffffff),
    info: rgb(0x6fb8ff),
    good: rgb(0x4fd18f),
    warning: rgb(0xf2bb45),
    error: rgb(0xff7b7b),
};

const LIGHT: Palette = Palette {
    canvas: rgb(0xffffff),
    bar: rgb(0xf3f5f8),
    well: rgb(0xf7f8fa),
    control: rgb(0xe4e8ee),
    line: rgb(0xdde2e9),
    text: rgb(0x2b323d),
    strong: rgb(0x0c1017),
    muted: rgb(0x5a6575),
    faint: rgb(0x8d96a4),
    selected: rgb(0xe3edfd),
    accent: rgb(0x2563eb),
    stop: rgb(0xd12c2c),
    go: rgb(0x15803d),
    on_solid: rgb(0xffffff),
    info: rgb(0x1d5fc4),
    good: rgb(0x12783f),
    warning: rgb(0x935c00),
    error: rgb(0xc02525),
};

impl Palette {
    /// Returns a faint background in the hue of `colour`, on which text of that colour is legible.
    pub fn tint(&self, colour: Color32) -> Color32 {
        self.canvas.lerp_to_gamma(colour, 0.12)
    }

    pub fn hairline(&self) -> Stroke {
        Stroke::new(1.0, self.line)
    }
}

pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

pub fn regular(size: f32) -> FontId {
    FontId::proportional(size)
}

pub fn semibold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("semibold".into()))
}

/// The icon font. It is a family of its own, because Inter has glyphs at the icons' code points.
pub fn icons(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("icons".into()))
}

pub fn install(context: &Context) {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Proportional].clone();
    let faces: [(&str, &[u8], FontId); 3] = [
        ("Inter", include_bytes!("../../../assets/fonts/Inter-Regular.otf"), regular(BODY)),
        ("Inter SemiBold", include_bytes!("../../../assets/fonts/Inter-SemiBold.otf"), semibold(BODY)),
        ("Phosphor", include_bytes!("../../../assets/fonts/Phosphor-Bold.ttf"), icons(BODY)),
    ];
    for (name, bytes, font) in faces {
        fonts.font_data.insert(name.into(), Arc::new(FontData::from_static(bytes)));
        fonts.families.insert(font.family, [name.to_owned()].into_iter().chain(fallbacks.clone()).collect());
    }
    // Hinting these two fonts takes about a millisecond of any frame in which their glyphs first appear.
    for (_, font) in fonts.font_data.iter_mut().filter(|(name, _)| ["Hack", "Phosphor"].contains(&name.as_str())) {
        Arc::make_mut(font).tweak.hinting = Some(false);
    }
    context.set_fonts(fonts);
    context.style_mut_of(Theme::Dark, |style| apply(&DARK, style));
    context.style_mut_of(Theme::Light, |style| apply(&LIGHT, style));
}

fn apply(colours: &Palette, style: &mut Style) {
    style.text_styles = [
        (TextStyle::Small, regular(SMALL)),
        (TextStyle::Body, regular(BODY)),
        (TextStyle::Button, regular(BODY - 0.5)),
        (TextStyle::Heading, semibold(HEADING)),
        (TextStyle::Monospace, FontId::monospace(SMALL - 0.5)),
    ]
    .into();
    style.url_in_tooltip = true;
    style.interaction.selectable_labels = false;
    let spacing = &mut style.spacing;
    spacing.item_spacing = vec2(8.0, 6.0);
    spacing.button_padding = vec2(10.0, 5.0);
    spacing.interact_size.y = 20.0;
    spacing.menu_margin = Margin::same(6);
    spacing.extra_text_line_spacing = 2.0;
    // A list that has more to show must look so before the pointer comes to it.
    spacing.scroll.dormant_handle_opacity = 0.35;
    spacing.scroll.floating_width = 4.0;
    spacing.icon_width = 17.0;
    spacing.icon_width_inner = 10.0;

    let visuals = &mut style.visuals;
    visuals.panel_fill = colours.canvas;
    visuals.window_fill = colours.bar;
    visuals.extreme_bg_color = colours.well;
    visuals.code_bg_color = colours.control;
    visuals.faint_bg_color = colours.bar;
    visuals.hyperlink_color = colours.info;
    visuals.warn_fg_color = colours.warning;
    visuals.error_fg_color = colours.error;
    visuals.weak_text_color = Some(colours.faint);
    visuals.selection.bg_fill = colours.canvas.lerp_to_gamma(colours.accent, 0.45);
    visuals.selection.stroke = Stroke::new(1.0, colours.info);
    visuals.window_stroke = Stroke::new(1.0, colours.control);
    visuals.window_corner_radius = CornerRadius::same(12);
    visuals.menu_corner_radius = CornerRadius::same(RADIUS + 2);
    visuals.window_shadow = Shadow { offset: [0, 8], blur: 28, spread: 0, color: Color32::from_black_alpha(70) };
    visuals.popup_shadow = visuals.window_shadow;
    // Each blink would draw the whole window again.
    visuals.text_cursor.blink = false;
    visuals.interact_cursor = Some(CursorIcon::PointingHand);

    let widgets = &mut visuals.widgets;
    let hovered = colours.control.lerp_to_gamma(colours.strong, 0.08);
    for (state, fill, text) in [
        (&mut widgets.noninteractive, colours.canvas, colours.text),
        (&mut widgets.inactive, colours.control, colours.text),
        (&mut widgets.hovered, hovered, colours.strong),
        (&mut widgets.active, hovered, colours.strong),
        (&mut widgets.open, hovered, colours.strong),
    ] {
        state.bg_fill = fill;
        state.weak_bg_fill = fill;
        state.fg_stroke = Stroke::new(1.5, text);
        state.bg_stroke = colours.hairline();
        state.corner_radius = CornerRadius::same(RADIUS - 1);
        state.expansion = 0.0;
    }
}
