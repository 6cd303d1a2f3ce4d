//! This module decides what each command does, and when it is carried out.
//!
//! A command that needs the draft's plan waits until the draft has been checked. Later commands about the draft or the
//! run wait behind it, so they take effect in the order in which they were sent. Stop never waits.

use std::time::Instant;

use super::{
    approval::{ApprovedJob, Approver},
    core::Core,
    events::{Asker, Effect, FileTask},
    robot::RobotRequest,
    store::{ChatWrite, Write},
};
use crate::{
    messages::{
        Answer, CellAndLink, Command, Consent, Entry, ForAgent, HistoryQuery, LedgerReport, Peer, Refusal, Role,
    },
    queue::{Edit, RunId, Scope},
};

#[derive(PartialEq)]
enum Turn {
    AtOnce,
    InOrder,
    AfterTheCheck,
}

fn turn_of(command: &Command) -> Turn {
    use Command::*;
    match command {
        Approve(_) | Run | RunThenJobs | RequestRun { .. } | Propose { .. } | Continue { .. } | GivePermit(_) => {
            Turn::AfterTheCheck
        }
        Load { .. } | Edit(_) | Amend(_) | Undo | Redo | RejectAgentChange | SetScope(_) | GiveUp { .. } => {
            Turn::InOrder
        }
        WithdrawApproval | Resume | ResumeFrom { .. } | Answer { .. } | DeclareTool { .. } | Settle { .. } => {
            Turn::InOrder
        }
        Pause | StopAfterJob | Correct(_) => Turn::InOrder,
        FailNextStep(_) | DismissRun | RunJobs | RunJobsAfter(_) => Turn::InOrder,
        _ => Turn::AtOnce,
    }
}

impl Core {
    pub(super) fn receive(&mut self, mut asker: Asker, command: Command, now: Instant) {
        if let Some(known) = self.control.clients.iter().find(|client| client.id == asker.peer.id) {
            asker.peer.name = known.name.clone();
        }
        if let Err(refusal) = self.admit(&asker.peer, &command) {
            return self.answer(asker, Err(refusal));
        }
        match command {
            Command::Propose { .. } | Command::ProposeJobs(_) | Command::RequestRun { .. }
                if self.is_agent(&asker.peer) && self.agent.missed_end_of_turn() =>
            {
                self.answer(asker, Err(Refusal::TurnEnded))
            }
            // The window sends this by itself, so it must not clear the operator's notice.
            Command::WatchCamera(is_watching) => {
                self.camera.set_watching(asker.peer.id, is_watching);
                self.effects.push(Effect::Answer(asker, Ok(Answer::Done)));
            }
            // The store lags behind while it cannot be written, and the ledger is too important to go without.
            Command::ReadHistory(HistoryQuery::Ledger(of))
                if self.runner.cell().journal_is_failing && of == CellAndLink::of(self.draft.target()) =>
            {
                let (ledger, unfinished) = (self.runner.cell().ledger.clone(), self.draft.target().unfinished.to_vec());
                let report = LedgerReport { ledger, unfinished, moves: Vec::new() };
                self.effects.push(Effect::Answer(asker, Ok(Answer::Ledger(report))));
            }
            Command::ReadHistory(query) => self.effects.push(Effect::Files(asker, FileTask::History(query))),
            Command::ReadProject(query) => self.effects.push(Effect::Files(asker, FileTask::Project(query))),
            Command::ChangeProject(change) => self.effects.push(Effect::Files(asker, FileTask::Change(change))),
            _ if turn_of(&command) == Turn::AtOnce => self.carry_out(asker, command, now),
            // These two must not wait while the list goes on to its next job. They also keep their turn, in case the
            // command that they are meant to hold back is itself still waiting.
            Command::Pause | Command::StopAfterJob if !self.waiting.is_empty() || self.in_progress.is_some() => {
                _ = self.command(command.clone(), &asker.peer, now);
                self.wait_in_line(asker, command);
            }
            _ => self.wait_in_line(asker, command),
        }
    }

    fn wait_in_line(&mut self, asker: Asker, command: Command) {
        match asker.peer.role {
            // The operator may be withdrawing or editing just what the agent is waiting to run, so they go first.
            Role::Operator => {
                let place = self.waiting.iter().take_while(|(earlier, _)| earlier.peer.role == Role::Operator).count();
                self.waiting.insert(place, (asker, command));
            }
            _ => self.waiting.push_back((asker, command)),
        }
    }

