//! `cellpilot ask` gives the agent one request, puts its questions to the operator, and prints the reply and the queue.

use std::{sync::Arc, time::Duration};

use serde_json::json;

use super::tools::await_servers;
use crate::{
    chat::{CallState, ChatItem},
    cli::{
        CommandResult,
        console::{Approving, Console, Interrupted, backend::Backend, signals::OwnRuns},
        output::{
            print, print_data,
            review::{review, with_details},
            tell,
        },
    },
    messages::{Command, JobEdit, Prompt, PromptKind, Refusal, Snapshot},
    queue::describe_values,
    sheet::Sheet,
    text,
    tools::Mode,
    visible,
};

/// How long to wait for the MCP servers: twice what ros-mcp takes to list its tools on a cold start.
const SERVER_PATIENCE: Duration = Duration::from_secs(20);

pub fn ask(mut backend: Backend, request: &str, sheet: Option<Sheet>, mode: Mode, as_json: bool) -> CommandResult {
    if request.trim().is_empty() {
        return Err("the request is empty".into());
    }
    if let Backend::Own(config) = &mut backend {
        config.history_error.clone().map_or(Ok(()), Err)?;
        // Plan mode cannot run anything, so it needs no journal and works beside an open window.
        config.supervisor.keeps_journal = mode == Mode::Run;
        if config.model.is_offline() {
            config.servers.clear();
        }
    }
    let mut console = Console::start(backend, false)?;
    // A server already has a chat, jobs and a mode, which must not be reported as results of this request.
    let (before, is_server) = (console.client.snapshot(), console.client.url.is_some());
    if before.agent.is_offline {
        tell("Using the offline planner, which is a set of rules and not a language model.");
    }
    if is_server {
        let is_free = if before.agent.is_busy { Err(Refusal::AgentBusy.into()) } else { console.require_rest() };
        if let Err(why) = is_free.and_then(|()| console.take_control()) {
            tell(why);
            return Ok(false);
        }
        console.answer_for(OwnRuns::of_draft_after(&before));
        console.send(Command::SetMode(mode));
    }
    if let Some(sheet) = sheet {
        console.send(Command::AttachSheet(Some(Arc::new(sheet))));
    }
    let (mut all_fine, mut earlier_items) = (true, before.agent.chat.len());
    if converse(&mut console, request, &mut earlier_items, &mut all_fine).is_err() {
        console.send(Command::Interrupt);
        _ = console.stop_run();
        all_fine = false;
    }
    if is_server && before.mode == Mode::Plan {
        console.send(Command::SetMode(Mode::Plan));
    }
    // Without a server, `ask` only shows the jobs that the agent proposed, and leaves none in the cell's list.
    let jobs = console.client.snapshot().jobs.clone();
    let new_jobs = || jobs.jobs.iter().filter(|job| before.jobs.get(job.id).is_none());
    let drops_jobs = !is_server && new_jobs().next().is_some();
    if drops_jobs {
        _ = console.client.ask::<()>(Command::EditJobs(JobEdit::TakeBack(new_jobs().map(|job| job.id).collect())));
    }
    let snapshot = console.close().state;
    let new_items = snapshot.agent.chat.iter().skip(earlier_items);
    let replies =
        new_items.filter_map(|item| if let ChatItem::Reply(text) = &**item { Some(text.trim()) } else { None });
    let (reply, plan) = (replies.collect::<Vec<_>>().join("\n\n"), &snapshot.plan);
    if as_json {
        let mut queue = plan.queue.to_json();
        queue["poses"] = json!(plan.poses);
        let jobs = new_jobs().map(|job| {
            with_details(json!({"findings": job.check.as_ref().map(|check| &check.findings)}), &job.details)
        });
        print_data(
            json!({"link": plan.target.link.name(), "reply": reply, "queue": queue, "findings": plan.findings, "jobs": jobs.collect::<Vec<_>>()}),
        );
    } else {
        // The `>` keeps the model's words apart from the listing that follows them.
        reply.lines().for_each(|line| print(format_args!("> {line}")));
        if !plan.queue.rows.is_empty() {
            print("");
            review(plan).into_iter().for_each(print);
        }
        for (job, number) in new_jobs().zip(1..) {
            let values = describe_values(&jobs.protocol_of(job).queue, &job.details, &plan.target.cell);
            print(format_args!("{number:>6}  {} · {}", jobs.name_of(job), values.join(" · ")));
        }
        if drops_jobs {
            tell(
                "These jobs are not kept. Ask in the window to keep them, or use: cellpilot run PROTOCOL --sheet FILE",
            );
        }
    }
    Ok(all_fine && snapshot.store_error.is_none())
}

