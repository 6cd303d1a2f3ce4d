//! When cellpilot calls for help, and what the webhooks are sent. Every webhook here is on loopback.

use std::{net::TcpListener, sync::Arc, thread, time::Duration};

use cellpilot::internals::*;
use crossbeam_channel::Receiver;
use serde_json::{Value, json};

use crate::support::{lockstep::Lockstep, process::Process, rig::*, *};

fn titles(state: &Snapshot) -> Vec<&str> {
    state.alerts.latest.iter().map(|alert| alert.title.strip_suffix(" · Demo cell (SIMULATOR)").unwrap()).collect()
}

fn last_detail(state: &Snapshot) -> &str {
    &state.alerts.latest.back().unwrap().detail
}

#[test]
fn a_question_a_failure_and_an_end_each_raise_one_alert_and_a_pause_raises_none() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[confirm("Is it\ndry?"), pick(1)]);
    rig.start();
    let yes = rig.until_asked();
    assert_has(last_detail(&rig.state()), &["Run 1", "asks: Is it\\ndry?"]);
    for command in [Command::Pause, yes, Command::FailNextStep(Some("EXECUTION_FAILED".into())), Command::Resume] {
        rig.send(command);
    }
    assert_has(last_detail(&rig.until_at_rest()), &["step 2 (Pick", "EXECUTION_FAILED", "sample 1 is in doubt"]);
    rig.load("epick", &[go("home")]);
    rig.start();
    assert_eq!(titles(&rig.until_at_rest()), ["Waiting for an answer", "Run failed", "Run succeeded"]);
}

#[test]
fn a_list_raises_alerts_for_a_skip_a_halt_and_its_end_but_not_for_each_job() {
    let rig = Rig::new(Sandbox::new());
    let protocol = tag_protocol(&[on_failure(pick_tag(), 0, "skip_job"), put_back("$tag")]);
    let ids = rig.add_jobs(&protocol, &[1, 2, 3, 4, 5]);
    rig.approve_jobs();
    rig.send(Command::EditJobs(JobEdit::Withdraw(vec![ids[3]])));
    rig.send(Command::FailNextStep(Some("DETECTION_FAILED".into())));
    rig.send(Command::RunJobs);
    assert_has(last_detail(&rig.until_at_rest()), &["S4", "2 succeeded, 1 skipped, 2 not run"]);
    assert_eq!(titles(&rig.run_jobs()), ["Job skipped", "The jobs have halted", "The jobs have ended"]);
}

/// A core on a clock of the test's own, whose goals go out at once.
struct Slow {
    app: Lockstep,
    goal: Option<GoalId>,
}

impl Slow {
    fn new(ledger: Ledger) -> Self {
        let past = Past { cell: Recalled { ledger, ..Recalled::default() }, ..Past::default() };
        let (target, settings) = (demo_target(), Settings::default());
        let tools = Registry::new([], &target.cell);
        let app = Lockstep::new(
            CoreSetup { past, target, settings, mode: Mode::Plan, chats_of: None, clock_speed: 1.0 },
            tools,
        );
        let mut slow = Self { app, goal: None };
        slow.hears(RobotEvent::Link(LinkState::Ready));
        slow.hears(RobotEvent::Tool(Some("epick".into())));
        slow
    }

    fn settle(&mut self) -> Snapshot {
        self.app.settle();
        let goal =
            self.app.effects.drain(..).find_map(|it| if let Effect::Flush(goal) = it { Some(goal) } else { None });
        if let Some(goal) = goal {
            self.app.input(Input::Stored(goal));
            self.goal = Some(goal);
            self.hears(RobotEvent::Goal(goal, GoalEvent::Accepted));
        }
        self.app.core.snapshot()
    }

    fn hears(&mut self, event: RobotEvent) -> Snapshot {
        self.app.input(Input::Robot(event));
        self.settle()
    }

    fn command(&mut self, command: Command) -> Snapshot {
        self.app.command(command);
        self.settle()
    }

    fn run(&mut self, tasks: &[Value]) -> Arc<Plan> {
        let plan = self.command(Command::Load { queue: queue("epick", tasks), source: "a test".into() }).plan;
        self.command(Command::Approve(consent(&plan)));
        self.command(Command::Run);
        plan
    }

    fn finish_step(&mut self) -> Snapshot {
        let result = GoalResult { status: GoalStatus::Succeeded, success: true, ..GoalResult::default() };
        self.hears(RobotEvent::Goal(self.goal.unwrap(), GoalEvent::Finished(result)))
    }

    /// Ticks only if the core has asked for it, as the shell does.
    fn pass(&mut self, seconds: f64) -> Snapshot {
        self.app.now += Duration::from_secs_f64(seconds);
        if self.app.core.deadline().is_some_and(|deadline| deadline <= self.app.now) {
            self.app.input(Input::Tick);
        }
        self.settle()
    }
}