    /// At the end no check is waited for, so that the edits which stand behind one are still made and saved.
    pub(super) fn give_up_waiting_for_checks(&mut self) {
        let is_pointless =
            |command: &Command| turn_of(command) == Turn::AfterTheCheck || matches!(command, Command::RunJobs);
        self.refuse_waiting(|_, command| is_pointless(command), Refusal::Closed);
        self.drop_work(|_| true, Refusal::Closed);
    }

    pub(super) fn next_waiting(&mut self) -> Option<(Asker, Command)> {
        let (is_free, is_checking) = (self.in_progress.is_none(), self.is_checking());
        self.waiting.pop_front_if(|(_, command)| is_free && !(is_checking && turn_of(command) == Turn::AfterTheCheck))
    }

    pub(super) fn refuse_waiting(&mut self, is_refused: impl Fn(&Asker, &Command) -> bool, refusal: Refusal) {
        for (asker, command) in std::mem::take(&mut self.waiting) {
            if is_refused(&asker, &command) {
                self.answer(asker, Err(refusal.clone()));
            } else {
                self.waiting.push_back((asker, command));
            }
        }
    }

    /// Answers a command. If the operator in control is refused, the reason is also shown as the notice.
    pub(super) fn answer(&mut self, asker: Asker, result: Result<Answer, Refusal>) {
        if self.speaks_for_operator(&asker.peer) {
            self.commands_handled += 1;
            if let Some(refusal) = result.as_ref().err().filter(|refusal| !refusal.is_private()) {
                self.notice = Some(refusal.to_string());
            }
        }
        self.effects.push(Effect::Answer(asker, result));
    }

    fn speaks_for_operator(&self, peer: &Peer) -> bool {
        peer.role == Role::Operator && self.control.other_holder(peer).is_none()
    }

    pub(super) fn carry_out(&mut self, asker: Asker, command: Command, now: Instant) {
        if self.speaks_for_operator(&asker.peer) {
            self.notice = None;
        }
        let ticket = self.ticket;
        let (needs_work, is_stored) = (turn_of(&command) == Turn::AfterTheCheck, command.is_stored());
        match self.command(command, &asker.peer, now) {
            // The command has begun work off the loop, and is answered when that is done.
            Ok(_) if needs_work && self.ticket != ticket => self.in_progress = Some(asker),
            Ok(answer) if is_stored => {
                self.commands_handled += u64::from(self.speaks_for_operator(&asker.peer));
                self.effects.push(Effect::AnswerOnceStored(asker, answer));
            }
            result => self.answer(asker, result),
        }
    }

