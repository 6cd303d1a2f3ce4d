//! The menu above a column says what the column is for, and lets the operator change that.

use eframe::egui::Ui;

use crate::{
    queue::{ColumnRole, Parameters},
    sheet::{Column, SAMPLE_NAME, SheetJobs, column_letters},
    ui::{
        style::theme::{CONTROL_HEIGHT, palette},
        widgets,
    },
};

pub struct ColumnMenu<'a> {
    pub index: usize,
    /// None if the sheet cannot be used as it stands. The menu still works then, since a role may be the cause.
    pub read: Option<&'a SheetJobs>,
    pub chosen: Option<&'a ColumnRole>,
    pub parameters: &'a Parameters,
}

impl ColumnMenu<'_> {
    /// Returns the role that the operator has just chosen.
    pub fn show(&self, ui: &mut Ui, width: f32) -> Option<ColumnRole> {
        let column = self.read.and_then(|read| read.columns.get(self.index));
        let mut asked = self.read.iter().flat_map(|read| &read.questions).flat_map(|question| question.columns());
        let is_asked = column.is_some_and(|column| asked.any(|heading| *heading == column.heading));
        let current = column.map(role_of).or(self.chosen.cloned()).filter(|_| !is_asked);
        let unit =
            column.and_then(|column| column.unit.as_ref()).map(|unit| format!(", in {unit}")).unwrap_or_default();
        let letters = column_letters(self.index);
        let shown = format!(
            "{letters}  {}{unit}",
            match &current {
                _ if column.is_some_and(|column| column.gives_units) => "gives the units".into(),
                Some(role) => in_words(role),
                None => "choose…".into(),
            }
        );

        let fills = self.parameters.keys().map(String::as_str).filter(|name| *name != SAMPLE_NAME).chain([SAMPLE_NAME]);
        let roles = fills.map(|name| ColumnRole::Fills(name.into()));
        let roles = roles.chain([ColumnRole::Note, ColumnRole::OnlyYes, ColumnRole::OnlyNo]);
        let name = format!("Role of column {letters}");
        let menu = ui.allocate_ui([width, CONTROL_HEIGHT].into(), |ui| {
            let colours = palette(ui);
            ui.visuals_mut().override_text_color = Some(if is_asked { colours.warning } else { colours.muted });
            let picker = widgets::picker(&name, shown).width(width).truncate().show_ui(ui, |ui| {
                let mut is_clicked = |role: &ColumnRole| {
                    ui.selectable_label(current.as_ref() == Some(role), widgets::plain(in_words(role))).clicked()
                };
                roles.filter(|role| is_clicked(role)).last()
            });
            picker.response.accessible_name(name);
            picker.inner.flatten()
        });
        menu.inner
    }
}

fn role_of(column: &Column) -> ColumnRole {
    let filled = column.parameter.clone().or(column.names_sample.then(|| SAMPLE_NAME.into()));
    filled.map(ColumnRole::Fills).or(column.role.clone()).unwrap_or(ColumnRole::Note)
}

fn in_words(role: &ColumnRole) -> String {
    match role {
        ColumnRole::Fills(name) if name == SAMPLE_NAME => "names the job".into(),
        ColumnRole::Fills(name) => format!("fills {name}"),
        ColumnRole::Note => "a note".into(),
        ColumnRole::OnlyYes => "run only if yes".into(),
        ColumnRole::OnlyNo => "run only if no".into(),
    }
}
