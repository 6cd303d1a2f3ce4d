//! The commands write their results and messages to the terminal through these functions.
//!
//! A line may quote a file, a model or the cell. Such text must never pass for cellpilot's own, so `print` and `tell`
//! write exactly one line: line breaks and invisible characters are escaped, and a line that is too long for the
//! terminal is wrapped here, with a mark in front of each further part.

pub mod hints;
pub mod logging;
pub mod review;
pub mod terminal;

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::OnceLock,
};

use terminal_size::{Width, terminal_size_of};

use crate::visible;

const WRAPPED: &str = "        ┆ ";
const NARROWEST_WRAPPED: u16 = 30;

/// The first failure to write to standard output. It must not end a run, so it is checked only after the command.
static FAILURE: OnceLock<io::Error> = OnceLock::new();

pub fn failure() -> Option<&'static io::Error> {
    FAILURE.get()
}

/// Writes one line to standard output.
pub fn print(line: impl Display) {
    write_out(&wrapped(&line.to_string(), terminal_size_of(io::stdout()).map(|(width, _)| width)));
}

/// Writes JSON to standard output. A program reads it, so it is never wrapped, and the escapes change no value.
pub fn print_data(json: impl Display) {
    write_out(&visible::in_block(&json.to_string()));
}

/// Writes CSV or HTML to standard output. These have no such escapes, so the text is left as it is unless it goes to a
/// terminal.
pub fn print_document(text: &str) {
    if io::stdout().is_terminal() { print_data(text.trim_start_matches('\u{feff}')) } else { write_out(text) }
}

/// Writes one line of progress, or a message, to standard error.
pub fn tell(line: impl Display) {
    _ = writeln!(io::stderr(), "{}", for_stderr(line));
}

/// Writes a question to standard error, and leaves the cursor on that line for the answer.
pub fn prompt(question: impl Display) {
    _ = write!(io::stderr(), "{} ", for_stderr(question));
}

fn for_stderr(line: impl Display) -> String {
    wrapped(&line.to_string(), terminal_size_of(io::stderr()).map(|(width, _)| width))
}

fn write_out(text: &str) {
    if let Err(error) = writeln!(io::stdout(), "{text}").and_then(|()| io::stdout().flush()) {
        _ = FAILURE.set(error);
    }
}

fn wrapped(line: &str, width: Option<Width>) -> String {
    let line = visible::one_line(line);
    let Some(Width(columns)) = width.filter(|width| width.0 >= NARROWEST_WRAPPED) else { return line.into_owned() };
    textwrap::fill(&line, textwrap::Options::new(usize::from(columns) - 1).subsequent_indent(WRAPPED))
}
