//! Nobody gets into a server unasked, and no client can take it beyond its limits or its project.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
};

use cellpilot::internals::*;
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::support::{rig::*, served::*, *};

const NO_STATE: &[(&str, &str)] = &[("cellpilot-state", "none")];

#[test]
fn only_a_token_gets_in_and_revoking_it_ends_its_connections() {
    let served = Served::new(Sandbox::new());
    let (url, token) = (&served.server.url, served.token("vera", Role::Viewer));
    let stored = fs::read_to_string(served.sandbox.home().join("tokens.json")).unwrap();
    assert!(!stored.contains(&token[3..]));
    let hash = serde_json::from_str::<serde_json::Value>(&stored).unwrap()[0]["sha256"].as_str().unwrap().to_owned();
    for wrong in ["", "cp_0", &hash, &token[..60]] {
        assert_has(&Bare::open(url, wrong, &[]).err().unwrap(), &["401", "missing, wrong or revoked"]);
    }
    assert_has(&Bare::open(url, &token, &[("origin", "null")]).err().unwrap(), &["403", "Web pages"]);

    let (mut bare, other) = (Bare::open(url, &token, &[]).unwrap(), served.join("anna", Role::Operator));
    TokenFile::of(&served.sandbox.home()).revoke("vera").unwrap();
    assert_eq!(bare.answer().unwrap_err(), "The token has been revoked.");
    assert!(Bare::open(url, &token, &[]).is_err());
    other.until("vera has gone", |state| state.control.clients.iter().all(|client| &*client.name != "vera"));
}

#[test]
fn a_damaged_token_file_lets_nobody_in_and_those_inside_can_still_stop() {
    let served = Served::new(Sandbox::new());
    let address = served.address("vera", Role::Viewer);
    let inside = Guest::at(&address);
    fs::write(served.sandbox.home().join("tokens.json"), "[{").unwrap();
    assert_has(&address.stop().unwrap_err().to_string(), &["cannot read its tokens"]);
    inside.does(Command::Stop);
}

#[test]
fn other_computers_need_tls_and_a_client_verifies_the_certificate() {
    let open = ServeSettings { listen: Some("0.0.0.0:0".into()), ..on_any_port() };
    assert!(matches!(Listening::bind(&open), Err(ServeError::NeedsTls { .. })));
    assert!(matches!(Address::new("ws://cell.invalid", "cp_0", None), Err(ConnectError::Unencrypted { .. })));

    let sandbox = Sandbox::new();
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "The site's CA");
    let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    let ca = sandbox.write("ca.pem", authority.pem());
    let [certificate, key] = [("certificate.pem", certificate.pem()), ("key.pem", key.serialize_pem())]
        .map(|(name, text)| Some(sandbox.write(name, text).into()));
    let served = Served::on(Rig::new(sandbox), &ServeSettings { certificate, key, ..on_any_port() });

    let (url, token) = (&served.server.url, served.token("vera", Role::Viewer));
    let address = |url: &str, ca: Option<&String>| Address::new(url, &token, ca.map(AsRef::as_ref)).unwrap();
    assert!(matches!(address(url, None).stop(), Err(ConnectError::Unverified { .. })));
    assert!(matches!(
        address(&url.replace("127.0.0.1", "localhost"), Some(&ca)).stop(),
        Err(ConnectError::Unverified { .. })
    ));
    assert_has(&address(&url.replace("wss", "ws"), None).stop().unwrap_err().to_string(), &["use wss://"]);
    assert_eq!(&*Guest::at(&address(url, Some(&ca))).client.me().name, "vera");
}

#[test]
fn a_connection_that_shows_no_token_is_told_why_it_ends() {
    let served = Served::new(Sandbox::new());
    for (sent, expected) in [("", "No token came within 5 s"), ("GET / HTTP/1.1\r\nHost: a\r\n\r\n", "only WebSocket")]
    {
        let (mut socket, mut answer) = (TcpStream::connect(&served.server.url[5..]).unwrap(), String::new());
        socket.write_all(sent.as_bytes()).unwrap();
        socket.read_to_string(&mut answer).unwrap();
        assert_has(&answer, &[expected]);
    }
}

#[test]
fn one_token_cannot_use_up_the_connections() {
    let served = Served::new(Sandbox::new());
    let (url, token) = (&served.server.url, served.token("script", Role::Proposer));
    let mut open: Vec<_> = (0..32).map(|_| Bare::open(url, &token, NO_STATE).unwrap()).collect();
    assert_has(&Bare::open(url, &token, NO_STATE).err().unwrap(), &["429", "32 connections"]);
    served.join("anna", Role::Operator).does(Command::Stop);
    open.pop();
    eventually("its place is free again", || Bare::open(url, &token, NO_STATE).ok());
}

