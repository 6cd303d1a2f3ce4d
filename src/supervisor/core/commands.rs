//! This module checks each command against `rules`, and passes it to the part of the supervisor that handles it.

use std::time::Instant;

use super::{
    Core,
    consequences::Event,
    rules::{Answered, Kind, Order, Sender, may_send, rule_of},
};
use crate::{
    chat::{Chat, ChatCommand},
    messages::{Answer, Command, Entry, ForAgent, HistoryQuery, LedgerReport, Peer, ProjectChange, Refusal, Role},
    project::{ModelSettings, SettingChange, StationEdit},
    queue::Scope,
    supervisor::{
        clients::Handover,
        events::{Asker, Effect, FileTask, WorkFn, WorkResult},
        robot::RobotRequest,
        store::{ChatWrite, Write},
    },
};

/// Where the answer to a command comes from.
enum Reply {
    Now(Answer),
    AfterWork(WorkFn),
    FromFiles(FileTask),
}

impl Core {
    pub(super) fn receive(&mut self, mut asker: Asker, command: Command, now: Instant) {
        asker.peer.name = self.clients.present_name(&asker.peer);
        if let Err(refusal) = self.admit(&asker.peer, &command) {
            return self.clients.answer(asker, Err(refusal), &mut self.out);
        }
        match rule_of(&command).order {
            Order::AtOnce => self.carry_out(asker, command, now),
            Order::Twice if !self.pending.is_empty() => {
                _ = self.apply(command.clone(), &asker.peer, now);
                self.pending.join_line(asker, command);
            }
            Order::InLine | Order::AfterCheck | Order::Twice => self.pending.join_line(asker, command),
        }
    }

    /// Checks that the client may send this command. If it needs control and nobody holds that, the sender gets it.
    fn admit(&mut self, peer: &Peer, command: &Command) -> Result<(), Refusal> {
        let not_allowed = Err(Refusal::NotAllowed { role: peer.role });
        if !may_send(peer.role, command) {
            return not_allowed;
        }
        match rule_of(command).sender {
            Sender::OwnAgent if !self.agent.is(peer) => return not_allowed,
            Sender::Proposer if self.agent.is(peer) && self.agent.missed_end_of_turn() => {
                return Err(Refusal::TurnEnded);
            }
            Sender::Holder | Sender::ProposerOrHolder if peer.role == Role::Operator => {
                self.clients.require_control(peer, &mut self.out)?;
            }
            Sender::Anyone
            | Sender::Proposer
            | Sender::OwnAgent
            | Sender::Operator
            | Sender::Holder
            | Sender::ProposerOrHolder => {}
        }
        if peer.is_remote && reaches_outside_project(command, self.agent.shown().settings.model.as_ref()) {
            return Err(Refusal::OnlyAtServer);
        }
        Ok(())
    }

    pub(super) fn carry_out(&mut self, asker: Asker, command: Command, now: Instant) {
        let answered = rule_of(&command).answered;
        if answered != Answered::Quietly && self.clients.speaks_for_operator(&asker.peer) {
            self.out.clear_notice();
        }
        match (self.apply(command, &asker.peer, now), answered) {
            (Ok(Reply::AfterWork(task)), _) => self.pending.begin_work_for(asker, task, &mut self.out),
            (Ok(Reply::FromFiles(task)), _) => self.out.push(Effect::Files(asker, task)),
            (Ok(Reply::Now(answer)), Answered::WhenDone) => self.clients.answer(asker, Ok(answer), &mut self.out),
            (Ok(Reply::Now(answer)), Answered::WhenStored) => {
                self.clients.answer_once_stored(asker, answer, &mut self.out)
            }
            (Ok(Reply::Now(answer)), Answered::Quietly) => self.out.push(Effect::Answer(asker, Ok(answer))),
            (Err(refusal), _) => self.clients.answer(asker, Err(refusal), &mut self.out),
        }
    }

    /// Does what the command says, and then what follows from it.
    fn apply(&mut self, command: Command, peer: &Peer, now: Instant) -> Result<Reply, Refusal> {
        let kind = rule_of(&command).kind;
        let reply = self.dispatch(command, peer, now)?;
        if let Kind::Is(action) = kind {
            self.react_to(Event::Person(action, &peer.name));
        }
        Ok(reply)
    }

