//! The sheet's table has a menu above each column, and a field for each cell.

use eframe::egui::{Label, Margin, ScrollArea, TextEdit, Ui};

use super::{SheetDialog, column_menu::ColumnMenu};
use crate::{
    project::ParameterKind,
    queue::Parameters,
    sheet::{SheetJobs, SheetRow, column_letters},
    ui::{
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        widgets::{Button, small},
    },
};

const NUMBER_WIDTH: f32 = 40.0;
const GAP: f32 = 4.0;

struct Table<'a> {
    read: Option<&'a SheetJobs>,
    parameters: &'a Parameters,
    columns: usize,
    column_width: f32,
    is_edited: bool,
}

impl SheetDialog {
    /// Draws the header and the rows below it. Returns whether any of them, or a column's role, was changed.
    pub(super) fn table(&mut self, ui: &mut Ui, read: Option<&SheetJobs>) -> bool {
        let parameters = self.protocol.as_ref().and_then(|(_, it)| it.parameters().ok()).unwrap_or_default();
        let (rows, roles) = (&mut self.sheet.rows, &mut self.sheet.roles);
        let columns = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let column_width =
            ((ui.available_width() - NUMBER_WIDTH - 56.0) / columns.max(1) as f32 - GAP).clamp(130.0, 260.0);
        let mut table = Table { read, parameters: &parameters, columns, column_width, is_edited: false };
        let (header, mut removed) = (self.header.min(rows.len()), None);
        ScrollArea::horizontal().id_salt("sheet").show(ui, |ui| {
            ui.spacing_mut().item_spacing = [GAP, 3.0].into();
            let Some((headings, body)) = rows[header..].split_first_mut() else { return };
            ui.horizontal(|ui| {
                ui.allocate_space([NUMBER_WIDTH, 0.0].into());
                for index in 0..columns {
                    let heading = headings.heading(index);
                    let menu = ColumnMenu { index, read, chosen: roles.get(&heading), parameters: &parameters };
                    if let Some(role) = menu.show(ui, column_width) {
                        roles.insert(heading, role);
                        table.is_edited = true;
                    }
                }
            });
            table.row(ui, headings, true);
            let asked = read.map_or(0, |read| read.questions.len()) as f32 * 60.0;
            let height = (ui.ctx().content_rect().height() - 450.0 - asked).clamp(100.0, (CONTROL_HEIGHT + 3.0) * 12.5);
            let area = ScrollArea::vertical().id_salt("rows").max_height(height).min_scrolled_height(height);
            area.show_rows(ui, CONTROL_HEIGHT, body.len(), |ui, in_view| {
                removed = in_view.filter(|index| table.row(ui, &mut body[*index], false)).last();
            });
        });
        removed.inspect(|index| _ = rows.remove(header + 1 + index)).is_some() || table.is_edited
    }
}

impl Table<'_> {
    /// Returns whether the operator has removed the row.
    fn row(&mut self, ui: &mut Ui, row: &mut SheetRow, is_header: bool) -> bool {
        let shown = ui.horizontal(|ui| {
            if self.read.is_some_and(|read| read.left_out.binary_search(&row.number).is_ok()) {
                ui.multiply_opacity(0.4);
            }
            let number = small(row.number.to_string(), palette(ui).faint);
            ui.add_sized([NUMBER_WIDTH, CONTROL_HEIGHT], Label::new(number));
            (0..self.columns).for_each(|column| self.cell(ui, row, column, is_header));
            !is_header && Button::icon_only(icon::CLOSE, &format!("Remove row {}", row.number)).quiet().clicked(ui)
        });
        shown.inner
    }

    fn cell(&mut self, ui: &mut Ui, row: &mut SheetRow, column: usize, is_header: bool) {
        let (colours, bad) = (palette(ui), self.read.map_or(&[][..], |read| &read.bad_cells));
        let from_here = bad[bad.partition_point(|it| it.row < row.number)..].iter();
        let fill = if from_here.take_while(|it| it.row == row.number).any(|it| it.column == column) {
            colours.well.lerp_to_gamma(colours.error, 0.3)
        } else if is_header {
            colours.control
        } else {
            colours.well
        };
        // The table shows what the job will get, which for a number is all of its digits.
        let filled = self.read.and_then(|read| self.parameters.get(read.columns.get(column)?.parameter.as_ref()?));
        let is_number = filled.is_some_and(|it| matches!(it.kind, ParameterKind::Number | ParameterKind::Integer));
        let exact = row.cells.get(column).filter(|_| is_number).map(|cell| cell.as_number());
        let mut typed = exact.unwrap_or(row.text(column)).to_owned();
        let name = format!("Cell {}{}", column_letters(column), row.number);
        let field = TextEdit::singleline(&mut typed).id(ui.scope_id().with(&name)).background_color(fill);
        let response = ui.add_sized([self.column_width, CONTROL_HEIGHT], field.margin(Margin::symmetric(8, 5)));
        if response.accessible_name(name).changed() {
            row.set(column, typed);
            self.is_edited = true;
        }
    }
}
