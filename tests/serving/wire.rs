//! The messages are a released format. A client's copy of the state is the server's, and no message can break either.

use std::{fs, sync::Arc};

use cellpilot::internals::*;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    invariants::setup,
    support::{lockstep::Lockstep, rig::*, served::*, *},
};

/// The requests and the server's messages of one connection, as version 1 wrote them.
fn released() -> (Vec<String>, Vec<String>) {
    let text = fs::read_to_string(repo("tests/fixtures/messages-v1.jsonl")).unwrap();
    text.lines().map(str::to_owned).partition(|line| line.starts_with("{\"id\""))
}

#[test]
fn the_published_schema_is_that_of_the_messages() {
    let published: Value =
        serde_json::from_str(&fs::read_to_string(repo("docs/messages.schema.json")).unwrap()).unwrap();
    let is_same = Sandbox::new().run(&["schema"]).expect(0).json() == published;
    assert!(
        is_same,
        "the format has changed. docs/reference/messages.md says which changes are allowed, and how to publish one"
    );
}

#[test]
fn the_messages_of_version_1_are_still_read() {
    let ((requests, messages), mut decoder) = (released(), Decoder::default());
    requests.iter().for_each(|request| drop(read_request(request).unwrap()));
    let updates = messages.iter().filter_map(|message| decoder.decode(message).unwrap());
    let states =
        updates.filter_map(|update| if let Update::State { snapshot, .. } = update { Some(snapshot) } else { None });
    let ended = states.filter_map(|state| state.run.clone()).find(|run| run.ending.is_some()).unwrap();
    assert_eq!((ended.completed, ended.total()), (2, 2));
}

#[test]
fn a_remote_client_has_the_servers_plan_and_is_sent_only_what_changes() {
    let served = Served::new(Sandbox::new());
    let rows: Vec<_> = (0..10_000).map(|row| wait(f64::from(row % 100 + 1))).chain([go("tip_waste")]).collect();
    served.load("epick", &rows);
    let (relay, elsewhere) = (Relay::to(&served.server.url), Sandbox::new());
    let address = Address::new(&relay.url, &served.token("vera", Role::Viewer), None).unwrap();
    let connect = || Client::connect_to(&address, &elsewhere.home(), OnLoss::Reconnect, Box::new(drop)).unwrap();
    drop(connect());
    let (first, geometry) =
        (relay.take_count(), fs::read_dir(elsewhere.home().join("meshes")).unwrap().next().unwrap().unwrap());
    let client = connect();
    assert!(relay.take_count() < first - geometry.metadata().unwrap().len() as usize / 2, "the meshes come only once");

    let row = served.state().plan.queue.rows[5000].id;
    let edited = served
        .send(Command::Edit(Edit::SetFields { rows: [row].into(), fields: vec![("seconds".into(), json!(7.5))] }));
    let copy = eventually("the edit arrives", || {
        Some(client.snapshot().plan.clone()).filter(|plan| plan.digest == edited.plan.digest)
    });
    assert!(relay.take_count() < 10_000);
    assert_eq!(copy.steps[10_000].preview.tip.unwrap(), edited.plan.steps[10_000].preview.tip.unwrap());
}

/// Changes one part of a message, chosen by the dice, into something that a careless or broken peer might send.
fn mutate(value: &mut Value, random: &mut Rng) {
    let inner = match value {
        Value::Array(items) => random.choice(items.iter_mut()),
        Value::Object(fields) => random.choice(fields.values_mut()),
        _ => None,
    };
    if let Some(inner) = inner.filter(|_| random.u8(..8) > 0) {
        return mutate(inner, random);
    }
    let numbers = [json!(0), json!(-1), json!(1), json!(2), json!(u64::MAX), json!(i64::MAX), json!(1e308), json!(0.5)];
    let texts = ["", "$tag", "../a", "home", "\u{202e}\n\0", "é".repeat(300).leak()].map(Value::from);
    *value = match (&mut *value, random.u8(..6)) {
        (Value::Number(_), 1..) => random.choice(numbers).unwrap(),
        (Value::String(_), 1..) => random.choice(texts).unwrap(),
        (Value::Bool(flag), 1..) => json!(!*flag),
        (Value::Array(items), 1..3) => json!([&items[..], &items[..]].concat()),
        (Value::Array(items), 3..) => json!(items[items.len().min(1)..]),
        (Value::Object(fields), 2..) if !fields.is_empty() => {
            let key = random.choice(fields.keys()).unwrap().clone();
            fields.remove(&key);
            json!(fields)
        }
        _ => random.choice([json!(null), json!([]), json!({}), json!("Stop"), json!(7)]).unwrap(),
    };
}

