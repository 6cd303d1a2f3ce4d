//! The offline planner's rule for "run PROTOCOL for samples 1 to 6" and "run PROTOCOL for the sheet".

use std::{ops::RangeInclusive, sync::LazyLock};

use regex::Regex;
use serde_json::{Value, json};

use crate::text;

pub const HELP: &str = "- `run PROTOCOL for samples 1 to 6` or `run PROTOCOL for the sheet`, as a whole request\n";

static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    let samples = r"samples? (?<first>[0-9]{1,4})(?: ?(?:to|-|–) ?(?<last>[0-9]{1,4}))?|(?:attached )?sheet";
    let pattern = format!(
        r"(?i)^(?:please )?run (?:the )?(?:protocol )?(?<name>.+?)(?: protocol)? (?:for|on) (?:the )?(?:{samples})(?: please)?[.!]?$"
    );
    Regex::new(&pattern).expect("a fixed pattern")
});

pub struct JobsOrder {
    protocol: String,
    /// This is None for the attached sheet.
    samples: Option<RangeInclusive<u32>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unclear {
    #[error("There is no protocol “{name}”. The library has: {known}.")]
    NoProtocol { name: String, known: String },
    #[error("I cannot tell which parameter of {0} is the sample's number. Use a sheet, or the protocol's form.")]
    NoSampleParameter(String),
    #[error("Name the lower sample first.")]
    SamplesReversed,
}

impl JobsOrder {
    pub fn parse(words: &str) -> Option<Self> {
        let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        let found = REQUEST.captures(&words)?;
        let number = |name| found.name(name)?.as_str().parse().ok();
        let samples = number("first").map(|first| first..=number("last").unwrap_or(first));
        Some(Self { protocol: found["name"].trim_matches(['"', '“', '”']).to_owned(), samples })
    }

    /// The arguments of `propose_jobs`, given the result of `list_protocols`.
    pub fn arguments(&self, protocols: &Value) -> Result<Value, Unclear> {
        let protocols = protocols.as_array().map_or(&[][..], Vec::as_slice);
        let plain = |name: &str| name.to_lowercase().replace('_', " ");
        let is_named = |protocol: &&Value| protocol["name"].as_str().map(plain) == Some(plain(&self.protocol));
        let Some(protocol) = protocols.iter().find(is_named) else {
            let known = text::list(protocols.iter().map(|protocol| text::plain(&protocol["name"])));
            let known = if known.is_empty() { "none".into() } else { known };
            return Err(Unclear::NoProtocol { name: text::capped(self.protocol.clone(), 120), known });
        };
        let name = text::plain(&protocol["name"]);
        let Some(samples) = self.samples.clone() else { return Ok(json!({"protocol": name, "from_sheet": true})) };
        if samples.is_empty() {
            return Err(Unclear::SamplesReversed);
        }
        let parameter = sample_parameter(&protocol["parameters"]).ok_or(Unclear::NoSampleParameter(name.clone()))?;
        let jobs = samples.map(|number| json!({"sample": format!("Sample {number}"), "values": {parameter: number}}));
        Ok(json!({"protocol": name, "jobs": Value::from_iter(jobs)}))
    }
}

/// Finds the parameter that takes the sample: the integer parameter called `tag`, `tag_id` or `sample`, or else the
/// only one that has no default.
fn sample_parameter(parameters: &Value) -> Option<&str> {
    let whole = || parameters.as_object().into_iter().flatten().filter(|(_, it)| it["type"] == "integer");
    let named = whole().find(|(name, _)| ["tag", "tag_id", "sample"].contains(&name.as_str()));
    let mut open = whole().filter(|(_, parameter)| parameter["default"].is_null());
    named.or_else(|| open.next().filter(|_| open.next().is_none())).map(|(name, _)| name.as_str())
}