#[test]
fn a_step_that_hangs_raises_one_alert_and_so_do_many_that_crawl_but_a_long_wait_does_not() {
    let mut slow = Slow::new(Ledger::default());
    let plan = slow.run(&[wait(5000.0), pick(1), put_back(1), pick(2), put_back(2)]);
    let allowed = |step| 3.0 * plan.seconds(step..step + 1);
    assert_eq!(titles(&slow.pass(5000.0)), [""; 0]);
    assert_eq!(titles(&slow.pass(allowed(1) + 119.0)), [""; 0]);
    assert_has(slow.pass(2.0).alerts.late_step.as_ref().unwrap(), &["step 2 (Pick sample at sample rack (tag 1))"]);
    assert_eq!(titles(&slow.pass(9000.0)), ["Running late"]);
    assert_eq!(slow.finish_step().alerts.late_step, None);

    assert_eq!(titles(&slow.pass(allowed(2) + 70.0)).len(), 1);
    slow.finish_step();
    assert_eq!(titles(&slow.pass(allowed(3) + 70.0)), ["Running late"; 2]);
}

#[test]
fn a_sample_past_its_longest_stay_raises_one_alert_even_across_a_restart() {
    let mut slow = Slow::new(Ledger::default());
    slow.command(put("Film A", "tag 30"));
    assert_eq!(titles(&slow.pass(800.0)), [""; 0]);
    let state = slow.pass(101.0);
    assert_has(last_detail(&state), &["Film A has been at the hotplate", "longest stay of 15 min"]);
    assert_eq!(titles(&slow.pass(5000.0)), ["A sample has stayed too long"]);

    let (mut slow, stations) = (Slow::new(state.cell.ledger), &demo_target().cell.stations);
    let state = slow.pass(5000.0);
    assert_eq!((titles(&state).len(), state.cell.ledger.overstays(stations).len()), (0, 1));
    slow.command(put("Film A", "tag 1"));
    assert!(slow.command(put("Film A", "tag 30")).cell.ledger.overstays(stations).is_empty());
    assert_eq!(titles(&slow.pass(901.0)).len(), 1);
}

#[test]
fn a_deadline_that_passes_while_the_run_is_paused_raises_one_alert() {
    let by_wait = [with(wait(10.0), json!({"at_most": 100})), wait(1.0)];
    let within = json!({"within": {"since": "dry", "seconds": 100}});
    let by_step = [with(wait(1.0), json!({"mark": "dry"})), wait(9.0), with(wait(1.0), within)];
    for (tasks, words) in [(&by_wait[..], "must go on from step 1"), (&by_step, "must begin step 3")] {
        let mut slow = Slow::new(Ledger::default());
        slow.run(tasks);
        slow.pass(2.0);
        slow.command(Command::Pause);
        assert_eq!(titles(&slow.pass(90.0)), [""; 0]);
        assert_has(last_detail(&slow.pass(20.0)), &[words, "overdue"]);
        assert_eq!(titles(&slow.pass(5000.0)), ["A deadline has passed"]);
    }
    let mut slow = Slow::new(Ledger::default());
    slow.run(&[by_wait[0].clone(), wait(500.0)]);
    slow.pass(11.0);
    assert_eq!(titles(&slow.pass(200.0)), [""; 0], "the run went on in time");
}

/// Returns the URL of a webhook that gives these statuses in turn, and the bodies that it is sent.
fn webhook(statuses: &'static [u16]) -> (String, Receiver<Value>) {
    let (server, (bodies, received)) =
        (tiny_http::Server::http("127.0.0.1:0").unwrap(), crossbeam_channel::unbounded());
    let url = format!("http://{}/services/secret-path", server.server_addr());
    thread::spawn(move || {
        for (status, mut request) in statuses.iter().zip(server.incoming_requests()) {
            assert!(
                request.headers().iter().any(|it| it.field.equiv("content-type") && it.value == "application/json")
            );
            _ = bodies.send(serde_json::from_reader(request.as_reader()).unwrap());
            request.respond(tiny_http::Response::empty(*status)).unwrap();
        }
    });
    (url, received)
}

fn run_with(sandbox: &Sandbox, tasks: &[Value], urls: &[(&str, &str)]) -> std::process::Command {
    let mut command = sandbox.command(&["run", &sandbox.queue_file("epick", tasks), "--yes"]);
    command.envs(urls.iter().copied()).env("NO_PROXY", "127.0.0.1");
    command
}

