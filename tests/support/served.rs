//! Servers on loopback: one in the test's process, the real `cellpilot serve`, and a relay that can fail.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    ops::Deref,
    process,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use cellpilot::internals::*;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message, WebSocket};

use super::{
    Sandbox, eventually, json_lines,
    process::{Finished, Process},
    rig::Rig,
};

pub fn on_any_port() -> ServeSettings {
    ServeSettings { listen: Some("127.0.0.1:0".into()), ..ServeSettings::default() }
}

/// A rig that is being shared. Its own operator takes control only if a test sends a command through it.
pub struct Served {
    pub server: Server,
    pub rig: Rig,
}

impl Deref for Served {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl Served {
    pub fn new(sandbox: Sandbox) -> Self {
        Self::on(Rig::new(sandbox), &on_any_port())
    }

    pub fn on(rig: Rig, settings: &ServeSettings) -> Self {
        let server = Listening::bind(settings).unwrap().serve(rig.host.clone(), rig.sandbox.home()).unwrap();
        rig.until("the simulator is ready", |state| state.cell.link == LinkState::Ready && state.cell.tool().is_some());
        Self { server, rig }
    }

    pub fn token(&self, name: &str, role: Role) -> String {
        TokenFile::of(&self.sandbox.home()).add(name, role).unwrap()
    }

    pub fn address(&self, name: &str, role: Role) -> Address {
        Address::new(&self.server.url, &self.token(name, role), None).unwrap()
    }

    pub fn join(&self, name: &str, role: Role) -> Guest {
        Guest::at(&self.address(name, role))
    }
}

/// A client in another process, as far as the server can tell.
pub struct Guest {
    pub client: Client,
    news: Arc<Mutex<Vec<JobNews>>>,
    _sandbox: Sandbox,
}

impl Guest {
    pub fn at(address: &Address) -> Self {
        let (sandbox, news) = (Sandbox::new(), Arc::<Mutex<Vec<_>>>::default());
        let heard = news.clone();
        let listener = Box::new(move |event| {
            if let Event::Job(job) = event {
                heard.lock().unwrap().push(job);
            }
        });
        let client = Client::connect_to(address, &sandbox.home(), OnLoss::Reconnect, listener).unwrap();
        Self { client, news, _sandbox: sandbox }
    }

    pub fn tries(&self, command: Command) -> Result<(), Refusal> {
        self.client.ask(command)
    }

    #[track_caller]
    pub fn does(&self, command: Command) -> Arc<Snapshot> {
        self.tries(command).unwrap();
        self.until("it settles", |_| true)
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        // The loss is read first. Otherwise the connection could come back after a stale snapshot has been taken.
        let current = || if self.client.loss().is_none() { self.client.settled() } else { None };
        eventually(what, || current().filter(|state| holds(state)))
    }

    /// Loads a queue, approves it and runs it.
    pub fn runs(&self, tasks: &[Value], is_unattended: bool) {
        self.runs_with_tool("epick", tasks, is_unattended);
    }

    pub fn runs_with_tool(&self, tool: &str, tasks: &[Value], is_unattended: bool) {
        let plan = self.does(Command::Load { queue: super::queue(tool, tasks), source: "a test".into() }).plan.clone();
        self.does(Command::Approve(Consent { is_unattended, ..super::rig::consent(&plan) }));
        self.does(Command::Run);
    }

    pub fn submits(&self, protocol: &Queue, tag: u32) -> JobId {
        self.client.ask(submission(protocol, tag)).unwrap()
    }

    /// Waits until the job has ended, has been dropped or needs a person, and says which in words.
    #[track_caller]
    pub fn fate_of(&self, job: JobId) -> String {
        eventually("there is news of the job", || {
            Some(match &self.news.lock().unwrap().iter().rfind(|news| news.job == job)?.state {
                SubmittedState::Running { .. } => return None,
                SubmittedState::Waiting { why } => format!("waiting: {why}"),
                SubmittedState::Dropped { why } => format!("dropped: {why}"),
                SubmittedState::Ended { outcome, .. } => outcome.name().into(),
            })
        })
    }
}

pub fn submission(protocol: &Queue, tag: u32) -> Command {
    let JobDetails { sample, values, .. } = super::rig::job_for(tag);
    Command::Submit(Box::new(Submission { file: protocol.clone().into(), values, sample }))
}

/// A permit for `client` to run a saved protocol with the tags 1 to 3.
pub fn permit(protocol: &str, client: &str, runs: u32, seconds: i64, target: &Target) -> PermitConsent {
    let bounds = read_bounds(protocol, [("tag", "1..3")], target).unwrap();
    let Coverage { digest, example, .. } = Coverage::of(protocol, &bounds, target).unwrap();
    let until = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(seconds);
    let terms = PermitTerms { protocol: protocol.into(), client: client.into(), bounds, runs, until };
    PermitConsent { terms, digest, findings: example.findings }
}

/// A bare WebSocket, which sends and reads only what the test does.
pub struct Bare(pub WebSocket<TcpStream>);

impl Bare {
    /// The error is the server's status and its words.
    pub fn open(url: &str, token: &str, headers: &[(&str, &str)]) -> Result<Self, String> {
        let request = ClientRequestBuilder::new(url.parse().unwrap()).with_sub_protocol(PROTOCOL);
        let request = request.with_header("authorization", format!("Bearer {token}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.with_header(*name, *value));
        match tungstenite::client(request, TcpStream::connect(url.trim_start_matches("ws://")).unwrap()) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                Err(format!("{} {}", response.status(), String::from_utf8_lossy(response.body().as_ref().unwrap())))
            }
            Err(other) => panic!("{other}"),
        }
    }

