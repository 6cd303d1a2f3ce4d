//! The window, the command line and the agent are clients. They share only messages with the supervisor, under a role.

use std::{collections::BTreeSet, fs, process};

use cellpilot::internals::*;
use serde_json::Value;

use crate::support::{operator::Operator, process::Process, rig::*, *};

fn answer(client: &Client, command: Command) -> Result<Answer, Refusal> {
    let (sender, answer) = crossbeam_channel::bounded(1);
    client.send_then(command, move |result| sender.send(result).unwrap());
    answer.recv().unwrap()
}

/// One of each command, with the roles that may send it: viewer, proposer and operator, by their initials.
pub fn every_command() -> Vec<(Command, &'static str)> {
    use Command::*;
    let (text, tour) = (|| "a".to_owned(), crate::invariants::setup::tour());
    let (plan, origin) = (plan(queue("epick", &[go("home")])), Origin::default);
    let jobs = || Box::new(NewJobs { protocol: tour.clone(), origin: origin(), jobs: vec![job_for(1)] });
    let target = Target { library: crate::invariants::setup::library("home").into(), ..demo_target() };
    let step = ManualStep {
        step: go("home").as_object().unwrap().clone(),
        digest: plan.digest.unwrap(),
        findings: Vec::new(),
        from: None,
    };
    let anyones = [Stop, ReadHistory(HistoryQuery::CheckPages), ReadProject(ProjectQuery::Library), WatchCamera(false)];
    let proposers = [
        Propose { proposal: None, revision: 0, turn: 0, origin: origin() },
        RequestRun { prompt: 1 },
        ProposeJobs(jobs()),
        served::submission(&tour, 1),
        Retract(JobId(1)),
    ];
    let operators = [
        AskForControl,
        TakeControl,
        SetName(text()),
        SetMode(Mode::Run),
        GiveControl { to: ClientId(1), yes: true },
        GivePermit(Box::new(served::permit("tour", "a", 1, 60, &target))),
        EndPermit(1),
        Say("/run".into()),
        Diagnose { question: text(), journal: text() },
        Reply { prompt: 1, answer: text() },
        AllowTool { prompt: 1, allow: true },
        AttachSheet(None),
        RetryTurn,
        Interrupt,
        OpenChat(None),
        RenameChat(1, text()),
        DeleteChat(1),
        Choose(Choice::Permission(Group::Local(LocalGroup::Robot), Some(Permission::Allow))),
        StartServer(text()),
        ReloadInstructions,
        TestModel { id: 1, settings: None },
        Load { queue: Queue::clone(&plan.queue), source: text() },
        Edit(cellpilot::internals::Edit::SetStartTool("epick".into())),
        Amend(cellpilot::internals::Edit::SetStartTool("epick".into())),
        Undo,
        Redo,
        RejectAgentChange,
        SetScope(Scope::default()),
        Continue { run: 1, skips: false },
        GiveUp { run: 1 },
        AddJobs(jobs()),
        EditJobs(JobEdit::UseRegistryPoses(vec![text()])),
        ApproveJobs(JobsConsent {
            jobs: Vec::new(),
            confirmed_tool: None,
            is_yes_flag: false,
            is_unattended: false,
            one_at_a_time: false,
        }),
        RunJobs,
        RunJobsAfter(1),
        StopAfterJob,
        Approve(consent(&plan)),
        WithdrawApproval,
        Run,
        RunThenJobs,
        RunManual(Box::new(step)),
        Pause,
        Resume,
        ResumeFrom { run: 1, pause: 0 },
        Answer { question: (1, 0), yes: true },
        Jog { question: (1, 0), jog: cellpilot::internals::Jog { direction: Direction::Up, metres: 0.001 } },
        DeclareTool { tool: "epick".into() },
        Settle { tool: "epick".into() },
        put("S1", "tag 1"),
        FailNextStep(None),
        Simulate("mass=1".into()),
        Capture,
        SurveyGraph,
        DismissRun,
        DismissNotice,
        SaveNotes { run: 7, text: text() },
        ChangeProject(ProjectChange::Settings(Vec::new())),
    ];
    // Only cellpilot's own agent reports, and only a client in the supervisor's own process closes it.
    let others = [(SetMode(Mode::Plan), "po"), (Report(Box::default()), ""), (Close, "")];
    let anyones = anyones.into_iter().map(|command| (command, "vpo"));
    let by_role =
        proposers.into_iter().map(|command| (command, "p")).chain(operators.into_iter().map(|command| (command, "o")));
    anyones.chain(by_role).chain(others).collect()
}

