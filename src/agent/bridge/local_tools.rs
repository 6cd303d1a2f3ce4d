//! This module carries out a call to one of cellpilot's own tools, once the gate has allowed it.

use super::{
    Agent,
    answers::samples_output,
    calls::{refuse, wrong_arguments},
    changes::Proposed,
    execute::run_facts,
    jobs::jobs_added,
    paging::first_wanted,
    proposals::faulty_proposal,
    reading,
    worker::{Awaiting, Called, Worker},
};
use crate::{
    agent::cell_facts,
    messages::{Answer, Command, LinkState, ProjectQuery, PromptKind, Refusal},
    queue::Unfinished,
    text,
    tools::{JobsProposal, LocalTool, Mode, ToolOutput},
};
use std::time::Instant;

use serde_json::{Map, Value, json};

const MOST_CHOICES: usize = 12;
const MOST_LINES_OF_CHANGE: usize = 200;

impl Agent {
    pub(super) fn local_tool(
        &mut self,
        worker: &mut Worker,
        tool: LocalTool,
        arguments: Map<String, Value>,
        now: Instant,
    ) -> Called {
        let text = |name: &str| arguments.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        Called::Done(match tool {
            // These tools use the draft's plan, so they wait until the latest change has been checked.
            LocalTool::GetCurrentTasks
            | LocalTool::ProposeTasks
            | LocalTool::EditTasks
            | LocalTool::ClearProposedTasks
                if self.state.draft.is_checking =>
            {
                return Called::Waits(Awaiting::Check);
            }
            LocalTool::ListSavedQueues => {
                return self.ask_supervisor(tool, Command::ReadProject(ProjectQuery::Library));
            }
            LocalTool::ReadSavedQueue => return self.ask_supervisor(tool, reading::read_saved_queue(&text("name"))),
            LocalTool::SearchHistory => {
                return self.ask_supervisor(tool, reading::search_history(&arguments, &self.state.plan.target.cell));
            }
            LocalTool::AskSubagents => return self.ask_subagents(worker, arguments.get("questions"), now),
            LocalTool::AskUser if text("question").is_empty() => return refuse("question is missing."),
            LocalTool::AskUser => {
                let choices = arguments.get("choices").and_then(Value::as_array).into_iter().flatten().map(text::plain);
                return self.ask_operator(
                    tool.name(),
                    text("question"),
                    PromptKind::Question(choices.take(MOST_CHOICES).collect()),
                );
            }
            LocalTool::GetCell => self.get_cell(),
            LocalTool::GetSamples => return self.ask_supervisor(tool, self.read_samples()),
            LocalTool::LookAtCamera => self.look_at_camera(now),
            LocalTool::Help => self.help(&worker.duty, &text("topic")),
            LocalTool::ChangeJobs => {
                let request = worker.origin.request.as_deref().unwrap_or_default();
                return self.offer_change(tool, self.change_jobs(arguments, request));
            }
            LocalTool::MapSheet => return self.offer_change(tool, self.map_sheet(arguments)),
            LocalTool::SaveProtocol => return self.offer_change(tool, self.save_protocol(arguments)),
            LocalTool::ProposePose => return self.offer_change(tool, self.propose_pose(arguments)),
            LocalTool::ProposeOffset => return self.offer_change(tool, self.propose_offset(arguments)),
            LocalTool::ProposeSettings => return self.offer_change(tool, self.propose_settings(text("toml"))),
            LocalTool::GetCurrentTasks => self.get_current_tasks(worker, first_wanted(&arguments)),
            LocalTool::GetJobs => self.get_jobs(first_wanted(&arguments)),
            LocalTool::ReadSheet => self.read_sheet(first_wanted(&arguments)),
            LocalTool::ListProtocols => self.list_protocols(),
            LocalTool::EditTasks => match self.read_edits(arguments) {
                Ok(proposal) => return self.change_queue(worker, Some(proposal)),
                Err(output) => output,
            },
            LocalTool::ProposeJobs => match JobsProposal::parse(arguments) {
                Ok(proposal) => return self.propose_jobs(worker, proposal),
                Err(cause) => wrong_arguments(cause),
            },
            LocalTool::ProposeTasks | LocalTool::CheckDraft => match self.read_proposal(arguments) {
                Ok(draft) if tool == LocalTool::CheckDraft => self.check_draft(draft),
                Ok(proposal) => return self.change_queue(worker, Some(proposal)),
                Err(output) => output,
            },
            LocalTool::ClearProposedTasks => return self.change_queue(worker, None),
            LocalTool::LoadSkill => self.load_skill(&text("name"), &text("file")),
            LocalTool::EnterPlanMode => return self.ask_supervisor(tool, Command::SetMode(Mode::Plan)),
            LocalTool::ExecuteQueue => return self.execute_queue(),
        })
    }

