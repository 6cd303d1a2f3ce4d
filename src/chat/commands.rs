//! This file reads the chat's commands, such as `/help`. It also recognises the requests that go to the thinking chain
//! without a command.

use std::sync::LazyLock;

use regex::Regex;

use crate::{text, tools::Mode};

#[derive(Debug, Clone, PartialEq)]
pub enum ChatCommand {
    /// Switches to this mode, or says which mode the agent is in if None.
    Mode(Option<Mode>),
    Tools,
    New,
    Help,
    /// Thinks this request through, or the next request if None.
    Think(Option<String>),
    Talk,
    Status,
    Stop,
}

/// Each command as completion offers it, with its help text.
pub const COMMANDS: &[(&str, &str)] = &[
    ("help", "List these commands"),
    ("mode", "Say which mode the agent is in"),
    ("mode plan", "The same as plan"),
    ("mode run", "The same as run"),
    ("plan", "Switch to Plan mode"),
    ("run", "Switch to Run mode. It starts no motion"),
    ("tools", "Show the tools"),
    ("new", "Start a new chat"),
    ("think", "Think a request through in the background"),
    ("talk", "Present the thinking's conclusions now"),
    ("status", "Say what the agent is working on"),
    ("stop", "Discard the thinking. It does not stop the robot"),
];

fn after_prefix(typed: &str) -> Option<&str> {
    typed.trim_start().strip_prefix(['/', ':'])
}

pub fn completions(typed: &str) -> Vec<(&'static str, &'static str)> {
    let Some(begun) = after_prefix(typed).map(str::to_lowercase) else { return Vec::new() };
    let fits = |name: &str| name.starts_with(&begun) && (begun.contains(' ') || !name.contains(' '));
    COMMANDS.iter().copied().filter(|(name, _)| fits(name)).collect()
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum UnknownCommand {
    #[error("There is no command “{typed}”. Did you mean /{meant}? /help lists them.")]
    Misspelt { typed: String, meant: &'static str },
    #[error("There is no command “{typed}”. /help lists them.")]
    Other { typed: String },
}

impl ChatCommand {
    /// Reads a command. Returns None for an ordinary request, such as one that begins with a path.
    pub fn parse(typed: &str) -> Option<Result<Self, UnknownCommand>> {
        let rest = after_prefix(typed)?;
        let (word, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let (word, argument) = (word.to_lowercase(), argument.trim());
        if word.is_empty() || !word.chars().all(char::is_alphabetic) {
            return None;
        }
        Some(Ok(match (word.as_str(), argument.to_lowercase().as_str()) {
            ("mode", "") => Self::Mode(None),
            ("mode", "plan") | ("plan", "") => Self::Mode(Some(Mode::Plan)),
            ("mode", "run") | ("run", "") => Self::Mode(Some(Mode::Run)),
            ("tools", "") => Self::Tools,
            ("new", "") => Self::New,
            ("help", "") => Self::Help,
            ("think", _) => Self::Think(Some(argument.to_owned()).filter(|request| !request.is_empty())),
            ("talk", "") => Self::Talk,
            ("status", "") => Self::Status,
            ("stop", "") => Self::Stop,
            _ => {
                let typed = typed.trim().to_owned();
                return Some(Err(match text::closest(&word, COMMANDS.iter().map(|(name, _)| *name)) {
                    Some(meant) => UnknownCommand::Misspelt { typed, meant },
                    None => UnknownCommand::Other { typed },
                }));
            }
        }))
    }
}

pub fn wants_thinking(request: &str) -> bool {
    const LONG_REQUEST_WORDS: usize = 80;
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        let asked = r"(^|[.,;] |please |can you |could you )think\b|\bthink (it|this|that) (through|over)\b|\b(work|figure) (it |this )?out\b";
        let complex = r"\b(diagnose|troubleshoot|investigate|optimi[sz]e|compare|trade-?offs?|(best|fastest|safest) (order|way))\b";
        Regex::new(&format!("(?i){asked}|{complex}")).expect("a fixed pattern")
    });
    SIGNS.is_match(request) || request.split_whitespace().count() > LONG_REQUEST_WORDS
}