#[test]
fn each_role_may_send_just_its_own_commands_of_all_that_there_are() {
    let name =
        |command: &Value| command.as_str().or_else(|| Some(command.as_object()?.keys().next()?)).unwrap().to_owned();
    let tried: BTreeSet<String> =
        every_command().iter().map(|(command, _)| name(&serde_json::json!(command))).collect();
    let mut published = BTreeSet::new();
    for variant in schema()["$defs"]["Command"]["oneOf"].as_array().unwrap() {
        let names = ["enum", "required"].iter().filter_map(|key| variant[key].as_array()).flatten();
        published.extend(names.chain(variant.get("const")).map(name));
    }
    assert_eq!(tried, published);

    for role in Role::ALL {
        let served = served::Served::new(Sandbox::new());
        let guest = served.join("a", role);
        // An operator's survey would join ROS from this process, which has no domain of its own.
        let joins_ros = |command: &Command| role == Role::Operator && matches!(command, Command::SurveyGraph);
        for (command, roles) in every_command().into_iter().filter(|(command, _)| !joins_ros(command)) {
            let result = answer(&guest.client, command.clone());
            let is_barred = matches!(result, Err(Refusal::NotAllowed { .. } | Refusal::OnlyAtServer));
            assert_eq!(is_barred, !roles.contains(&role.name()[..1]), "{role:?}: {command:?}: {result:?}");
        }
        assert!(role == Role::Operator || served.goals().is_empty());
    }
}

#[test]
fn anyone_can_stop() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[confirm("Ready?"), go("home")]);
    let viewer = rig.host.connect(Role::Viewer, "a viewer", Box::new(drop)).unwrap();
    rig.start();
    answer(&viewer, Command::Stop).unwrap();
    assert_eq!(rig.until_run_ends().0, Outcome::Stopped);
    let runs: Vec<RunSummary> = eventually("the run is stored", || {
        let query = HistoryQuery::Runs { search: "stopped".into(), limit: 5, cell: None };
        Some(viewer.ask::<Vec<RunSummary>>(Command::ReadHistory(query)).unwrap()).filter(|runs| !runs.is_empty())
    });
    assert_eq!(runs[0].approved_by, "tester");
    assert!(rig.goals().is_empty());
}

#[test]
fn the_window_works_with_every_message_sent_through_json() {
    let sandbox = Sandbox::new();
    sandbox.write("queues/saved.json", queue("epick", &[confirm("All well?"), go("tip_waste")]).to_text());
    let mut operator = Operator::at(Config { through_json: true, ..config(&sandbox, 1000.0) }, sandbox, &[]);
    operator.types("Request", "Move to home, pick sample 3, place it at tag 30");
    operator.sees("Pick sample at sample rack (tag 3)");
    operator.client.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    operator.runs();
    operator.sees("Run failed");
    operator.clicks(&["All panels", "Redo step 1 and continue"]);
    assert!(operator.state().plan.scope.continues.is_some());
    operator.runs();
    operator.sees("Run ended with a deviation");
    operator.clicks(&["Record", "Close", "Library", "saved", "Replace the queue"]);
    operator.sees("Ask the operator");
    operator.runs();
    operator.sees("All well?");
    operator.click("Stop");
    operator.sees("Run stopped");
    operator.click("History");
    operator.sees("Run 3");
    let state = operator.state();
    assert!(state.cell.shot.is_some() && state.plan.steps[1].preview.tip.is_some());
    assert_eq!(state.plan.digest, plan(Queue::clone(&state.plan.queue)).digest);
}