    fn command(&mut self, command: Command, peer: &Peer, now: Instant) -> Result<Answer, Refusal> {
        let by = &*peer.name;
        match command {
            Command::Stop => self.stop(by, now),
            Command::ReadHistory(_) | Command::ReadProject(_) | Command::ChangeProject(_) | Command::WatchCamera(_) => {
                unreachable!("`receive` deals with these")
            }

            Command::Propose { proposal, revision, turn, origin } => {
                self.propose(proposal, revision, turn, origin, peer)?
            }
            Command::RequestRun { prompt } => return self.request_run(prompt, peer, now),
            Command::ProposeJobs(jobs) => return self.propose_jobs(*jobs, peer).map(Answer::JobsAdded),
            Command::Submit(submission) => return self.submit(*submission, peer).map(Answer::Submitted),
            Command::Retract(job) => self.retract(job, peer)?,
            Command::Report(report) => self.take_report(*report),
            Command::SetMode(mode) => self.set_mode(mode, by),

            Command::AskForControl => self.ask_for_control(peer),
            Command::TakeControl => self.take_control(peer),
            Command::SetName(name) => self.rename(peer, &name)?,
            Command::GiveControl { to, yes } => self.give_control(to, yes, by),
            Command::GivePermit(consent) => self.check_permit(*consent, by),
            Command::EndPermit(id) => self.end_permit(id, by)?,

            Command::Say(_) | Command::Diagnose { .. } | Command::RetryTurn if self.agent.client.is_none() => {
                return Err(Refusal::NoAgent);
            }
            Command::Say(text) => self.say(text, by),
            Command::Diagnose { question, journal } => {
                self.agent.must_ask = true;
                self.tell_agent(ForAgent::Diagnose { question, journal });
            }
            Command::Reply { prompt, answer } => self.tell_agent(ForAgent::Reply { prompt, answer }),
            Command::Permit { prompt, allow } => {
                self.agent.run_request.take_if(|open| *open == prompt && !allow);
                self.tell_agent(ForAgent::Permit { prompt, allow });
            }
            Command::AttachSheet(sheet) => self.sheet = sheet,
            Command::RetryTurn => self.tell_agent(ForAgent::RetryTurn),
            Command::Interrupt => self.end_turn("The operator interrupted the agent."),
            Command::OpenChat(chat) => self.open_chat(chat),
            Command::RenameChat(id, title) => self.write(Write::Chat(ChatWrite::Rename(id, title))),
            Command::DeleteChat(id) => self.delete_chat(id),
            Command::Choose(choice) => self.choose(choice),
            Command::StartServer(server) => self.tell_agent(ForAgent::StartServer(server)),
            Command::ReloadInstructions => self.tell_agent(ForAgent::ReloadInstructions),
            Command::TestModel { id, settings } => self.tell_agent(ForAgent::TestModel { id, settings }),

            Command::Load { queue, source } => {
                self.draft.load(queue, Scope::default(), source);
                self.runner.forget_last_run();
            }
            Command::Edit(edit) => self.edit(edit, false),
            Command::Amend(edit) => self.edit(edit, true),
            Command::Undo => self.draft.undo(),
            Command::Redo => self.draft.redo(),
            Command::RejectAgentChange => self.draft.reject_agent_change(),
            Command::SetScope(scope) => {
                let scope = self.as_continuation(scope);
                self.draft.set_scope(scope);
            }
            Command::Continue { run, skips } => self.continue_run(run, skips)?,
            Command::GiveUp { run } => self.give_up(run, by)?,

            Command::AddJobs(jobs) => return self.jobs.add(*jobs).map(Answer::JobsAdded),
            Command::EditJobs(edit) => {
                self.guard_submitted(&edit)?;
                self.jobs.edit(edit)?;
            }
            Command::ApproveJobs(consent) => self.jobs.approve(consent, by)?,
            Command::RunJobs => self.run_jobs()?,
            Command::RunJobsAfter(run) => self.run_jobs_after(run)?,
            Command::StopAfterJob => {
                self.start_nothing_more(&format!("{by} chose to stop after the job that was running."))
            }

            Command::Approve(consent) => self.approve(consent, by, now)?,
            Command::WithdrawApproval => self.approval.withdraw(),
            Command::Run => return self.run_for_operator(now).map(Answer::RunStarted),
            Command::RunThenJobs => return self.run_then_jobs(now).map(Answer::RunStarted),
            Command::RunManual(step) => return self.run_manual(*step, by, now).map(Answer::RunStarted),
            Command::Pause if !self.runner.is_running() => {
                self.start_nothing_more("Pause was pressed between two jobs.")
            }
            Command::Pause => self.runner.pause(by, None),
            Command::Resume => self.runner.resume(None, by, now)?,
            Command::ResumeFrom { run, pause } => self.runner.resume(Some((run, pause)), by, now)?,
            Command::Answer { question, yes } => self.runner.answer(question, yes, by, now),
            Command::Correct(correction) => self.correct(correction, by)?,
            Command::DeclareTool { tool } | Command::Settle { tool }
                if !self.draft.target().cell.tools.contains_key(&tool) =>
            {
                return Err(Refusal::NoSuchTool { tool });
            }
            Command::DeclareTool { .. } | Command::Settle { .. } if self.is_at_work() => return Err(Refusal::Running),
            Command::DeclareTool { tool } => {
                self.runner.declare_tool(&tool, &self.draft.target().cell, by)?;
                self.end_permits("The tool was changed by hand.");
                self.jobs.forget_what_is_held();
            }
            Command::Settle { tool } => {
                self.runner.settle(&tool, &self.draft.target().cell, by)?;
                self.end_permits("A person has been at the cell to settle it.");
                self.tool_left_fitted = Some(tool);
                self.jobs.forget_what_is_held();
            }
            Command::FailNextStep(error) => self.effects.push(Effect::Robot(RobotRequest::FailNextStep(error))),
            Command::Capture => self.effects.push(Effect::Robot(RobotRequest::Capture)),
            Command::DismissRun => self.runner.forget_last_run(),
            Command::DismissNotice => {}
            Command::SaveNotes { run, .. } if !self.runner.has_been(run) => return Err(Refusal::NoSuchRun { run }),
            Command::SaveNotes { run, text } => {
                self.write(Write::Entry(Some(run), Entry::Notes { text, by: by.into() }))
            }
            Command::Close => self.effects.push(Effect::Close),
        }
        Ok(Answer::Done)
    }