    fn offer_change(&mut self, tool: LocalTool, proposed: Proposed) -> Called {
        match proposed {
            Ok((_, change)) if change.lines.is_empty() => refuse("That would change nothing."),
            Ok((_, change)) if change.lines.len() > MOST_LINES_OF_CHANGE => refuse(format!(
                "The operator cannot check more than {MOST_LINES_OF_CHANGE} lines at once. Propose it in parts."
            )),
            Ok((about, change)) => self.ask_operator(tool.name(), about, PromptKind::Change(change.into())),
            Err(why) => refuse(why),
        }
    }

    /// Finishes a local tool's call with what the supervisor answered.
    pub(super) fn take_answer(&self, worker: &Worker, tool: LocalTool, result: Result<Answer, Refusal>) -> Called {
        Called::Done(match (tool, result) {
            (_, Ok(Answer::Run(record))) if record.summary.cell_id != self.state.plan.target.cell.id => {
                ToolOutput::error(format!("Run {} was on another cell.", record.summary.id))
            }
            (LocalTool::ListSavedQueues | LocalTool::SearchHistory, result) => reading::output(result, None),
            (LocalTool::ReadSavedQueue, result) => reading::output(result, worker.calls[0].arguments["name"].as_str()),
            (_, Err(Refusal::FaultyProposal { findings })) => faulty_proposal(&findings),
            (_, Err(refusal)) => ToolOutput::error(refusal.to_string()),
            (LocalTool::ExecuteQueue, Ok(answer)) => return self.run_requested(answer),
            (LocalTool::EnterPlanMode, Ok(_)) => {
                ToolOutput::new(json!({"mode": Mode::Plan.name()}).to_string(), "now in Plan mode")
            }
            (_, Ok(Answer::Samples(all))) => {
                samples_output(&all, worker.calls[0].arguments["name"].as_str().unwrap_or_default())
            }
            (_, Ok(Answer::JobsAdded(count))) => jobs_added(count),
            (_, Ok(_)) => self.queue_changed(),
        })
    }

    /// `file` is empty for the skill's own instructions.
    fn load_skill(&self, name: &str, file: &str) -> ToolOutput {
        let is_ticked = !self.chat.choices.unticked_skills.contains(name);
        let skill = self.instructions.skills.iter().find(|skill| skill.name == name && is_ticked);
        let Some((text, files)) = skill.and_then(|skill| Some((skill.text.as_ref().ok()?, &skill.files))) else {
            return ToolOutput::error(format!("This chat has no skill \"{name}\"."));
        };
        let names = text::list(files.keys());
        match files.get(file.trim_start_matches("./")) {
            Some(Ok(text)) => ToolOutput::new(text.clone(), format!("{name}, {file}")),
            Some(Err(error)) => ToolOutput::error(format!("{file}: {error}.")),
            None if !file.is_empty() && file != "SKILL.md" => {
                ToolOutput::error(format!("The skill has no file {file}. It has: {names}."))
            }
            None if files.is_empty() => ToolOutput::new(text.clone(), name),
            None => ToolOutput::new(format!("{text}\n\nIts files, which load_skill reads too: {names}."), name),
        }
    }

    fn get_cell(&self) -> ToolOutput {
        let (target, state) = (&self.state.plan.target, &self.state.cell);
        let mut facts = cell_facts(&target.cell);
        let live = [
            ("link", json!(target.link.name())),
            ("connected", json!(state.link == LinkState::Ready)),
            ("fitted_tool", json!(state.tool().filter(|_| target.cell.has_tools()))),
            ("joints_deg", json!(state.live_joints())),
            ("doubts", json!(state.ledger.doubts)),
            ("ledger", state.ledger.to_json(&target.cell)),
            ("signal_values", target.cell.signals.keys().map(|name| (name, state.signal_as_json(name))).collect()),
            ("attached_sheet", json!(self.state.sheet.as_ref().map(|sheet| &sheet.name))),
            ("unfinished_runs", target.unfinished.iter().map(unfinished_facts).collect()),
            ("run", json!(self.state.run.as_ref().map(|run| run_facts(&run.facts(), &target.cell)))),
        ];
        facts.extend(live.map(|(key, value)| (key.to_owned(), value)));
        let tool = match state.tool() {
            _ if !target.cell.has_tools() => text::count(target.cell.declared.len(), "step type"),
            tool => tool.map_or("tool unknown".into(), |tool| format!("{tool} fitted")),
        };
        ToolOutput::new(
            Value::Object(facts).to_string(),
            format!("{tool}, {}", text::count(target.cell.poses.len(), "pose")),
        )
    }
}

fn unfinished_facts(run: &Unfinished) -> Value {
    let (completed, total) = (run.count().completed, run.count().total);
    json!({"run": run.id, "title": run.title, "completed": completed, "total": total, "next_step": run.next_step})
}
