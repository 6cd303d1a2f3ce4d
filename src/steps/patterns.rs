//! A family of steps lists the clauses that stand for its steps, such as "wait 5 s", as patterns. A clause must match
//! whole, so "don't pick sample 3" is not understood, rather than misunderstood.

use std::sync::OnceLock;

use regex::{Captures, Regex};

use crate::text;

/// A pattern for a clause, and the function that reads a match. The pattern can use NUMBER and WAY.
pub type Rule<T> = (&'static str, fn(&Captures) -> Option<T>);

pub struct Rules<T: 'static> {
    rules: &'static [Rule<T>],
    patterns: OnceLock<Vec<Regex>>,
}

impl<T> Rules<T> {
    pub const fn new(rules: &'static [Rule<T>]) -> Self {
        Self { rules, patterns: OnceLock::new() }
    }

    pub fn understand(&self, clause: &str) -> Option<T> {
        let compile = |(pattern, _): &Rule<T>| {
            let pattern = pattern
                .replace("NUMBER", r"[0-9]*\.?[0-9]+")
                .replace("WAY", "forwards?|backwards?|back|left|right|up|down");
            Regex::new(&format!("(?i)^(?:please )?(?:{pattern})(?: please)?$")).expect("a fixed pattern")
        };
        let patterns = self.patterns.get_or_init(|| self.rules.iter().map(compile).collect());
        patterns.iter().zip(self.rules).find_map(|(pattern, (_, read))| read(&pattern.captures(clause)?))
    }
}

/// The number that the group `n` matched, with its decimal point moved by `shift` places.
pub fn number(found: &Captures, shift: i32) -> Option<f64> {
    Some(text::shift_decimal(found.name("n")?.as_str().parse().ok()?, shift))
}