    fn stop(&mut self, by: &str, now: Instant) {
        self.runner.stop(by, now);
        self.start_nothing_more("Stop was pressed.");
        self.agent.must_ask = true;
        self.end_turn("The operator pressed Stop.");
        let starts_motion = |command: &Command| {
            matches!(
                command,
                Command::Run
                    | Command::RunThenJobs
                    | Command::RunJobs
                    | Command::RunJobsAfter(_)
                    | Command::RequestRun { .. }
                    | Command::GivePermit(_)
            )
        };
        self.refuse_waiting(|_, command| starts_motion(command), Refusal::StoppedWhileChecking);
    }

    fn start_nothing_more(&mut self, why: &str) {
        self.halt_list(why);
        self.end_permits(why);
    }

    /// Whether a run is live, or the list is between two jobs.
    pub(super) fn is_at_work(&self) -> bool {
        self.runner.is_running() || self.jobs.list().runs_on
    }

    pub(super) fn require_rest(&self) -> Result<(), Refusal> {
        if self.is_at_work() { Err(Refusal::Running) } else { Ok(()) }
    }

    fn edit(&mut self, edit: Edit, amends: bool) {
        self.draft.edit(edit, self.runner.cell().tool(), amends);
    }

    fn approve(&mut self, consent: Consent, name: &str, now: Instant) -> Result<(), Refusal> {
        self.require_rest()?;
        let by = Approver::person(name, consent.is_yes_flag);
        self.approval.approve(&self.draft, &consent, by, self.jobs.new_id())?;
        self.runner.forget_last_run();
        if consent.for_prompt.is_some() && consent.for_prompt == self.agent.run_request {
            self.run_for_operator(now)?;
        }
        Ok(())
    }

    fn run_for_operator(&mut self, now: Instant) -> Result<RunId, Refusal> {
        let started = self.start_run(now);
        self.agent.must_ask &= started.is_err();
        if self.agent.run_request.take().is_some() {
            self.tell_agent(ForAgent::RunDecided(started.clone()));
        }
        started
    }

    fn run_then_jobs(&mut self, now: Instant) -> Result<RunId, Refusal> {
        self.require_approved_job()?;
        let run = self.run_for_operator(now)?;
        // A run that has ended already has failed, and nothing may follow that.
        if self.runner.is_running() {
            self.run_jobs()?;
        }
        Ok(run)
    }

    /// Starts a run of the approved draft. If the run is refused, the draft stays approved.
    pub(super) fn start_run(&mut self, now: Instant) -> Result<RunId, Refusal> {
        self.require_rest()?;
        let approved = &self.approval.waiting().ok_or(Refusal::NotApproved)?.approved;
        self.runner.cell().admits(approved.plan(), approved.tool_confirmed())?;
        let job = self.approval.take().ok_or(Refusal::NotApproved)?;
        self.draft.forget_agent_change();
        Ok(self.begin_run(job, now))
    }

    pub(super) fn begin_run(&mut self, mut job: ApprovedJob, now: Instant) -> RunId {
        job.in_list = job.in_list.or_else(|| self.job_continued_by(job.approved.plan()));
        // The draft was approved for the cell as it stood before this run.
        self.approval.withdraw();
        let run = self.runner.start(job, now).clone();
        self.jobs.run_begins(&run);
        self.submitted_run_changes(&run);
        self.watched_run = Some(run.id);
        self.has_run = true;
        run.id
    }
}