    fn dispatch(&mut self, command: Command, peer: &Peer, now: Instant) -> Result<Reply, Refusal> {
        let (by, out) = (&*peer.name, &mut self.out);
        let answer = |result: Result<Answer, Refusal>| result.map(Reply::Now);
        match command {
            Command::Stop => self.runner.stop(by, now),
            Command::ReadHistory(query) => return Ok(self.read_history(query)),
            Command::ReadProject(query) => return Ok(Reply::FromFiles(FileTask::Project(query))),
            Command::SurveyGraph => return Ok(Reply::FromFiles(FileTask::Survey)),
            Command::WatchCamera(is_watching) => self.camera.set_watching(peer.id, is_watching),

            Command::Propose { proposal, revision, turn, origin } => {
                return self.propose(proposal, revision, turn, origin, peer).map(Reply::AfterWork);
            }
            Command::RequestRun { prompt } => return answer(self.request_run(prompt, peer, now)),
            Command::ProposeJobs(jobs) => return answer(self.propose_jobs(*jobs, peer).map(Answer::JobsAdded)),
            Command::Submit(job) => {
                return answer(self.submissions.submit(*job, peer, &mut self.jobs).map(Answer::Submitted));
            }
            Command::Retract(job) => self.submissions.retract(job, peer, &mut self.jobs, out)?,
            Command::Report(report) => self.agent.take_report(*report, out),

            Command::AskForControl => self.clients.ask_for_control(peer, out),
            Command::TakeControl => {
                let handover = self.clients.take_control(peer, out);
                self.follow_handover(handover);
            }
            Command::SetName(name) => self.clients.rename(peer, &name)?,
            Command::GiveControl { to, yes } => {
                let handover = self.clients.give_control(to, yes, by, out);
                self.follow_handover(handover);
            }
            Command::SetMode(mode) => self.agent.set_mode(mode, by, out),
            Command::GivePermit(consent) => {
                let check = self.permits.check(*consent, by, self.draft.target());
                return Ok(Reply::AfterWork(Box::new(|| WorkResult::Permit(check()))));
            }
            Command::EndPermit(id) => self.permits.end(id, by, out)?,

            Command::Say(_) | Command::Diagnose { .. } | Command::RetryTurn if self.agent.client().is_none() => {
                return Err(Refusal::NoAgent);
            }
            Command::Say(text) => self.say(text, by),
            Command::Diagnose { question, journal } => self.agent.tell(ForAgent::Diagnose { question, journal }, out),
            Command::Reply { prompt, answer } => self.agent.tell(ForAgent::Reply { prompt, answer }, out),
            Command::AllowTool { prompt, allow } => self.agent.answer_prompt(prompt, allow, out),
            Command::AttachSheet(sheet) => self.agent.attach_sheet(sheet),
            Command::RetryTurn => self.agent.tell(ForAgent::RetryTurn, out),
            Command::OpenChat(chat) => self.open_chat(chat),
            Command::RenameChat(id, title) => out.write(Write::Chat(ChatWrite::Rename(id, title))),
            Command::DeleteChat(id) => {
                if self.agent.is_in_chat(id) {
                    self.open_chat(None);
                }
                self.agent.delete_chat(id, &mut self.out);
            }
            Command::Choose(choice) => self.agent.choose(choice, out),
            Command::StartServer(server) => self.agent.tell(ForAgent::StartServer(server), out),
            Command::ReloadInstructions => self.agent.tell(ForAgent::ReloadInstructions, out),
            Command::TestModel { id, settings } => self.agent.tell(ForAgent::TestModel { id, settings }, out),

            Command::Load { queue, source } => {
                self.draft.load(queue, Scope::default(), source);
                self.runner.forget_last_run();
            }
            Command::Edit(edit) => self.draft.edit(edit, self.runner.cell().tool(), false),
            Command::Amend(edit) => self.draft.edit(edit, self.runner.cell().tool(), true),
            Command::Undo => self.draft.undo(),
            Command::Redo => self.draft.redo(),
            Command::RejectAgentChange => self.draft.reject_agent_change(),
            Command::SetScope(scope) => self.draft.set_scope(self.as_continuation(scope)),
            Command::Continue { run, skips } => {
                return Ok(self.continue_run(run, skips)?.map_or(Reply::Now(Answer::Done), Reply::AfterWork));
            }
            Command::GiveUp { run } => self.give_up(run, by)?,

            Command::AddJobs(jobs) => return answer(self.jobs.add(*jobs).map(Answer::JobsAdded)),
            Command::EditJobs(edit) => {
                self.submissions.guard(&edit)?;
                self.jobs.edit_and_record(edit, by, out)?;
            }
            Command::ApproveJobs(consent) => self.approve_jobs(consent, by)?,
            Command::RunJobs => self.run_jobs()?,
            Command::RunJobsAfter(run) => {
                self.jobs.require_may_follow(run)?;
                self.run_jobs()?;
            }

            Command::Approve(consent) => self.approve_draft(consent, by, now)?,
            Command::WithdrawApproval => self.approval.withdraw(),
            Command::Run => return answer(self.run_for_operator(now).map(Answer::RunStarted)),
            Command::RunThenJobs => return answer(self.run_then_jobs(now).map(Answer::RunStarted)),
            Command::RunManual(step) => return answer(self.start_manual(*step, by, now).map(Answer::RunStarted)),
            Command::Pause if self.runner.is_running() => self.runner.pause(by, None),
            Command::Pause => self.react_to(Event::PauseBetweenJobs),
            Command::Resume => self.runner.resume(None, by, now)?,
            Command::ResumeFrom { run, pause } => self.runner.resume(Some((run, pause)), by, now)?,
            Command::Answer { question, yes } => self.runner.answer(question, yes, by, now),
            Command::Jog { question, jog } => self.runner.jog(question, jog, by, now)?,
            Command::DeclareTool { tool } => {
                self.require_rest_and_tool(&tool)?;
                self.runner.declare_tool(&tool, &self.draft.target().cell, by)?;
            }
            Command::Settle { tool } => {
                self.require_rest_and_tool(&tool)?;
                self.runner.settle(&tool, &self.draft.target().cell, by)?;
            }
            Command::Correct(correction) => self.correct(correction, by)?,

            Command::FailNextStep(error) => out.ask_robot(RobotRequest::FailNextStep(error)),
            Command::Simulate(typed) => {
                let read = self.draft.target().cell.read_simulated_values(&typed);
                let (name, values) = read.map_err(|why| Refusal::NotSimulated { why: why.into() })?;
                out.ask_robot(RobotRequest::Simulate(name, values));
            }
            Command::Capture => out.ask_robot(RobotRequest::Capture),
            Command::DismissRun => self.runner.forget_last_run(),
            Command::SaveNotes { run, .. } if !self.runner.run_exists(run) => return Err(Refusal::NoSuchRun { run }),
            Command::SaveNotes { run, text } => {
                out.write(Write::Entry(Some(run), Entry::Notes { text, by: by.into() }))
            }
            Command::ChangeProject(mut change) => {
                if matches!(change, ProjectChange::Reload | ProjectChange::AddToSettings(_)) {
                    self.may_reload()?;
                }
                if let ProjectChange::Station(edit) = &mut change {
                    // A live run would go on with the station where it was.
                    self.require_rest()?;
                    if let StationEdit::Move(moved) = &mut **edit {
                        (moved.by, moved.at) = (by.into(), format!("{:.0}", jiff::Timestamp::now()));
                    }
                }
                return Ok(Reply::FromFiles(FileTask::Change(change)));
            }
            Command::Close => out.push(Effect::Close),

            // These commands have no effect other than the event that `rules` gives them.
            Command::Interrupt | Command::StopAfterJob | Command::DismissNotice => {}
        }
        answer(Ok(Answer::Done))
    }

