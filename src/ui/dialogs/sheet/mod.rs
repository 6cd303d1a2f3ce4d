//! This dialog shows a sheet as a table that can be edited, and makes a job of each row. Edits stay in the dialog; the
//! sheet's file is never changed.

mod column_menu;
mod table;

use std::{path::PathBuf, sync::Arc};

use eframe::egui::{Event, Ui};

use super::{Dialog, Next, buttons};
use crate::{
    messages::{Command, NewJobs, Origin, ProjectChange},
    queue::{ColumnRole, Edit, Queue},
    sheet::{Question, Sheet, SheetJobs, SheetRow},
    text,
    ui::{
        form::inputs,
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, muted, noted, small},
    },
};

const THE_QUEUE: &str = "the open queue";
const ANSWER_INDENT: f32 = 24.0;
const MOST_BAD_CELLS_LISTED: usize = 4;

pub struct SheetDialog {
    sheet: Sheet,
    /// The protocol, and its name in the library or `THE_QUEUE`.
    protocol: Option<(String, Arc<Queue>)>,
    /// The jobs that the sheet gives, or its error. It is None after an edit, until it has been read again.
    read: Option<Result<SheetJobs, String>>,
    /// The index of the header as it was last found, so that the table stays still while a heading is retyped.
    header: usize,
    has_been_shown: bool,
}

impl View {
    /// Opens a sheet from a file. The sheet is for the draft, if that is a protocol.
    pub fn open_sheet(&self, path: PathBuf) {
        self.in_background(move || Sheet::read(&path), |view, sheet| view.show_sheet(sheet, None));
    }

    /// Opens the sheet that lies beside a protocol of the library.
    pub fn open_sheet_of(&self, protocol: &str) {
        let (read, protocol) = (crate::messages::ProjectQuery::SheetOf(protocol.into()), protocol.to_owned());
        self.ask(Command::ReadProject(read), |view, sheet: Box<Sheet>| view.show_sheet(*sheet, Some(protocol)));
    }

    pub fn paste_sheet(&mut self, text: &str) {
        match Sheet::parse(text) {
            Ok(mut sheet) => {
                sheet.name = "pasted rows".into();
                self.show_sheet(sheet, None);
            }
            Err(error) => self.message = Some(Err(format!("The clipboard's rows cannot be used: {error}."))),
        }
    }

    fn show_sheet(&mut self, sheet: Sheet, protocol: Option<String>) {
        let protocol = self.protocol_named(protocol.as_deref().unwrap_or(THE_QUEUE));
        self.dialog = Some(Dialog::Sheet(Box::new(SheetDialog {
            sheet,
            protocol,
            read: None,
            header: 0,
            has_been_shown: false,
        })));
    }

    fn protocol_named(&self, name: &str) -> Option<(String, Arc<Queue>)> {
        let plan = &self.state.plan;
        let queue = if name == THE_QUEUE { &plan.queue } else { plan.target.library.get(name).ok()? };
        queue.is_protocol().then(|| (name.to_owned(), queue.clone()))
    }
}

impl SheetDialog {
    pub fn title(&self) -> String {
        format!("Jobs from {}", text::capped(self.sheet.name.clone(), 80))
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        self.choose_protocol(ui, view);
        // In the first frame, a paste is the one that opened the dialog.
        if std::mem::replace(&mut self.has_been_shown, true) {
            self.take_pasted_rows(ui);
        }
        let read = self.read.take().unwrap_or_else(|| match &self.protocol {
            Some((_, protocol)) => self
                .sheet
                .jobs(protocol, &view.state.plan.target.cell)
                .map_err(|error| format!("The sheet cannot be used: {error}.")),
            None => Err("Choose the protocol that each row is to run.".into()),
        });
        self.header = read.as_ref().map_or(self.header, |read| read.header);
        let (mut is_edited, rows) = (self.table(ui, read.as_ref().ok()), self.sheet.rows.len());
        is_edited |= self.questions(ui, read.as_ref().map_or(&[], |read| &read.questions));
        let next = self.outcome(ui, view, &read, is_edited);
        if is_edited || rows != self.sheet.rows.len() {
            ui.ctx().request_repaint();
        } else {
            self.read = Some(read);
        }
        next
    }

    fn choose_protocol(&mut self, ui: &mut Ui, view: &View) {
        let plan = &view.state.plan;
        let saved = plan.target.library.protocols().map(|(name, _)| name);
        let names = plan.queue.is_protocol().then_some(THE_QUEUE).into_iter().chain(saved).map(str::to_owned).collect();
        let chosen = self.protocol.as_ref().map(|(name, _)| name.as_str().into());
        let picked = inputs::line(ui, "protocol", |ui| {
            ui.allocate_ui([280.0, 0.0].into(), |ui| inputs::pick(ui, "protocol", chosen.as_ref(), names, None)).inner
        });
        if let Some(name) = picked {
            self.protocol = view.protocol_named(&text::plain(&name.value));
            self.read = None;
        }
    }

    /// Rows that are pasted while no cell has the focus go below the others.
    fn take_pasted_rows(&mut self, ui: &Ui) {
        let is_typing = ui.ctx().text_edit_focused();
        for event in ui.input(|input| input.events.clone()) {
            if let Event::Paste(text) = event
                && let Some(pasted) = Sheet::parse(&text).ok().filter(|_| !is_typing)
            {
                pasted.rows.into_iter().for_each(|row| self.append(row));
                self.read = None;
            }
        }
    }