#[test]
fn the_command_line_works_with_every_message_sent_through_json() {
    let sandbox = Sandbox::with_settings("[tools]\nexecute_queue = \"allow\"");
    let run = |arguments: &[&str]| {
        let mut command = sandbox.command(arguments);
        command.env("CELLPILOT_THROUGH_JSON", "1").env("CELLPILOT_LOG", "cellpilot::client=debug");
        let finished = Process::start(&mut command).finish();
        assert_has(&finished.stderr, &["bytes of JSON"]);
        finished
    };
    let reply = run(&["ask", "Move to tip_waste, then run", "--run", "--json"]).expect(0).json();
    assert_has(reply["reply"].as_str().unwrap(), &["succeeded"]);
    let file = sandbox.queue_file("epick", &[go("home"), pick(29), go("tip_waste")]);
    assert_has(&run(&["run", &file, "--yes"]).expect(1).stderr, &["DETECTION_FAILED"]);
    assert_has(&run(&["run", "--continue", "2", "--skip", "--yes"]).expect(0).stderr, &["Move to tip_waste"]);
    assert_eq!(run(&["ledger", "settle", "--tool", "epick", "--json"]).expect(0).json()["tool"], "epick");
    assert_has(&run(&["tools"]).expect(0).stdout, &["propose_tasks"]);
    run(&["doctor"]).expect(0);
}

/// It adds lines to each client's module in a copy of the source, and has the compiler refuse every one of them.
#[test]
#[cfg_attr(windows, ignore = "it runs cargo, which is not there under Wine")]
fn no_client_can_name_an_approval_or_a_robot() {
    const CLIENTS: [&str; 5] = ["agent/mod.rs", "ui/mod.rs", "cli/mod.rs", "client/mod.rs", "host.rs"];
    const FORBIDDEN: [&str; 7] = [
        "approval::Approved",
        "approval::DraftApproval",
        "approval::Approval",
        "approval::Goal",
        "robot::Robot",
        "robot::Simulator",
        "core::Core",
    ];
    let copy = Sandbox::new();
    let parts = ["Cargo.toml", "Cargo.lock", "build.rs", "src", "assets", "tests", "benches"].map(repo);
    for file in parts.into_iter().flat_map(walkdir::WalkDir::new).flatten().filter(|it| it.file_type().is_file()) {
        copy.write(file.path().strip_prefix(repo("")).unwrap().to_str().unwrap(), fs::read(file.path()).unwrap());
    }

    // Each is tried where it is defined, and as if the supervisor had exported it.
    let paths = FORBIDDEN.iter().flat_map(|path| [*path, path.split_once("::").unwrap().1]);
    let lines: String = paths.map(|path| format!("use crate::supervisor::{path} as _;\n")).collect();
    for client in CLIENTS.map(|client| format!("src/{client}")) {
        copy.write(&client, fs::read_to_string(repo(&client)).unwrap() + &lines);
    }
    let mut cargo = process::Command::new(env!("CARGO"));
    cargo.args(["check", "--lib", "--locked", "--offline", "--message-format=json"]).current_dir(copy.project());
    let output = cargo.arg("--target-dir").arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/..")).output().unwrap();
    let messages = json_lines(&String::from_utf8_lossy(&output.stdout));
    let errors: Vec<&Value> =
        messages.iter().map(|line| &line["message"]).filter(|it| it["level"] == "error").collect();
    for client in CLIENTS {
        let count = |code: &str| {
            let is_here = |error: &Value| {
                error["spans"].as_array().unwrap().iter().any(|it| it["file_name"] == format!("src/{client}"))
            };
            errors.iter().filter(|error| error["code"]["code"] == code && is_here(error)).count()
        };
        // E0603 is a private item, and E0432 one that is not there.
        assert_eq!(
            [count("E0603"), count("E0432")],
            [FORBIDDEN.len(); 2],
            "{client}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
