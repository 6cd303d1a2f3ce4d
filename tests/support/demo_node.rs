//! The rclpy demo cell, on a ROS domain that no other test uses.

use std::{
    cell::RefCell,
    collections::VecDeque,
    fs::File,
    process::Command,
    sync::atomic::{AtomicU32, Ordering},
};

use serde_json::Value;

use super::platform::Signal;
use super::{
    Sandbox, eventually,
    process::{Finished, Process},
    read_log, repo,
};

/// The domain is claimed by a lock that other test processes on this machine respect too. There are fewer domains than
/// tests, so they are taken in turn, and a claim ends with its test's thread or after that has made several more.
pub fn new_domain() -> u32 {
    const MOST_CLAIMS: usize = 12;
    static TURN: AtomicU32 = AtomicU32::new(0);
    thread_local!(static CLAIMS: RefCell<VecDeque<File>> = RefCell::default());
    let claim = |domain: &u32| {
        let lock = File::create(std::env::temp_dir().join(format!("cellpilot-test-domain-{domain}"))).ok()?;
        lock.try_lock().ok()?;
        CLAIMS.with_borrow_mut(|claims| {
            claims.push_front(lock);
            claims.truncate(MOST_CLAIMS);
        });
        Some(())
    };
    let mut in_turn = (0..99).map(|_| 99 - TURN.fetch_add(1, Ordering::Relaxed) % 99);
    in_turn.find(|domain| claim(domain).is_some()).expect("a free ROS domain")
}

pub fn on_domain(command: &mut Command, domain: u32) -> &mut Command {
    command
        .env("ROS_DOMAIN_ID", domain.to_string())
        .env("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        .env_remove("ROS_STATIC_PEERS")
        // A real link needs a cell that somebody has named. A project's own setting comes before this.
        .env("BEAMBOT_BEAMLINE_CONFIG", repo("assets/demo/cell.yaml"))
}

pub struct DemoNode {
    pub process: Process,
    pub domain: u32,
    folder: Sandbox,
}

impl DemoNode {
    pub fn start(options: &[&str]) -> Self {
        Self::start_on(new_domain(), options)
    }

    pub fn start_on(domain: u32, options: &[&str]) -> Self {
        Self::launch("ros/demo_cell", domain, &[&["--step-seconds", "0.05"], options].concat())
    }

    pub fn plain_arm(options: &[&str]) -> Self {
        Self::launch("ros/demo_cell/plain_arm.py", new_domain(), options)
    }

    pub fn vial_devices(options: &[&str]) -> Self {
        Self::launch("ros/demo_cell/vial_devices.py", new_domain(), options)
    }

    pub fn vial_arm(options: &[&str]) -> Self {
        Self::launch("ros/demo_cell/vial_arm.py", new_domain(), options)
    }

    fn launch(program: &str, domain: u32, options: &[&str]) -> Self {
        let (folder, mut command) = (Sandbox::new(), Command::new("python3"));
        command.arg(repo(program)).arg("--log").arg(folder.path("log")).args(options);
        let node = Self { process: Process::start(on_domain(&mut command, domain)), domain, folder };
        node.until("ready", 1);
        node
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        read_log(&self.folder.path("log")).into_iter().filter(|line| line["event"] == kind).collect()
    }

    #[track_caller]
    pub fn until(&self, kind: &str, count: usize) -> Vec<Value> {
        eventually(kind, || Some(self.events(kind)).filter(|events| events.len() >= count))
    }

    pub fn goals(&self) -> Vec<Value> {
        self.events("goal").into_iter().map(|line| line["goal"].clone()).collect()
    }

    pub fn connect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        on_domain(command.arg("--ros"), self.domain)
    }

    /// Runs any other command against it.
    pub fn command(&self, sandbox: &Sandbox, arguments: &[&str]) -> Finished {
        Process::start(self.connect(&mut sandbox.command(arguments))).finish()
    }

    /// Starts a second publisher on the joint states topic, which gives zeros for these joints.
    pub fn stray_publisher(&self, joints: &[&str]) -> Process {
        self.beside("stray_joints.py", joints)
    }

    /// Starts another of the demo's programs on this node's domain.
    pub fn beside(&self, program: &str, arguments: &[&str]) -> Process {
        let mut command = Command::new("python3");
        command.arg(repo("ros/demo_cell").join(program)).args(arguments);
        let process = Process::start(on_domain(&mut command, self.domain));
        eventually(program, || process.stdout().contains("ready").then_some(()));
        process
    }

    /// Starts `cellpilot run` against it.
    pub fn run(&self, sandbox: &Sandbox, queue: &str) -> Process {
        Process::start(self.connect(&mut sandbox.command(&["run", queue, "--yes", "--json"])))
    }
}

impl Drop for DemoNode {
    // A killed node would leave its shared memory behind.
    fn drop(&mut self) {
        if self.process.is_running() && !std::thread::panicking() {
            self.process.signal(Signal::SIGTERM);
            self.process.finish();
        }
    }
}
