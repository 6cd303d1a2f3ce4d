//! This dialog approves several jobs at once. It shows each protocol's steps once, then a table of what differs from
//! job to job, and the warnings. The approval names just the jobs and digests that were on screen.

use crate::timeline::{TimedJob, why_no_overlap};
use std::{collections::HashMap, sync::Arc};

use eframe::egui::{Align2, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};
use indexmap::IndexMap;

use super::{
    Next,
    approval::{Ticks, ask_if_unattended},
    approving_buttons, step_list,
};
use crate::{
    messages::{Command, Job, JobId, JobList, JobsConsent, Refusal, SeenJob},
    queue::{Plan, describe_values},
    text,
    ui::{
        background::Computed,
        finding,
        jobs::{
            self,
            timeline::{self, Forecast},
        },
        style::{
            icon,
            theme::{self, RADIUS, SMALL, palette},
        },
        view::View,
        widgets::{self, Button, muted, noted, small, strong},
    },
    visible,
};

const ROW_HEIGHT: f32 = 24.0;
const MOST_JOBS_NAMED: usize = 6;

pub struct JobsApproval {
    /// The list as it was when the dialog opened, and the latest one that was found to agree with it.
    list: Arc<JobList>,
    compared: Arc<JobList>,
    seen: Vec<SeenJob>,
    groups: Vec<Group>,
    warnings: Vec<String>,
    ticks: Ticks,
    one_at_a_time: bool,
    /// The timeline of these jobs, if they overlap.
    forecast: Computed<(), Forecast>,
}

/// The jobs of one protocol whose steps differ only in their values.
struct Group {
    jobs: Vec<Job>,
    /// The values that all the jobs share, and a row of the others for each job.
    shared: Vec<String>,
    table: Vec<Vec<String>>,
    /// The longest text of each column.
    widest: Vec<String>,
    /// The job whose steps are shown, and its plan.
    chosen: usize,
    plan: Computed<usize, Plan>,
}

impl JobsApproval {
    pub fn new(view: &View) -> Self {
        let list = view.state.jobs.clone();
        let (mut texts, mut by_protocol) =
            (HashMap::<JobId, String>::new(), IndexMap::<String, IndexMap<_, Vec<Job>>>::new());
        let mut warned = IndexMap::<String, Vec<String>>::new();
        for job in jobs::approvable(&list) {
            // Jobs that were added one by one still share a listing if their protocols are the same.
            let text = texts.entry(job.protocol).or_insert_with(|| list.protocol_of(job).queue.to_json().to_string());
            let shape = job.check.as_ref().map(|check| check.shape);
            let index = by_protocol
                .get_index_of(text)
                .unwrap_or_else(|| by_protocol.insert_full(text.clone(), IndexMap::new()).0);
            by_protocol[index].entry(shape).or_default().push(job.clone());
            for finding in job.check.iter().flat_map(|check| view.state.to_acknowledge(&check.findings)) {
                warned
                    .entry(finding::for_approver(finding))
                    .or_default()
                    .extend((!finding.is_note).then(|| list.name_of(job)));
            }
        }
        let seen: Vec<_> = jobs::approvable(&list).filter_map(Job::as_seen).collect();
        let warnings = warned.into_iter().map(|(warning, names)| match names.len() {
            0 => warning,
            count if count == seen.len() && count > 1 => format!("In every job: {warning}"),
            1..=MOST_JOBS_NAMED => format!("In {}: {warning}", text::list(names)),
            count => format!("In {count} jobs, from {} on: {warning}", names[0]),
        });
        let groups =
            by_protocol.into_values().flat_map(IndexMap::into_values).map(|jobs| Group::new(jobs, view)).collect();
        Self {
            warnings: warnings.collect(),
            groups,
            seen,
            compared: list.clone(),
            list,
            ticks: Ticks::default(),
            one_at_a_time: jobs::approvable(&view.state.jobs).any(|job| job.is_alone),
            forecast: Computed::default(),
        }
    }

    pub fn title(&self) -> String {
        format!("Approve {}", text::count(self.seen.len(), "job"))
    }