    fn read_history(&self, query: HistoryQuery) -> Reply {
        let cell = self.runner.cell();
        // The store is out of date while it cannot be written. The ledger must still be readable, so it is answered
        // from memory.
        if cell.journal_is_failing && matches!(&query, HistoryQuery::Ledger(of) if *of == self.out.cell_and_link()) {
            let (ledger, unfinished) = (cell.ledger.clone(), self.draft.target().unfinished.to_vec());
            return Reply::Now(Answer::Ledger(LedgerReport { ledger, unfinished, moves: Vec::new() }));
        }
        Reply::FromFiles(FileTask::History(query))
    }

    fn follow_handover(&mut self, handover: Option<Handover>) {
        handover.iter().for_each(|handover| self.react_to(Event::ControlMoved(handover)));
    }

    /// Passes the operator's text on to the agent. A chat command that changes what the agent may do is carried out
    /// here instead, because that is the operator's decision.
    fn say(&mut self, text: String, by: &str) {
        match ChatCommand::parse(&text) {
            Some(Ok(ChatCommand::Mode(Some(mode)))) if mode != self.agent.shown().mode => {
                self.agent.set_mode(mode, by, &mut self.out);
            }
            Some(Ok(ChatCommand::New)) => self.open_chat(None),
            _ => self.agent.tell(ForAgent::Say(text), &mut self.out),
        }
    }

    fn open_chat(&mut self, chat: Option<Box<Chat>>) {
        if chat.as_ref().is_none_or(|chat| !self.agent.is_in_chat(chat.id)) {
            self.react_to(Event::ChatLeft);
            self.agent.open_chat(chat, &mut self.out);
        }
    }

    fn require_rest_and_tool(&self, tool: &str) -> Result<(), Refusal> {
        if !self.draft.target().cell.tools.contains_key(tool) {
            return Err(Refusal::NoSuchTool { tool: tool.into() });
        }
        self.require_rest()
    }
}

/// A setting can name a path, or an address to which the server would send a key from its environment. A client from
/// outside may not choose either, nor declare a step, nor close the server.
fn reaches_outside_project(command: &Command, model: Option<&ModelSettings>) -> bool {
    let reach = |model: Option<&ModelSettings>| {
        model.map(|it| [&it.base_url, &it.api_key_env, &it.aws_profile].map(Clone::clone)).unwrap_or_default()
    };
    let own @ [base_url, api_key_env, _] = &reach(model);
    let is_safe = |(keys, value): &SettingChange| match keys.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["tools", _] | ["mcp", _, "permission"] | ["model", "provider" | "name"] => true,
        ["model"] => value.is_none() && own.iter().all(Option::is_none),
        ["model", "base_url"] => value == base_url,
        ["model", "api_key_env"] => value == api_key_env,
        _ => false,
    };
    matches!(command, Command::Close | Command::ChangeProject(ProjectChange::AddToSettings(_)))
        || matches!(command, Command::ChangeProject(ProjectChange::Settings(changes)) if !changes.iter().all(is_safe))
        || matches!(command, Command::TestModel { settings, .. } if reach(settings.as_ref()) != *own)
}
