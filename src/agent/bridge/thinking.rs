//! The thinking chain lets the model work a request through before it answers. It works on a copy of the conversation,
//! and only its conclusion goes back into the chat.

use super::{
    Agent,
    calls::refuse,
    notes::FROM_CELLPILOT,
    worker::{Awaiting, Called, Duty, Worker},
};
use crate::{
    chat::{CallState, ChatItem, Conversation, Transcript},
    messages::{Origin, ThinkingStatus},
    text,
    tools::ToolOutput,
};
use std::time::{Duration, Instant};

use genai::chat::ChatMessage;
use serde_json::{Value, json};

const MAX_SUBAGENTS: usize = 4;
const MAX_NOTES_BYTES: usize = 20_000;

pub(super) struct Thinking {
    origin: Origin,
    started: Instant,
    /// Each question to a sub-agent, and its answer once that has come.
    questions: Vec<(String, Option<Result<String, String>>)>,
}

pub(super) struct Conclusion {
    origin: Origin,
    text: String,
    seconds: f64,
}

impl Agent {
    pub(super) fn is_free_to_think(&self) -> bool {
        !self.model.is_offline() && self.thinking.is_none() && self.conclusion.is_none()
    }

    pub fn thinking_status(&self) -> Option<ThinkingStatus> {
        let (thinking, thinker) =
            (self.thinking.as_ref()?, self.workers.iter().find(|worker| matches!(worker.duty, Duty::Think(_)))?);
        let open = thinking.questions.iter().filter(|(_, answer)| answer.is_none()).count();
        let doing = match thinker.calls.front() {
            Some(_) if open > 0 => format!("waiting for {}", text::count(open, "sub-agent")),
            Some(call) => format!("calling {}", call.tool),
            None => "reasoning".into(),
        };
        Some(ThinkingStatus {
            request: thinking.origin.request.clone()?,
            started: thinking.started,
            turn: thinker.rounds,
            doing,
        })
    }

    pub(super) fn status(&self, now: Instant) -> String {
        match self.thinking_status() {
            Some(ThinkingStatus { request, started, turn, doing }) => {
                format!(
                    "Thinking about “{request}” for {}: turn {turn}, {doing}.",
                    text::duration((now - started).as_secs_f64())
                )
            }
            None if self.prompt().is_some() => "The agent is waiting for you.".into(),
            None if self.is_talking() => "The agent is answering your last request.".into(),
            None => "The agent is idle.".into(),
        }
    }

    pub(super) fn start_thinking(&mut self, origin: Origin, now: Instant) {
        self.thinking = Some(Thinking { origin: origin.clone(), started: now, questions: Vec::new() });
        self.save_chat();
        let (mut conversation, tools) =
            (self.chat.conversation.clone(), self.tool_differences(&Duty::Think(Conversation::default())));
        conversation.note(&format!(
            "{FROM_CELLPILOT}\n{}{}",
            include_str!("../../../assets/prompts/thinking.md"),
            tools.join("\n")
        ));
        self.start_worker(Duty::Think(conversation), origin, now);
    }

    /// Says when the agent next needs an `AgentInput::Tick`.
    pub fn deadline(&self) -> Option<Instant> {
        Some(
            self.thinking.as_ref()?.started
                + Duration::from_secs(self.state.settings.chains.thinking_timeout_seconds.into()),
        )
    }

    pub(super) fn discard_thinking(&mut self, why: &str) {
        self.dismiss_workers(|worker| !worker.talks(), why);
        self.thinking = None;
        self.conclusion = None;
    }

    /// Ends the thinking early, and uses its notes so far in place of a conclusion.
    pub(super) fn end_thinking_early(&mut self, why: &str, now: Instant) {
        let notes = notes(&self.thoughts);
        self.dismiss_workers(|worker| !worker.talks(), "The thinking was cut short.");
        self.conclude(format!("The thinking was cut short because {why}. Its notes so far:\n\n{notes}"), now);
    }

