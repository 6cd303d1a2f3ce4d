//! Each of these inputs edits one JSON value. An input returns a change only when the operator makes one, so a value
//! that is merely shown is never rewritten.

use eframe::egui::{Align, Key, Label, Layout, Margin, PopupCloseBehavior, TextEdit, Ui, vec2};
use serde_json::Value;

use crate::{
    sheet::read_number,
    steps::Unit,
    text::{self, plain},
    ui::{
        style::theme::{CONTROL_HEIGHT, palette},
        widgets::{self, small},
    },
};

const LABEL_WIDTH: f32 = 104.0;
const MOST_WITHOUT_SEARCH: usize = 8;

pub struct Change<T> {
    pub value: T,
    /// True for a further keystroke in the same field, which is undone together with the first.
    pub continues: bool,
}

impl<T> Change<T> {
    pub fn whole(value: T) -> Self {
        Self { value, continues: false }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Change<U> {
        Change { value: convert(self.value), continues: self.continues }
    }
}

pub fn text_or_null(text: String) -> Value {
    if text.trim().is_empty() { Value::Null } else { text.into() }
}

/// Draws a label with an input beside it.
pub fn line<R>(ui: &mut Ui, label: &str, add: impl FnOnce(&mut Ui) -> R) -> R {
    let label = text::name_in_words(label);
    let line = ui.horizontal_top(|ui| {
        let size = vec2(LABEL_WIDTH.min(ui.available_width() * 0.35), CONTROL_HEIGHT);
        ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_size(size);
            ui.add(Label::new(small(label, palette(ui).muted)).truncate());
        });
        add(ui)
    });
    line.inner
}

/// Draws a text field that shows `stored`. While the operator is typing in it, the text stays exactly as typed.
pub fn typed(ui: &mut Ui, name: &str, stored: String, hint: &str, suffix: &str) -> Option<Change<String>> {
    let id = ui.scope_id().with(name);
    let draft: Option<String> = ui.data(|data| data.get_temp(id)).filter(|_| ui.memory(|memory| memory.has_focus(id)));
    let (continues, mut text) = (draft.is_some(), draft.unwrap_or(stored));
    let field =
        TextEdit::singleline(&mut text).id(id).hint_text(hint.to_owned()).suffix(small(suffix, palette(ui).muted));
    let response = ui.add(field.margin(Margin::symmetric(8, 5)).desired_width(f32::INFINITY)).accessible_name(name);
    if response.changed() {
        ui.data_mut(|data| data.insert_temp(id, text.clone()));
    } else if !continues {
        ui.data_mut(|data| data.remove::<String>(id));
    }
    response.changed().then_some(Change { value: text, continues })
}

pub fn text(ui: &mut Ui, name: &str, value: Option<&Value>, hint: &str) -> Option<Change<Value>> {
    typed(ui, name, value.map(plain).unwrap_or_default(), hint, "").map(|change| change.map(text_or_null))
}

/// Draws a number field in the unit used on screen, such as mm for metres. Another unit may be typed. Text that is
/// not a number is stored as typed, for the checks to refuse or a repeat to fill in.
pub fn number(
    ui: &mut Ui,
    name: &str,
    value: Option<&Value>,
    unit: Option<&Unit>,
    default: Option<&Value>,
) -> Option<Change<Value>> {
    let (places, suffix) = unit.map_or((0, ""), Unit::on_screen);
    let show = |value: Option<&Value>| match value.filter(|value| !value.is_null()) {
        // A string that looks like a number is shown in quotes, since the text "0.03" must not pass for 0.03 mm.
        Some(quoted @ Value::String(text)) if text.trim().parse::<f64>().is_ok() => quoted.to_string(),
        Some(value) => {
            value.as_f64().map_or_else(|| plain(value), |number| text::shift_decimal(number, places).to_string())
        }
        None => String::new(),
    };
    let read = |typed: String| match typed.trim().parse::<f64>().ok().filter(|number| number.is_finite()) {
        Some(number) if unit.is_none() => typed.trim().parse::<i64>().map_or(number.into(), Value::from),
        Some(number) => text::shift_decimal(number, -places).into(),
        None => match read_number(&typed, suffix).filter(|_| unit.is_some()) {
            Some(number) => text::shift_decimal(number, -places).into(),
            None => text_or_null(typed),
        },
    };
    typed(ui, name, show(value), &show(default), suffix).map(|change| change.map(read))
}

pub fn flag(ui: &mut Ui, name: &str, value: Option<&Value>, default: Option<&Value>) -> Option<Change<Value>> {
    let (colours, current, mut chosen) = (palette(ui), value.or(default).and_then(Value::as_bool), None);
    widgets::segments(ui, |ui| {
        for (answer, label) in [(true, "Yes"), (false, "No")] {
            let is_current = current == Some(answer);
            if widgets::segment(ui, label, &format!("{name}: {label}"), is_current.then_some(colours.accent))
                && !is_current
            {
                chosen = Some(Change::whole(answer.into()));
            }
        }
    });
    chosen
}

/// Draws a drop-down list of `choices`. If the field is optional, `unset` labels the entry that leaves it out.
pub fn pick(
    ui: &mut Ui,
    name: &str,
    value: Option<&Value>,
    choices: Vec<String>,
    unset: Option<&str>,
) -> Option<Change<Value>> {
    let shown = value.map(plain).or(unset.map(str::to_owned)).unwrap_or_else(|| "choose…".into());
    let is_long = choices.len() > MOST_WITHOUT_SEARCH;
    let closes = if is_long { PopupCloseBehavior::CloseOnClickOutside } else { PopupCloseBehavior::CloseOnClick };
    let picker = widgets::picker(name, shown).width(ui.available_width()).truncate().close_behavior(closes);
    let picker = picker.show_ui(ui, |ui| {
        let (wanted, is_entered) = if is_long { search(ui) } else { Default::default() };
        let entries = unset.map(|label| (label.to_owned(), Value::Null)).into_iter();
        let entries = entries.chain(choices.into_iter().map(|choice| (choice.clone(), choice.into())));
        let entries =
            entries.filter(|(label, _)| wanted.split_whitespace().all(|word| label.to_lowercase().contains(word)));
        let (current, mut chosen) = (value.unwrap_or(&Value::Null), None);
        for (index, (label, choice)) in entries.enumerate() {
            if ui.selectable_label(choice == *current, widgets::plain(label)).clicked() || (is_entered && index == 0) {
                chosen = Some(choice);
                ui.close();
            }
        }
        chosen.filter(|choice| choice != current)
    });
    picker.response.accessible_name(name);
    picker.inner.flatten().map(Change::whole)
}

/// Draws the field at the top of a long list. Returns what is typed, in lower case, and whether Enter has chosen the
/// first match.
fn search(ui: &mut Ui) -> (String, bool) {
    let (id, frame) = (ui.scope_id().with("search"), ui.ctx().cumulative_frame_nr());
    let kept: Option<(String, u64)> = ui.data(|data| data.get_temp(id));
    let mut typed = kept.filter(|(_, last)| last + 1 >= frame).unwrap_or_default().0;
    let field = widgets::text_field(ui, &mut typed, "Search the list");
    widgets::focus_once_shown(ui, &field);
    ui.data_mut(|data| data.insert_temp(id, (typed.clone(), frame)));
    let is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) && !typed.trim().is_empty();
    (typed.to_lowercase(), is_entered)
}
