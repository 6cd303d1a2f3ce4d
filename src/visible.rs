//! These functions make text from a file, a model or the cell safe to show.
//!
//! Such text must not be able to pass for cellpilot's own output. Line breaks, control codes and characters that
//! draw nothing are therefore written as escapes, such as `\n` and `\u200b`.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

/// Control and format characters, every blank but the plain space, and the empty Braille cell.
static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u{2800}]&&[^ ]]").expect("a fixed pattern")
});

/// A run of this many spaces could push the rest of a text to the start of the next line.
static PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(" {8,}").expect("a fixed pattern"));

/// Keeps `text` on one line. The escapes are JSON's, so a line of JSON keeps its meaning.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, &[])
}

/// Escapes one value within a row, such as a name or a message. A long run of spaces is replaced by its length.
pub fn in_row(text: &str) -> String {
    let line = one_line(text);
    if !line.contains("        ") {
        return line.into_owned();
    }
    PADDING.replace_all(&line, |spaces: &Captures| format!(" [{} spaces] ", spaces[0].len())).into_owned()
}

/// Escapes text that has a frame of its own, such as a reply. Line breaks, tabs and the joiners that some scripts and
/// emoji need are kept.
pub fn in_block(text: &str) -> Cow<'_, str> {
    escape(text, &["\n", "\t", "\u{a0}", "\u{200c}", "\u{200d}", "\u{202f}", "\u{3000}", "\u{fe0f}"])
}

fn escape<'a>(text: &'a str, kept: &[&str]) -> Cow<'a, str> {
    // Nearly every text is this plain. Skipping the regex matters, since the window escapes each text in every frame.
    if text.chars().all(|letter| matches!(letter, ' '..='~' | '°' | '·' | '…' | '“' | '”' | 'µ' | '×')) {
        return text.into();
    }
    UNSEEN.replace_all(text, |found: &Captures| match &found[0] {
        letter if kept.contains(&letter) => letter.to_owned(),
        "\n" => r"\n".to_owned(),
        "\t" => r"\t".to_owned(),
        letter => letter.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
    })
}

/// What is left of a name once case, blanks and the differences between look-alike letters are taken out.
pub struct Appearance {
    /// Case is taken out first, so that "TIP" is like "tip".
    by_letter: String,
    /// Case is taken out last, so that "Ioad" is like "load" and "h0me" like "home".
    by_shape: String,
}

impl Appearance {
    pub fn of(name: &str) -> Self {
        let shapes = |letters: &str| unicode_security::skeleton(letters).collect::<String>();
        let letters = UNSEEN.replace_all(name, "").replace(' ', "");
        Self { by_letter: shapes(&letters.to_lowercase()), by_shape: shapes(&shapes(&letters).to_lowercase()) }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.by_letter == other.by_letter || self.by_shape == other.by_shape
    }
}