    pub(super) fn conclude(&mut self, text: String, now: Instant) {
        if let Some(Thinking { origin, started, .. }) = self.thinking.take() {
            self.conclusion = Some(Conclusion { origin, text, seconds: (now - started).as_secs_f64() });
        }
    }

    pub(super) fn present_conclusion(&mut self, now: Instant) {
        let is_free = !self.is_talking();
        let Some(Conclusion { origin, text, seconds }) = self.conclusion.take_if(|_| is_free) else { return };
        let request = origin.request.as_deref().unwrap_or_default();
        self.chat
            .conversation
            .reply(ChatMessage::assistant(format!("I have thought about the request “{request}”.\n\n{text}")));
        let note = self.state_note(&Duty::Talk { has_thought: true }, now);
        self.chat.conversation.note(&format!("{note}\nYour thinking has ended. Act on it, and answer the operator."));
        self.chat.transcript.show(ChatItem::Thought { seconds, conclusion: text });
        self.start_worker(Duty::Talk { has_thought: true }, origin, now);
    }

    /// Sends thoughts to the journal, if the settings ask for that. `items` index the Thinking pane's transcript.
    pub(super) fn journal_thoughts(&mut self, items: impl Iterator<Item = usize>) {
        let (thoughts, is_wanted) = (self.thoughts.items.clone(), self.state.settings.chains.journal_thoughts);
        for index in items.filter(|_| is_wanted) {
            if let ChatItem::Reply(text) = &*thoughts[index] {
                self.report.thoughts_to_journal.push(text.clone());
            }
        }
    }

    pub(super) fn ask_subagents(&mut self, asker: &Worker, questions: Option<&Value>, now: Instant) -> Called {
        let questions: Vec<String> =
            questions.and_then(|list| serde_json::from_value(list.clone()).ok()).unwrap_or_default();
        let Some(thinking) = self.thinking.as_mut().filter(|_| (1..=MAX_SUBAGENTS).contains(&questions.len())) else {
            return refuse(format!("questions must be a list of 1 to {MAX_SUBAGENTS} texts."));
        };
        thinking.questions = questions.iter().map(|question| (question.clone(), None)).collect();
        for (index, question) in questions.iter().enumerate() {
            let mut conversation = Conversation::default();
            let note = self.state_note(&Duty::Subagent { question: index, conversation: Conversation::default() }, now);
            conversation.request(&format!("{note}\n{}", include_str!("../../../assets/prompts/subagent.md")), question);
            self.start_worker(Duty::Subagent { question: index, conversation }, asker.origin.clone(), now);
        }
        Called::Waits(Awaiting::Subagents)
    }

    pub(super) fn subagent_reports(&mut self, question: usize, answer: Result<String, String>, now: Instant) {
        let Some(Thinking { questions, .. }) = &mut self.thinking else { return };
        questions[question].1 = Some(answer);
        let reports = questions.iter().map(|(question, answer)| match answer.as_ref()? {
            Ok(answer) => Some(json!({"question": question, "answer": answer})),
            Err(error) => Some(json!({"question": question, "error": error})),
        });
        if let Some(reports) = reports.collect::<Option<Vec<_>>>()
            && let Some(asker) = self.take_worker(|worker| matches!(worker.awaiting, Awaiting::Subagents))
        {
            let output = ToolOutput::new(json!(reports).to_string(), text::count(reports.len(), "answer"));
            self.carry_on(asker, Called::Done(output), now);
        }
    }
}

/// Returns the latest part of what the thinking chain has written and found.
fn notes(thoughts: &Transcript) -> String {
    let notes = thoughts.items.iter().filter_map(|item| match &**item {
        ChatItem::Reply(note) => Some(note.clone()),
        ChatItem::Call(card) if card.state != CallState::Running => Some(format!("{}: {}", card.tool, card.summary)),
        _ => None,
    });
    let notes = notes.collect::<Vec<_>>().join("\n\n");
    let latest = &notes[notes.ceil_char_boundary(notes.len().saturating_sub(MAX_NOTES_BYTES))..];
    if latest.is_empty() { "None." } else { latest }.to_owned()
}