    pub fn send(&mut self, id: u64, command: Value) {
        self.0.send(Message::text(json!({"id": id, "command": command}).to_string())).unwrap();
    }

    /// The next answer, or else the reason that the server gave for closing.
    pub fn answer(&mut self) -> Result<Value, String> {
        loop {
            match self.0.read().map_err(|error| error.to_string())? {
                Message::Text(text) if text.starts_with("{\"Answer\"") => {
                    return Ok(serde_json::from_str::<Value>(&text).unwrap()["Answer"].take());
                }
                Message::Close(close) => return Err(close.unwrap().reason.to_string()),
                _ => {}
            }
        }
    }
}

/// Passes bytes between clients and a server, as a network would.
pub struct Relay {
    pub url: String,
    /// While this is set, bytes are held back in both directions, as by a cable that has been pulled.
    is_silent: Arc<AtomicBool>,
    bytes_to_clients: Arc<AtomicUsize>,
}

impl Relay {
    pub fn to(server: &str) -> Self {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.replace("ws://", ""));
        let (is_silent, bytes_to_clients) = (Arc::<AtomicBool>::default(), Arc::<AtomicUsize>::default());
        let (url, silence, count) =
            (format!("ws://{}", listener.local_addr().unwrap()), is_silent.clone(), bytes_to_clients.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&server) else { continue };
                pass(client.try_clone().unwrap(), server.try_clone().unwrap(), silence.clone(), Arc::default());
                pass(server, client, silence.clone(), count.clone());
            }
        });
        Self { url, is_silent, bytes_to_clients }
    }

    pub fn set_silent(&self, is_silent: bool) {
        self.is_silent.store(is_silent, Ordering::SeqCst);
    }

    /// How many bytes the server has sent since this was last asked.
    pub fn take_count(&self) -> usize {
        self.bytes_to_clients.swap(0, Ordering::SeqCst)
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream, is_silent: Arc<AtomicBool>, count: Arc<AtomicUsize>) {
    thread::spawn(move || {
        let mut bytes = vec![0; 1 << 16];
        loop {
            let length = from.read(&mut bytes).unwrap_or(0);
            while is_silent.load(Ordering::SeqCst) {
                thread::sleep(Duration::from_millis(5));
            }
            count.fetch_add(length, Ordering::SeqCst);
            if length == 0 || to.write_all(&bytes[..length]).is_err() {
                return to.shutdown(Shutdown::Write);
            }
        }
    });
}

/// The real `cellpilot serve`, with tokens for anna and ben (operators), bluesky (a proposer) and vera (a viewer).
pub struct Serving {
    pub process: Process,
    pub url: String,
    tokens: Vec<(&'static str, String)>,
    pub sandbox: Sandbox,
    /// The clients' own computer.
    elsewhere: Sandbox,
}

impl Serving {
    pub fn start(sandbox: Sandbox, prepare: impl FnOnce(&mut process::Command) -> &mut process::Command) -> Self {
        let token =
            |(name, role)| (name, sandbox.run(&["token", "add", name, "--role", role]).expect(0).stdout.trim().into());
        let tokens =
            [("anna", "operator"), ("ben", "operator"), ("bluesky", "proposer"), ("vera", "viewer")].map(token);
        let mut process = Process::start(prepare(&mut sandbox.command(&["serve", "--listen", "127.0.0.1:0"])));
        process.until_it_says("Serving");
        let url = json_lines(&process.stdout())[0]["url"].as_str().unwrap().into();
        Self { process, url, tokens: tokens.into(), sandbox, elsewhere: Sandbox::new() }
    }

    pub fn token(&self, name: &str) -> &str {
        &self.tokens.iter().find(|(own, _)| *own == name).unwrap().1
    }

    pub fn address(&self, name: &str) -> Address {
        Address::new(&self.url, self.token(name), None).unwrap()
    }

    pub fn begins(&self, name: &str, arguments: &[&str]) -> Process {
        let mut command = self.elsewhere.command(&[arguments, &["--connect", &self.url]].concat());
        Process::start(command.env("CELLPILOT_TOKEN", self.token(name)))
    }

    pub fn run(&self, name: &str, arguments: &[&str]) -> Finished {
        self.begins(name, arguments).finish()
    }
}