    fn is_outdated(&mut self, latest: &Arc<JobList>) -> bool {
        if Arc::ptr_eq(&std::mem::replace(&mut self.compared, latest.clone()), latest) {
            return false;
        }
        let now: HashMap<_, _> = latest.jobs.iter().filter_map(Job::as_seen).map(|job| (job.id, job)).collect();
        let is_as_seen = |seen: &SeenJob| {
            now.get(&seen.id).is_some_and(|job| {
                job.digest == seen.digest && job.findings.iter().all(|it| seen.findings.contains(it))
            })
        };
        !self.seen.iter().all(is_as_seen)
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        if self.is_outdated(&view.state.jobs) {
            view.message = Some(Err(Refusal::JobsChangedWhileApproving.to_string()));
            return Next::Close;
        }
        let (colours, list) = (palette(ui), self.list.clone());
        let checks = || self.groups.iter().flat_map(|group| &group.jobs).filter_map(|job| job.check.as_deref());
        let forecast = self.forecast.get(view, (), || {
            let (list, state) = (list.clone(), view.state.clone());
            move || {
                let timed = |job: &Job| {
                    Some((
                        job.id,
                        TimedJob {
                            work: job.work().cloned(),
                            seconds: job.check.as_ref()?.seconds,
                            has_begun: job.rest.is_some(),
                        },
                    ))
                };
                Forecast::of(jobs::approvable(&list).filter_map(timed).collect(), &state, std::time::Instant::now())
            }
        });
        let (can_overlap, why_alone) = (checks().any(|check| check.work.is_some()), why_no_overlap(checks()));
        let overlap = forecast.filter(|it| it.timeline.has_overlap && !self.one_at_a_time);
        let (steps, seconds) = (
            checks().map(|it| it.steps).sum(),
            overlap.map_or(checks().map(|it| it.seconds).sum(), |it| it.timeline.seconds),
        );
        let asking = checks().filter(|check| check.question_after.is_some()).count();
        let (steps, time, place) =
            (text::count(steps, "step"), text::duration(seconds), view.state.plan.target.link.in_words());
        ui.label(widgets::plain(format!("{steps} on {place}, which take about {time}. Each job may run once.")));
        if let Some(forecast) = overlap {
            forecast.timeline.overlap_in_words().into_iter().for_each(|words| _ = ui.label(widgets::plain(words)));
            timeline::show(ui, forecast, &view.state);
        } else if can_overlap && !self.one_at_a_time {
            muted(ui, "While a sample rests, the arm may work for other jobs.");
        }
        if can_overlap {
            ui.checkbox(&mut self.one_at_a_time, widgets::plain("One job at a time"));
        }
        why_alone.into_iter().for_each(|words| _ = muted(ui, words));
        let (mut is_all_shown, room_taken) =
            (forecast.is_some() || !can_overlap, if overlap.is_some() { 170.0 } else { 0.0 });
        for (index, group) in self.groups.iter_mut().enumerate() {
            is_all_shown &= ui.push_id(index, |ui| group.show(ui, view, &list, room_taken)).inner;
        }
        for warning in &self.warnings {
            noted(ui, icon::WARNING, colours.warning, small(warning, colours.text));
        }
        if asking > 0 {
            let words =
                format!("{} will ask a question, and wait until someone answers it.", text::count(asking, "job"));
            noted(ui, icon::QUESTION, colours.warning, small(words, colours.text));
        }
        let first =
            list.in_line().next().map(|job| list.protocol_of(job).queue.start_tool_in(&view.state.plan.target.cell));
        let asked_tool = first.filter(|_| view.state.readiness.needs_tool_confirmed && !view.state.is_at_work());
        if let Some(tool) = asked_tool {
            let why = "The cell does not know which tool is fitted, so it will assume the first job's. If that is wrong, \
                 the tool can come off and fall. Look at the arm.";
            noted(ui, icon::QUESTION, colours.warning, small(why, colours.text));
            ui.checkbox(
                &mut self.ticks.tool_confirmed,
                widgets::plain(format!("I have looked: the fitted tool is {tool}")),
            );
        }
        ask_if_unattended(ui, view, &mut self.ticks.is_unattended);
        // Jobs that join a running list start by themselves, so the button must say so.
        let label = match (view.state.jobs.runs_on, self.warnings.is_empty()) {
            (true, _) => "Approve, to run in turn",
            (false, true) => "Approve these jobs",
            (false, false) => "Acknowledge and approve",
        };
        let is_seen = widgets::has_been_on_screen(ui, "approve jobs", (Arc::as_ptr(&list), label));
        let is_ready = is_all_shown && is_seen && (self.ticks.tool_confirmed || asked_tool.is_none());
        approving_buttons(ui, Button::new(label).solid(colours.accent).enabled(is_ready), || {
            let confirmed_tool = asked_tool.map(str::to_owned);
            view.send(Command::ApproveJobs(JobsConsent {
                jobs: self.seen.clone(),
                confirmed_tool,
                is_yes_flag: false,
                is_unattended: self.ticks.is_unattended,
                one_at_a_time: self.one_at_a_time,
            }));
            Next::Close
        })
    }
}

