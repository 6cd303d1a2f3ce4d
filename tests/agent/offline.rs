//! The offline planner, through the supervisor and its gate.

use cellpilot::internals::*;

use crate::support::{rig::*, *};

fn titles(state: &Snapshot) -> String {
    list(state.plan.queue.rows.iter().enumerate().map(|(row, _)| describe_row(row, &state.plan).title()))
}

#[test]
fn plain_commands_become_steps() {
    let rig = Rig::new(Sandbox::new());
    for (request, expected) in [
        (
            "move to home, pick sample 3, place it on the hotplate",
            "Move to home, Pick sample at sample rack (tag 3), Place at hotplate",
        ),
        ("Go to Rack Scan and then move 2.5 mm left.", "Move to rack_scan, Move 2.5 mm left"),
        (
            "pick up sample rack 1; wait 2 min then put it back",
            "Pick from sample rack 1, Wait 120 s, Place at sample rack 1",
        ),
        ("ask me \"Dry, and cool?\"", "Ask the operator"),
        (
            "also transfer sample 2 to the measuring stage",
            "Ask the operator, Transfer sample rack 2 to measuring stage",
        ),
        ("clear the queue", ""),
    ] {
        let state = rig.ask(request);
        assert_eq!(titles(&state), expected, "{}", transcript(&state));
    }
}

#[test]
fn what_it_does_not_understand_changes_nothing_and_it_says_what_it_would() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[go("home")]);
    for request in [
        "pick sample 1, then dance",
        "don't pick sample 3",
        "move 1,5 mm up",
        "move 20 up",
        "for samples 1 to 3, run",
        "for samples 1 to 3: pick sample 5",
        "run, then go home",
    ] {
        let state = rig.ask(request);
        let ChatItem::Reply(reply) = &**state.agent.chat.last().unwrap() else { panic!("no reply") };
        assert_has(reply, &["unchanged", "not a language model", "pick sample 3"]);
        assert_eq!(rows(&state), [go("home")], "{request}");
    }
    assert_has(&transcript(&rig.ask("move to hom")), &["Did you mean home?"]);
}

#[test]
fn it_runs_only_in_run_mode_and_with_approval() {
    let rig = Rig::new(Sandbox::new());
    let request = "move to home, pick sample 3, place it at tag 30, then run";
    assert_has(&transcript(&rig.ask(request)), &["cannot run it in this mode"]);
    rig.send(Command::SetMode(Mode::Run));
    assert!(rig.ask(request).agent_awaits_approval() && rig.goals().is_empty());
    rig.approve();
    assert_has(&transcript(&rig.until_agent_rests()), &["**succeeded**: 3 of 3"]);
}

#[test]
fn every_example_is_understood_and_runs_without_a_finding() {
    let examples = example_requests(&demo_target().cell);
    assert_eq!(examples.len(), 2);
    for example in examples {
        let rig = Rig::new(Sandbox::new());
        assert_eq!(rig.ask(&example).plan.findings, []);
        rig.start();
        assert_eq!(rig.until_run_ends().0, Outcome::Succeeded, "{example}");
    }
}

#[test]
fn a_routine_for_several_samples_is_one_repeat() {
    let rig = Rig::new(Sandbox::new());
    let state = rig.ask("For samples 1 to 12: pick it up, place it at tag 30, wait 5 s, pick it up, put it back");
    let tags: Vec<_> = state.plan.steps[55..]
        .iter()
        .map(|step| step.task.values().get("tag_id").and_then(|tag| tag.as_u64()))
        .collect();
    assert_eq!((rows(&state).len(), state.plan.findings.len()), (1, 0));
    assert_eq!(tags, [Some(12), Some(30), None, Some(30), Some(12)]);
    assert_has(&transcript(&rig.ask("for samples 12-13, pick the sample, put it back")), &["no place “sample 13”"]);
}