/// `earlier_items` is set to how many items the chat had before the request.
fn converse(
    console: &mut Console,
    request: &str,
    earlier_items: &mut usize,
    all_fine: &mut bool,
) -> Result<(), Interrupted> {
    await_servers(console, Some(SERVER_PATIENCE))?;
    *earlier_items = console.connect()?.agent.chat.len();
    console.send(Command::Say(request.to_owned()));
    let (mut told, own) = (*earlier_items, console.own_runs());
    loop {
        let snapshot = console.wait_for(|snapshot| {
            !snapshot.agent.is_busy
                || snapshot.agent.prompt.is_some()
                || own.are_under_way(snapshot)
                || finished_items(snapshot) > told
        })?;
        if let Some(refusal) = &console.refusal {
            tell(refusal);
            *all_fine = false;
            return Ok(());
        }
        for item in snapshot.agent.chat.get(told..finished_items(&snapshot)).unwrap_or_default() {
            match &**item {
                ChatItem::Call(card) => tell(visible::in_row(&format!("Tool {}: {}", card.tool, card.summary))),
                ChatItem::Note(text) | ChatItem::Warning(text) | ChatItem::Error(text) => tell(visible::in_row(text)),
                ChatItem::Thought { seconds, .. } => tell(format_args!("Thought for {}.", text::duration(*seconds))),
                ChatItem::Request(_) | ChatItem::Reply(_) | ChatItem::Tools => {}
            }
            *all_fine &= !matches!(**item, ChatItem::Error(_));
        }
        told = finished_items(&snapshot);
        if let Some(prompt) = &snapshot.agent.prompt {
            let answer = put_to_operator(console, &snapshot, prompt)?;
            console.send(answer);
        } else if own.are_under_way(&snapshot) {
            console.follow_run()?;
        } else if !snapshot.agent.is_busy {
            *all_fine &= console.every_run_succeeded;
            return Ok(());
        }
    }
}

fn finished_items(snapshot: &Snapshot) -> usize {
    snapshot
        .agent
        .chat
        .iter()
        .take_while(|item| !matches!(&***item, ChatItem::Call(card) if card.state == CallState::Running))
        .count()
}

fn put_to_operator(console: &mut Console, snapshot: &Snapshot, prompt: &Prompt) -> Result<Command, Interrupted> {
    let permit = |allow| Command::AllowTool { prompt: prompt.id, allow };
    let is_open = |snapshot: &Snapshot| snapshot.agent.prompt.as_ref() == Some(prompt);
    Ok(match &prompt.kind {
        PromptKind::Queue => console.consent(snapshot, Approving::default())?.map_or(permit(false), Command::Approve),
        PromptKind::Call(arguments) => {
            tell(visible::in_row(&format!("The agent wants to call {} with {arguments}", prompt.tool)));
            permit(console.confirm(&format!("{} Allow it?", prompt.text), is_open)?)
        }
        PromptKind::Change(change) => {
            tell(visible::in_row(&format!("The agent proposes a change. {}", prompt.text)));
            change.lines.iter().for_each(|line| tell(format_args!("  {}", visible::in_row(line))));
            if console.confirm("Accept it?", is_open)? {
                console.client.accept(prompt.id, change)
            } else {
                permit(false)
            }
        }
        PromptKind::Question(choices) => {
            let offered = if choices.is_empty() { String::new() } else { format!(" ({})", choices.join(" / ")) };
            tell(visible::in_row(&format!("The agent asks: {}{offered}", prompt.text)));
            let answer = console.ask("Your answer, which approves nothing:", is_open)?;
            answer
                .filter(|answer| !answer.trim().is_empty())
                .map_or(permit(false), |answer| Command::Reply { prompt: prompt.id, answer })
        }
    })
}