impl Group {
    fn new(jobs: Vec<Job>, view: &View) -> Self {
        let (list, cell) = (&view.state.jobs, &view.state.plan.target.cell);
        let values: Vec<_> = jobs
            .iter()
            .map(|job| {
                let mut values = describe_values(&list.protocol_of(job).queue, &job.details, cell);
                values.extend(job.check.as_ref().and_then(|check| check.wells_in_words()));
                values
            })
            .collect();
        let is_shared: Vec<bool> =
            (0..values[0].len()).map(|at| values.iter().all(|it| it.get(at) == values[0].get(at))).collect();
        let part = |values: &[String], wanted: bool| -> Vec<String> {
            values
                .iter()
                .zip(&is_shared)
                .filter(|(_, is_shared)| **is_shared == wanted)
                .map(|(it, _)| it.clone())
                .collect()
        };
        let row = |(job, values): (&Job, &Vec<String>)| {
            let size = job
                .check
                .iter()
                .flat_map(|check| [text::count(check.steps, "step"), format!("~{}", text::duration(check.seconds))]);
            [list.name_of(job)]
                .into_iter()
                .chain(part(values, false))
                .chain(size)
                .map(|it| visible::in_row(&it))
                .collect()
        };
        let table: Vec<Vec<String>> = jobs.iter().zip(&values).map(row).collect();
        let widest =
            (0..table[0].len()).filter_map(|at| table.iter().filter_map(|row| row.get(at)).max_by_key(|it| it.len()));
        Self {
            shared: part(&values[0], true),
            widest: widest.cloned().collect(),
            table,
            jobs,
            chosen: 0,
            plan: Computed::default(),
        }
    }

    /// Returns whether the steps on screen are those of the digest that would be approved.
    fn show(&mut self, ui: &mut Ui, view: &View, list: &Arc<JobList>, room_taken: f32) -> bool {
        let job = &self.jobs[self.chosen];
        let plan = self.plan.get(view, self.chosen, || {
            let (list, job, target) = (list.clone(), job.clone(), view.state.plan.target.clone());
            move || list.plan_of(&job, &target)
        });
        let Some(plan) = plan else { return false };
        let protocol = plan.queue.name.as_deref().unwrap_or("The steps");
        let rest = job
            .check
            .as_ref()
            .and_then(|check| check.continues_in_words())
            .map(|words| format!(": {words}"))
            .unwrap_or_default();
        ui.label(strong(ui, format!("{protocol}, as for {}{}{rest}", list.name_of(job), plan.starting_with())));
        step_list::show(ui, plan, None, (ui.ctx().content_rect().height() - 510.0 - room_taken).clamp(120.0, 330.0));
        let is_as_checked = plan.digest == job.check.as_ref().and_then(|check| check.digest);
        if !is_as_checked {
            ui.label(small("The cell has just changed. Cancel, and look again.", palette(ui).error));
        }
        if !self.shared.is_empty() {
            muted(ui, format!("In every job: {}", self.shared.join(" · ")));
        }
        if self.jobs.len() > 1 {
            muted(ui, "What differs. Select a job to see its own steps.");
            self.table(ui);
        }
        is_as_checked
    }

    fn table(&mut self, ui: &mut Ui) {
        let (colours, font) = (palette(ui), theme::regular(SMALL));
        let width = |text: &String| {
            ui.painter().layout_no_wrap(text.clone(), font.clone(), colours.text).size().x * 1.15 + 28.0
        };
        let widths: Vec<f32> = self.widest.iter().map(width).collect();
        widgets::padded(6, 6).fill(colours.well).corner_radius(RADIUS).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let height = super::footer::list_height(ui, ROW_HEIGHT * 6.5);
            let area = ScrollArea::both().id_salt("jobs").max_height(height).min_scrolled_height(height);
            area.auto_shrink([false, true]).show_rows(ui, ROW_HEIGHT, self.table.len(), |ui, in_view| {
                for index in in_view {
                    let size = vec2(ui.available_width().max(widths.iter().sum()), ROW_HEIGHT);
                    let ((rect, response), cells) = (ui.allocate_exact_size(size, Sense::click()), &self.table[index]);
                    response.widget_info(|| {
                        WidgetInfo::selected(Role::ListItem, true, index == self.chosen, cells.join(", "))
                    });
                    if index == self.chosen || response.hovered() {
                        ui.painter().rect_filled(rect, RADIUS - 2, colours.selected);
                    }
                    widgets::focus_ring(ui, &response);
                    let mut at = rect.left_center() + vec2(8.0, 0.0);
                    for (column, (text, width)) in cells.iter().zip(&widths).enumerate() {
                        let ink = if column + 2 < cells.len() { colours.strong } else { colours.muted };
                        ui.painter().text(at, Align2::LEFT_CENTER, text, font.clone(), ink);
                        at.x += width;
                    }
                    if response.clicked() {
                        self.chosen = index;
                    }
                }
            });
        });
    }
}