    fn append(&mut self, row: SheetRow) {
        let number = self.sheet.rows.last().map_or(1, |last| last.number + 1);
        self.sheet.rows.push(SheetRow { number, ..row });
    }

    /// Draws the open questions about the columns. Returns whether the operator has answered.
    fn questions(&mut self, ui: &mut Ui, questions: &[Question]) -> bool {
        let (colours, before) = (palette(ui), self.sheet.roles.clone());
        for question in questions {
            let how = match question {
                Question::Unmatched { .. } => " Choose in the menu above a column what it fills.",
                Question::YesOrNo { .. } => "",
            };
            noted(ui, icon::WARNING, colours.warning, small(format!("{question}{how}"), colours.text));
            let answers = match question {
                Question::Unmatched { .. } => vec![("Keep as notes", ColumnRole::Note)],
                Question::YesOrNo { .. } => vec![
                    ("Run the rows with yes", ColumnRole::OnlyYes),
                    ("Run the others", ColumnRole::OnlyNo),
                    ("Run them all", ColumnRole::Note),
                ],
            };
            // "Keep as notes" does not answer for a yes/no column, which has a question of its own.
            let has_own = |column: &String| {
                let own = Question::YesOrNo { column: column.clone() };
                *question != own && questions.contains(&own)
            };
            let columns: Vec<&String> = question.columns().iter().filter(|column| !has_own(column)).collect();
            ui.horizontal(|ui| {
                ui.add_space(ANSWER_INDENT);
                for (label, role) in answers.into_iter().filter(|_| !columns.is_empty()) {
                    if Button::new(label).clicked(ui) {
                        self.sheet.roles.extend(columns.iter().map(|column| ((*column).clone(), role.clone())));
                    }
                }
            });
        }
        self.sheet.roles != before
    }

    /// Has the protocol remember what the operator has said of the columns.
    fn remember_columns(&self, view: &View) {
        let roles = self.sheet.roles.clone();
        match self.protocol.as_ref().filter(|_| !roles.is_empty()) {
            Some((name, _)) if name == THE_QUEUE => view.send(Command::Edit(Edit::RememberColumns(roles))),
            Some((name, _)) => {
                let change = ProjectChange::RememberColumns { name: name.clone(), roles };
                view.ask(Command::ChangeProject(change), |_, _: PathBuf| {});
            }
            None => {}
        }
    }

    fn outcome(&mut self, ui: &mut Ui, view: &View, read: &Result<SheetJobs, String>, is_edited: bool) -> Next {
        let colours = palette(ui);
        let is_asking = read.as_ref().is_ok_and(|read| !read.questions.is_empty());
        let (mut faults, remarks) = match read {
            // Faults and remarks depend on the answers, so none is shown while a question is open.
            Ok(_) if is_asking => (Vec::new(), &[][..]),
            Ok(read) => (
                read.bad_cells.iter().take(MOST_BAD_CELLS_LISTED).map(ToString::to_string).collect(),
                &read.remarks[..],
            ),
            Err(error) => (vec![error.clone()], &[][..]),
        };
        let unlisted = read.as_ref().map_or(0, |read| read.bad_cells.len().saturating_sub(MOST_BAD_CELLS_LISTED));
        faults.extend(
            (unlisted > 0 && !is_asking)
                .then(|| format!("{} more are marked in the table.", text::count(unlisted, "bad cell"))),
        );
        faults.iter().for_each(|fault| noted(ui, icon::WARNING, colours.error, small(fault, colours.error)));
        remarks.iter().for_each(|remark| noted(ui, icon::INFO, colours.info, small(remark, colours.text)));
        let attaches = ui.horizontal(|ui| {
            if Button::new("Add a row").icon(icon::ADD).clicked(ui) {
                self.append(SheetRow { number: 0, cells: Vec::new() });
            }
            let attaches = Button::new("Attach to the chat").icon(icon::SPARKLE).clicked(ui);
            muted(ui, "Your edits do not change the file.");
            attaches
        });
        if attaches.inner {
            self.remember_columns(view);
            view.send(Command::AttachSheet(Some(Arc::new(self.sheet.clone()))));
            return Next::Close;
        }
        let jobs = read.as_ref().map_or(&[][..], |read| &read.jobs);

        let label = format!("Add {}", text::count(jobs.len(), "job"));
        buttons(
            ui,
            Button::new(&label).solid(colours.accent).enabled(faults.is_empty() && !is_asking && !is_edited),
            || {
                let Some((name, protocol)) = &self.protocol else { return Next::Stay };
                let source = if name == THE_QUEUE {
                    view.state.draft.origin.proposed_by.clone()
                } else {
                    format!("the protocol {name}")
                };
                let origin =
                    Origin { proposed_by: format!("{source}, with the sheet {}", self.sheet.name), request: None };
                view.send(Command::AddJobs(Box::new(NewJobs {
                    protocol: Queue::clone(protocol),
                    origin,
                    jobs: jobs.to_vec(),
                })));
                self.remember_columns(view);
                Next::Close
            },
        )
    }
}