#[test]
#[cfg_attr(windows, ignore = "it types at a terminal")]
fn slack_and_teams_each_get_their_own_body_in_which_text_stays_text() {
    let sandbox =
        Sandbox::with_settings("[[notify]]\nurl_env = 'SLACK'\n[[notify]]\nurl_env = 'TEAMS'\nformat = 'teams'");
    let ((slack_url, slack), (teams_url, teams)) = (webhook(&[200, 200]), webhook(&[202, 202]));
    let question = "<!channel> *R&D* [here](x) @all A_B \"ok\"?";
    let mut command = run_with(&sandbox, &[confirm(question)], &[("SLACK", &slack_url), ("TEAMS", &teams_url)]);
    let mut process = Process::at_terminal(&mut command);
    let (slack_body, teams_body) = (slack.recv_timeout(PATIENCE).unwrap(), teams.recv_timeout(PATIENCE).unwrap());
    process.answer("[y/N]", "y");
    process.finish().expect(0);

    assert_eq!(slack_body["mrkdwn"], false);
    let block = &slack_body["blocks"][0]["text"];
    let escaped = "&lt;!channel&gt; *R&amp;D* [here](x) @all A_B \"ok\"?";
    assert_eq!(block["type"], "plain_text");
    assert_has(block["text"].as_str().unwrap(), &["Waiting for an answer · Demo cell (SIMULATOR)\n", escaped]);
    // Mattermost reads this one, and always as Markdown.
    assert_has(
        slack_body["text"].as_str().unwrap(),
        &["&lt;!channel&gt; \\*R&amp;D\\* \\[here\\](x) @\u{200b}all A_B"],
    );
    let (card, run) =
        (&teams_body["attachments"][0], &teams_body["attachments"][0]["content"]["body"][1]["inlines"][0]);
    let types = [&teams_body["type"], &card["contentType"], &card["content"]["type"], &run["type"]];
    assert_eq!(json!(types), json!(["message", "application/vnd.microsoft.card.adaptive", "AdaptiveCard", "TextRun"]));
    assert!(run["text"].as_str().unwrap().ends_with(question));
    assert_has(&slack.recv_timeout(PATIENCE).unwrap().to_string(), &["Run succeeded"]);
}

#[test]
fn a_dead_webhook_holds_nothing_up_and_is_shown_without_its_url() {
    let names = ["HANGS", "CLOSED", "GONE", "MOVED", "UNSET", "JUNK", "FINE"];
    let sandbox = Sandbox::with_settings(&names.map(|name| format!("[[notify]]\nurl_env = '{name}'\n")).concat());
    let url = |listener: &TcpListener| format!("http://{}/secret-path", listener.local_addr().unwrap());
    let (hangs, closed) = (TcpListener::bind("127.0.0.1:0").unwrap(), url(&TcpListener::bind("127.0.0.1:0").unwrap()));
    let [(gone, _), (moved, _), (fine, bodies)] = [webhook(&[404]), webhook(&[302]), webhook(&[200])];
    let urls = [
        ("HANGS", &*url(&hangs)),
        ("CLOSED", &closed),
        ("GONE", &gone),
        ("MOVED", &moved),
        ("JUNK", "secret-path"),
        ("FINE", &fine),
    ];
    let said = Process::start(&mut run_with(&sandbox, &[go("home")], &urls)).finish().expect(0).stderr;
    assert_has(
        &said,
        &[
            "HANGS: it had not answered",
            "CLOSED: it ",
            "GONE: it ",
            "MOVED: it ",
            "UNSET: the variable is not set",
            "JUNK: the variable does not",
        ],
    );
    assert!(!said.contains("secret-path"), "{said}");
    assert_has(&bodies.recv_timeout(PATIENCE).unwrap().to_string(), &["Run succeeded"]);
    assert_has(&sandbox.run(&["doctor"]).expect(1).stdout, &["PROBLEM  webhook UNSET"]);
}

#[test]
#[cfg_attr(windows, ignore = "it types at a terminal")]
fn an_alert_is_posted_again_after_a_failure_that_may_pass() {
    let (sandbox, (url, bodies)) = (Sandbox::with_settings("[[notify]]\nurl_env = 'BUSY'"), webhook(&[503, 200]));
    let mut process = Process::at_terminal(&mut run_with(&sandbox, &[confirm("Dry?")], &[("BUSY", &url)]));
    process.until_it_says("BUSY: it answered 503");
    assert_eq!(bodies.recv_timeout(PATIENCE).unwrap(), bodies.recv_timeout(PATIENCE).unwrap());
}

#[test]
fn a_url_in_the_settings_is_refused_and_not_repeated() {
    for line in ["url_env = 'https://hooks.example/secret-path'", "url = 'https://hooks.example/secret-path'"] {
        let said = Sandbox::with_settings(&format!("[[notify]]\n{line}")).run(&["ledger"]).expect(2).stderr;
        assert!(said.contains("url_env") && !said.contains("secret-path"), "{said}");
    }
}
