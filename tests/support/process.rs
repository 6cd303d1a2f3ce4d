//! The real binary, run as a user would run it.

use std::{
    fs::{self, File},
    io::Write,
    process::{Child, Command, Stdio},
};

use serde_json::Value;

use super::platform::Signal;
use super::{Sandbox, eventually, json_lines, platform};

impl Sandbox {
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_at_speed("1000", arguments)
    }

    fn command_at_speed(&self, speed: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cellpilot"));
        command.arg("--project").arg(self.project()).args(["--sim-speed", speed]).args(arguments);
        command
            .env("CELLPILOT_HOME", self.home())
            .env("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
            .stdin(Stdio::null());
        // No test may find real AWS credentials, or ask a cloud's metadata address for them.
        std::env::vars()
            .filter(|(name, _)| name.starts_with("AWS_"))
            .for_each(|(name, _)| _ = command.env_remove(name));
        let files = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].map(|name| (name, self.path("no such file")));
        command.env("AWS_EC2_METADATA_DISABLED", "true").envs(files);
        let keys = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];
        for variable in
            ["BEAMBOT_BEAMLINE_CONFIG", "DISPLAY", "WAYLAND_DISPLAY", "ROS_STATIC_PEERS"].into_iter().chain(keys)
        {
            command.env_remove(variable);
        }
        command
    }

    /// The findings of `check`, each as its code and its message.
    pub fn findings(&self, file: &str) -> Vec<(String, String)> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let checked = self.run(&["check", file, "--json"]).json();
        checked["findings"].as_array().unwrap().iter().map(|it| (text(&it["code"]), text(&it["message"]))).collect()
    }

    pub fn codes(&self, file: &str) -> Vec<String> {
        self.findings(file).into_iter().map(|(code, _)| code).collect()
    }

    /// Starts `run --yes` on the simulator at its slowest, and kills it once the first goal has been accepted.
    pub fn kill_during_first_step(&self, file: &str) {
        let mut command = self.command_at_speed("0.01", &["run", file, "--yes", "--json"]);
        let mut process = Process::start(&mut command);
        eventually("the goal is accepted", || process.stdout().contains("\"accepted\"").then_some(()));
        process.kill();
        process.finish();
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        Process::start(&mut self.command(arguments)).finish()
    }
}

/// Killed when dropped.
pub struct Process {
    child: Child,
    folder: tempfile::TempDir,
    keyboard: Option<File>,
}

pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        Self { child: command.stdout(file("out")).stderr(file("err")).spawn().unwrap(), folder, keyboard: None }
    }

    pub fn at_terminal(command: &mut Command) -> Self {
        let keyboard = platform::give_terminal(command);
        let mut process = Self::start(command);
        process.keyboard = Some(keyboard);
        process
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join(name)).unwrap()).into()
    }

    pub fn stdout(&self) -> String {
        self.read("out")
    }

    #[track_caller]
    pub fn until_it_says(&mut self, words: &str) {
        eventually(words, || {
            let has_ended = !self.is_running();
            let has_said = self.read("err").contains(words);
            assert!(has_said || !has_ended, "it ended without saying {words:?}: {}", self.read("err"));
            has_said.then_some(())
        });
    }

    #[track_caller]
    pub fn answer(&mut self, question: &str, answer: &str) {
        self.until_it_says(question);
        writeln!(self.keyboard.as_ref().unwrap(), "{answer}").unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[cfg(feature = "ros")]
    pub fn cpu_ticks(&self) -> u64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    pub fn signal(&self, signal: Signal) {
        platform::signal(self.id(), signal);
    }

    /// Ends it as a power cut would.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
    }

    #[track_caller]
    pub fn finish(&mut self) -> Finished {
        let status = eventually("the process ends", || self.child.try_wait().unwrap()).code();
        Finished { status, stdout: self.stdout(), stderr: self.read("err") }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // A failure that is seen only once must show what each process had said by then.
        if std::thread::panicking() {
            let (id, ended) = (self.id(), self.child.try_wait());
            eprintln!("Process {id} has the status {ended:?}, and said:\n{}{}", self.stdout(), self.read("err"));
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Finished {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The last line of `run --json`: outcome, completed and total.
    #[track_caller]
    pub fn assert_outcome(&self, outcome: &str, completed: u64, total: u64) {
        let last = json_lines(&self.stdout).pop().unwrap_or_else(|| panic!("no output: {}", self.stderr));
        let ended = (last["outcome"].as_str(), last["completed"].as_u64(), last["total"].as_u64());
        assert_eq!(ended, (Some(outcome), Some(completed), Some(total)), "{}", self.stderr);
        assert_eq!(self.status, Some(i32::from(outcome != "succeeded")), "{}", self.stderr);
    }
}