#[test]
fn bad_and_hasty_messages_are_refused_with_their_cause_and_stop_never_is() {
    let served = Served::new(Sandbox::new());
    let mut bare = Bare::open(&served.server.url, &served.token("script", Role::Proposer), NO_STATE).unwrap();
    let why = |answer: Result<serde_json::Value, String>| answer.unwrap()["why"].as_str().unwrap().to_owned();
    bare.send(1, json!("Halt"));
    assert_has(&why(bare.answer()), &["unknown variant `Halt`"]);
    bare.0.send(Message::text(r#"{"id": 2, "command": "Run", "role": "Operator"}"#)).unwrap();
    assert_has(&why(bare.answer()), &["unknown field `role`"]);
    bare.0.send(Message::binary(vec![1])).unwrap();
    assert_has(&why(bare.answer()), &["must be text"]);
    bare.send(3, json!({"Report": AgentReport::default()}));
    assert_has(&why(bare.answer()), &["may not do that"]);

    bare.send(4, json!({"Submit": {"file": queue("epick", &[]).to_text(), "sample": "S".repeat(70_000)}}));
    assert_has(&why(bare.answer()), &["limit of 64 KiB"]);

    let answers = eventually("the flood is too fast", || {
        (0..400).for_each(|id| bare.send(id, json!({"Retract": 1})));
        bare.send(400, json!("Stop"));
        let answers: Vec<_> = (0..=400).map(|_| bare.answer().unwrap()).collect();
        answers.iter().any(|answer| answer["result"]["Err"] == "TooFast").then_some(answers)
    });
    assert_eq!(answers.iter().find(|answer| answer["id"] == 400).unwrap()["result"]["Ok"], "Done");

    bare.0.send(Message::text("x".repeat(MAX_REQUEST_BYTES + 1))).unwrap();
    assert_has(&bare.answer().unwrap_err(), &["larger than the limit of 24 MiB"]);
}

#[test]
fn not_even_an_operator_can_make_the_server_reach_outside_its_project() {
    let sandbox = Sandbox::new();
    sandbox.write("secret.json", queue("epick", &[go("home")]).to_text());
    sandbox.write("queues/saved.json", queue("epick", &[go("home")]).to_text());
    let served = Served::new(sandbox);
    let (anna, secret) = (served.join("anna", Role::Operator), served.sandbox.path("secret"));
    for name in ["../secret", secret.to_str().unwrap(), "..\\secret"] {
        let read = [ProjectQuery::SavedQueue, ProjectQuery::SavedText, ProjectQuery::SheetOf]
            .map(|query| Command::ReadProject(query(name.into())));
        let changes = [
            ProjectChange::SaveQueue { name: name.into(), queue: Box::default(), replaces: true },
            ProjectChange::RenameQueue { name: "saved".into(), stem: name.into() },
            ProjectChange::DeleteQueue { name: name.into() },
        ];
        for command in read.into_iter().chain(changes.map(Command::ChangeProject)) {
            assert!(anna.tries(command.clone()).is_err(), "{command:?}");
        }
    }
    assert!(fs::read_to_string(served.sandbox.path("secret.json")).unwrap().contains("home"));

    let set = |keys: &[&str], value: &str| {
        let change = (keys.iter().map(|key| key.to_string()).collect(), Some(value.into()));
        anna.tries(Command::ChangeProject(ProjectChange::Settings(vec![change])))
    };
    for keys in [&["queues"][..], &["cell"], &["model", "base_url"], &["model", "api_key_env"], &["serve", "key"]] {
        assert_eq!(set(keys, "elsewhere"), Err(Refusal::OnlyAtServer));
    }
    assert_eq!(set(&["tools", "execute_queue"], "off"), Ok(()));
    let elsewhere =
        Settings::parse("[model]\nprovider = 'openai'\nname = 'a'\nbase_url = 'http://127.0.0.1:1'").unwrap();
    assert_eq!(anna.tries(Command::TestModel { id: 1, settings: elsewhere.model }), Err(Refusal::OnlyAtServer));
    assert_eq!(anna.tries(Command::Close), Err(Refusal::OnlyAtServer));
}

#[test]
fn idle_connections_without_a_token_never_keep_out_a_stop() {
    let serving = Serving::start(Sandbox::new(), |command| command);
    let idle = |_| TcpStream::connect(serving.url.trim_start_matches("ws://")).unwrap();
    let _idle: Vec<_> = (0..300).map(idle).collect();
    serving.run("anna", &["stop"]).expect(0);
}