fn mutated(message: &str, random: &mut Rng) -> String {
    let mut value: Value = serde_json::from_str(message).unwrap();
    (0..random.u8(..3)).for_each(|_| mutate(&mut value, random));
    let text = value.to_string();
    if random.u8(..30) == 0 { text[..text.floor_char_boundary(random.usize(..text.len()))].into() } else { text }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("CELLPILOT_SEQUENCES").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn no_request_makes_the_supervisor_panic_and_only_an_operators_can_start_a_run() {
    let (mut requests, mut counts) = (released().0, [0; 2]);
    requests.extend(
        super::roles::every_command().iter().map(|(command, _)| json!({"id": 0, "command": command}).to_string()),
    );
    for seed in seeds(300) {
        let (mut random, library) = (Rng::with_seed(seed), Arc::new(setup::library("home")));
        let target = Target { cell: setup::CELL.clone(), library, ..demo_target() };
        let settings = setup::settings(Some(Permission::Allow));
        let setup =
            CoreSetup { target, settings, mode: Mode::Run, chats_of: None, clock_speed: 1.0, past: Past::default() };
        let mut app = Lockstep::new(setup, setup::TOOLS.clone());
        let mut store = Store::in_memory().unwrap();
        app.input(Input::Robot(setup::door_reads(1.0, None)));
        app.input(Input::Robot(RobotEvent::Link(LinkState::Ready)));
        app.input(Input::Robot(RobotEvent::Tool(Some("epick".into()))));
        let peer = Peer {
            id: ClientId(9),
            role: Role::ALL[[0, 1, 1, 2, 2][seed as usize % 5]],
            name: "a".into(),
            is_remote: true,
        };
        app.command(Command::TakeControl);
        app.input(Input::Joined(peer.clone()));
        app.input(Input::Request(peer.clone(), Request { id: 0, command: Command::TakeControl }));
        let mut encoder = Encoder::new(Arc::default(), None);
        let mut decoder = Decoder::default();
        for request in &requests {
            let text = mutated(request, &mut random);
            println!("seed {seed}: {text:.2000}");
            let read = read_request(&text);
            counts[usize::from(read.is_ok())] += 1;
            let Ok(Request { command, .. }) = read else { continue };
            app.input(Input::Request(peer.clone(), Request { id: 0, command }));
            app.settle();
            // One write that the store cannot take would leave a gap in the record.
            let as_write =
                |effect| if let Effect::Write(write) = effect { Some((jiff::Timestamp::now(), write)) } else { None };
            store.write(&Vec::from_iter(app.effects.drain(..).filter_map(as_write))).unwrap();
            // Whatever the supervisor has taken, its other clients must be able to follow.
            let snapshot = Arc::new(app.core.snapshot());
            assert!(snapshot.run.is_none() || peer.role == Role::Operator);
            let frames = encoder.encode(Update::State {
                snapshot: snapshot.clone(),
                recorded: Vec::new(),
                is_only_camera: false,
            });
            let Some(Update::State { snapshot: copy, .. }) =
                frames.iter().filter_map(|it| decoder.decode(it).unwrap()).last()
            else {
                panic!()
            };
            assert_eq!((copy.plan.digest, job_states(&copy)), (snapshot.plan.digest, job_states(&snapshot)));
        }
    }
    assert!(counts.iter().all(|count| *count > 1000), "refused and read: {counts:?}");
}

#[test]
fn no_message_of_a_server_makes_a_clients_decoder_panic() {
    let (messages, mut counts) = (released().1, [0; 2]);
    for seed in seeds(150) {
        let (mut random, mut decoder) = (Rng::with_seed(seed), Decoder::default());
        for message in &messages {
            if message.starts_with("{\"State\"") && random.u8(..3) == 0 {
                println!("seed {seed}");
                let is_read = decoder.decode(&mutated(message, &mut random)).is_ok();
                counts[usize::from(is_read)] += 1;
                if is_read {
                    continue;
                }
            }
            if decoder.decode(message).is_err() {
                break;
            }
        }
    }
    assert!(counts.iter().all(|count| *count > 100), "refused and read: {counts:?}");
}
