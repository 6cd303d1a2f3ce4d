//! One operator is in control of a server, anyone can stop it, and a lost connection leaves nothing to chance.

use cellpilot::internals::*;
use futures::FutureExt;

use crate::support::{rig::*, served::*, *};

fn control_entries(rig: &Rig) -> Vec<String> {
    let words = |entry| match entry {
        Entry::ControlChanged { how, .. } => Some(how),
        Entry::ControlAskedFor { by } => Some(format!("{by} asked.")),
        _ => None,
    };
    rig.entries().into_iter().filter_map(words).collect()
}

#[test]
fn control_is_asked_for_given_and_taken_and_the_journal_has_the_names() {
    let served = Served::new(Sandbox::new());
    let [anna, ben] = ["anna", "ben"].map(|name| served.join(name, Role::Operator));
    anna.runs(&[confirm("Go?"), go("home")], false);
    let yes = served.until_asked();
    assert_eq!(ben.tries(yes.clone()), Err(Refusal::NotInControl { holder: "anna".into() }));
    assert_eq!(served.state().notice, None);

    ben.does(Command::AskForControl);
    anna.does(Command::GiveControl { to: ben.client.me().id, yes: true });
    assert_eq!(anna.tries(yes), Err(Refusal::NotInControl { holder: "ben".into() }));
    anna.does(Command::TakeControl);
    served.join("vera", Role::Viewer).does(Command::Stop);
    assert_eq!(served.until_run_ends().0, Outcome::Stopped);
    let expected = [
        "anna took control, which nobody held.",
        "ben asked.",
        "anna gave control to ben.",
        "anna took control from ben.",
    ];
    assert_eq!(control_entries(&served), expected);
    let record: std::sync::Arc<RunRecord> = ben.client.ask(Command::ReadHistory(HistoryQuery::Run(1))).unwrap();
    assert_eq!(record.summary.approved_by, "anna");
    assert_has(&record.to_json(), &["\"vera\""]);
    assert!(served.goals().is_empty());
}

#[test]
fn losing_the_holder_pauses_the_run_unless_it_is_unattended() {
    for is_unattended in [false, true] {
        let served = Served::new(Sandbox::new());
        let [anna, ben] = ["anna", "ben"].map(|name| served.join(name, Role::Operator));
        anna.runs(&[confirm("Go?"), go("home")], is_unattended);
        let yes = served.until_asked();
        drop(anna);
        served.until("nobody is in control", |state| state.control.holder.is_none());
        ben.does(yes);
        if !is_unattended {
            let state =
                served.until("it pauses", |state| state.live_run().is_some_and(|run| run.activity == Activity::Paused));
            assert!(served.goals().is_empty());
            ben.does(state.live_run().unwrap().resume());
        }
        assert_eq!(served.until_run_ends().0, Outcome::Succeeded);
    }
}

#[test]
fn a_silent_network_is_noticed_at_both_ends_and_what_was_sent_into_it_is_never_carried_out() {
    let served = Served::new(Sandbox::new());
    let relay = Relay::to(&served.server.url);
    let anna = Guest::at(&Address::new(&relay.url, &served.token("anna", Role::Operator), None).unwrap());
    let plan = anna.does(Command::Load { queue: queue("epick", &[go("home")]), source: "a test".into() }).plan.clone();
    anna.does(Command::Approve(consent(&plan)));

    relay.set_silent(true);
    assert_eq!(anna.tries(Command::Run), Err(Refusal::AnswerLost));
    assert_eq!(anna.tries(Command::Run), Err(Refusal::NotSent));
    // The first Run now reaches the server, though its sender has been told that the connection is lost.
    relay.set_silent(false);
    let state = anna.until("it is back, and its old connection has gone", |state| state.control.holder.is_none());
    assert!(state.run.is_none() && state.is_approved() && served.goals().is_empty());

    anna.does(Command::TakeControl);
    relay.set_silent(true);
    served.until("the server notices", |state| state.control.holder.is_none());
}

#[test]
fn a_client_that_reads_nothing_holds_nobody_up_and_can_still_stop() {
    let served = Served::new(Sandbox::new());
    let mut deaf = Bare::open(&served.server.url, &served.token("deaf", Role::Viewer), &[]).unwrap();
    let anna = served.join("anna", Role::Operator);
    // These are more bytes than the sockets' buffers hold.
    for round in 0..12 {
        let heavy = with(go("home"), serde_json::json!({"comment": round.to_string().repeat(1 << 20)}));
        anna.does(Command::Load { queue: queue("epick", &[heavy]), source: "a test".into() });
    }
    anna.runs(&[confirm("Go?")], false);
    deaf.send(1, "Stop".into());
    assert_eq!(served.until_run_ends().0, Outcome::Stopped);
}

#[test]
fn at_most_a_hundred_states_wait_for_a_client() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[confirm("Go?")]);
    rig.approve();
    rig.start();
    let (running, mailbox) = (rig.until("it runs", |state| state.run.is_some()), Mailbox::default());
    let overflows_with = |run| {
        let mut snapshot = Snapshot::clone(&running);
        snapshot.run.as_mut().unwrap().id = run;
        mailbox.post(Update::State { snapshot: snapshot.into(), recorded: Vec::new(), is_only_camera: false });
        mailbox.overflowed.notified().now_or_never().is_some()
    };
    assert!(!(0..1000).any(|_| overflows_with(1)), "the states of one run are merged");
    assert_eq!((2..1000).find(|&run| overflows_with(run)), Some(101));
}
