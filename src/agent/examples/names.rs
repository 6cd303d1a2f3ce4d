//! The examples have blanks such as `<station>`, which this file fills with what the request itself names. A model that
//! copies an example then copies no foreign sample, time or distance, and an example that needs what the request lacks is left out.
//!
//! `<no.place>` and `<has.queue>` are conditions, and leave no text. A part within « » is dropped if it cannot be filled.

use std::{cmp::Reverse, collections::HashMap, ops::Range, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::Known;
use crate::{
    agent::{manual::stems, mention::Mention},
    cell::{Cell, NO_TOOL, Station},
    project::{Declaration, Parameter, ParameterKind},
    queue::Parameters,
    text,
    tools::LocalTool,
};

/// `<no.NAME>` holds if the blank `<NAME>` cannot be filled.
const NO: &str = "no.";

static BLANK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<([a-z._]+)>").expect("a fixed pattern"));
static OPTIONAL: LazyLock<Regex> = LazyLock::new(|| Regex::new("«([^»]*)»").expect("a fixed pattern"));
/// Each of these conditions holds if the request has one of its words.
const CUES: [(&str, &[&str]); 3] = [
    ("has.condition", &["if", "unless", "until", "once", "when", "wait", "timeout"]),
    ("has.asking", &["ask", "confirm", "me", "i"]),
    ("has.saving", &["save", "store", "remember", "teach"]),
];
static COUNT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\b([0-9]+) times\b").expect("a fixed pattern"));
static SAMPLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b[A-Za-z]+-[0-9]+\b").expect("a fixed pattern"));

pub struct Names<'a> {
    filled: HashMap<&'static str, String>,
    request: &'a str,
    words: Vec<String>,
    /// The labels of the places in the rack that the request names.
    labels: Vec<String>,
    times: Vec<Mention>,
}

impl<'a> Names<'a> {
    pub fn in_request(request: &'a str, known: &Known) -> Self {
        let words = stems(&request.replace('_', " ")).collect();
        let mut names = Self { filled: HashMap::new(), request, words, labels: Vec::new(), times: Vec::new() };
        let target = &known.state.plan.target;
        names.set_amounts();
        names.set_places(&target.cell);
        names.set_cell(&target.cell);
        let protocols = target.library.protocols().map(|(name, _)| name);
        // A protocol may have a station's name, which alone does not ask for it.
        let protocols = protocols.filter(|name| target.cell.station_named(name).is_none());
        let protocol = names.named(protocols, |name| name).first().copied();
        if let Some(name) = protocol.filter(|_| (known.may_read)(LocalTool::ListProtocols)) {
            let parameters = target.library.get(name).ok().and_then(|protocol| protocol.parameters().ok());
            names.set_protocol(name, &parameters.unwrap_or_default());
        } else if let Some(step) = target.cell.declared.values().find(|it| names.asks_for(it, &target.cell)) {
            names.set_device(step, &target.cell);
        }
        names.set_state(known);
        names
    }

    fn set(&mut self, blank: &'static str, name: Option<impl Into<String>>) {
        self.filled.extend(name.map(|name| (blank, name.into())));
    }

    fn set_two(&mut self, blanks: [&'static str; 2], names: impl IntoIterator<Item = impl Into<String>>) {
        self.filled.extend(blanks.into_iter().zip(names.into_iter().map(Into::into)));
    }

    fn has_word(&self, fits: impl Fn(&str) -> bool) -> bool {
        self.request.to_lowercase().split(|letter: char| !letter.is_alphanumeric()).any(fits)
    }

    /// The span of the request's words that spells this name.
    fn position_of(&self, name: &str) -> Option<Range<usize>> {
        let own = Vec::from_iter(stems(&name.replace('_', " ")));
        let start = self.words.windows(own.len().max(1)).position(|words| words == own)?;
        Some(start..start + own.len())
    }

    /// How many words a name has, if the request has them all to the letter, and otherwise 0. It is None if the request
    /// lacks a word with a digit, as "scan 2" lacks one of `scan_1`.
    fn exactness(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        let words = Vec::from_iter(name.split(|letter: char| !letter.is_alphanumeric()));
        let lacking = Vec::from_iter(words.iter().filter(|own| !self.has_word(|word| word == **own)));
        let lacks_number = lacking.iter().any(|word| word.contains(|letter: char| letter.is_ascii_digit()));
        (!lacks_number).then_some(if lacking.is_empty() { words.len() } else { 0 })
    }

    /// Those of `all` that the request names, in its order. `key` gives the words to look for. If two names fit the same
    /// words equally well, neither is taken.
    fn named<'n>(&self, all: impl Iterator<Item = &'n str>, key: fn(&str) -> &str) -> Vec<&'n str> {
        let found = all.filter_map(|name| Some((self.position_of(key(name))?, self.exactness(name)?, name)));
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|(span, exactness, _)| (span.start, Reverse(span.end), Reverse(*exactness)));
        let alike = found.chunk_by(|one, other| (&one.0, one.1) == (&other.0, other.1));
        let mut alike = Vec::from_iter(alike);
        // “Tip rack scan” does not name rack_scan too.
        alike.dedup_by(|later, earlier| later[0].0.start < earlier[0].0.end);
        alike.into_iter().filter(|names| names.len() == 1).map(|names| names[0].2).collect()
    }

    fn set_amounts(&mut self) {
        let mentions = Mention::all_meant_by(self.request);
        let in_unit = |unit| mentions.iter().filter(move |it| it.size.is_some_and(|(_, own)| own == unit));
        self.set_two(["length", "length.other"], in_unit("m").map(|it| &it.words));
        self.times = in_unit("s").cloned().collect();
        self.set("time", self.times.first().map(|it| it.words.clone()));
        self.set("times", Some(text::list(self.times.iter().map(|it| &it.words))).filter(|it| !it.is_empty()));
        self.set("count", COUNT.captures(self.request).map(|found| found[1].to_owned()));
        self.set("number", Mention::all_in(self.request).into_iter().find(|it| !it.has_unit).map(|it| it.words));
        for (blank, cues) in CUES {
            self.set(blank, cues.iter().any(|cue| self.has_word(|word| word == *cue)).then_some(""));
        }
    }

    fn set_places(&mut self, cell: &Cell) {
        let Some(rack) = cell.stations.iter().find(|it| it.stocked && it.size() > 1) else { return };
        let labels = Vec::from_iter((0..rack.size()).map(|index| rack.label(index)));
        let request = SAMPLE.replace_all(self.request, "");
        let is_number = |label: &str| label.parse::<u32>().is_ok();
        let mentions = Mention::in_ranges(&request, true).into_iter().chain(Mention::all_in(&request));
        let (mut places, mut lacking) = (Vec::new(), None);
        for label in
            mentions.filter(|it| !it.has_unit).map(|it| it.value).filter(|it| is_number(it) == is_number(&labels[0]))
        {
            match labels.iter().position(|own| *own == label) {
                Some(index) if !self.labels.contains(&label) => {
                    places.push(rack.place_name(index));
                    self.labels.push(label);
                }
                Some(_) => {}
                // A bare number may be anything.
                None if is_number(&label) && !request.to_lowercase().contains(&format!("sample {label}")) => {}
                None => lacking = lacking.or(Some(label)),
            }
        }
        self.set("place", places.first());
        self.set("place.label", self.labels.first().cloned());
        self.set("places", (places.len() > 1).then(|| json!(places).to_string()));
        self.set("places.labels", (places.len() > 1).then(|| text::list(&self.labels)));
        self.set("rack.range", Some(format!("{} to {}", labels[0], labels[labels.len() - 1])));
        self.set("lacking", lacking);
    }

    fn set_cell(&mut self, cell: &Cell) {
        // The arm visits a station's poses only to pick and to place.
        let free = cell.poses.keys().filter(|pose| !cell.stations.iter().any(|it| it.taught_poses().contains(pose)));
        self.set_two(["pose", "pose.other"], self.named(free.map(String::as_str), |name| name));
        let stations =
            |fits: fn(&Station) -> bool| cell.stations.iter().filter(move |it| fits(it)).map(|it| it.name.as_str());
        let last_word: fn(&str) -> &str = |name| name.rsplit([' ', '_']).next().unwrap_or(name);
        self.set_two(["station", "station.other"], self.named(stations(|it| !it.stocked), last_word));
        self.set("taught", self.named(stations(|it| !it.taught_poses().is_empty()), last_word).first().copied());
        self.set("bin", stations(|it| !it.stocked && it.capacity > 1).next());
        self.set("signal", self.named(cell.signals.keys().map(String::as_str), |name| name).first().copied());
        let tools = cell.tools.keys().map(String::as_str).filter(|it| cell.has_tools() && *it != NO_TOOL);
        self.set("tool", self.named(tools, |name| name).last().copied());
        self.set("tool.none", cell.tools.contains_key(NO_TOOL).then_some(NO_TOOL));
    }

    fn asks_for(&self, step: &Declaration, cell: &Cell) -> bool {
        let is_timed_there = |it: &Station| !self.times.is_empty() && self.position_of(&it.name).is_some();
        // “Shaker” has the stem of the step shake, but names its station.
        let is_named = |it: &Station| self.has_word(|word| word != it.name && stems(word).eq(stems(&step.name)));
        station_of(step, cell).is_some_and(|it| is_named(it) || is_timed_there(it))
    }

    /// The limit that the request's time passes, if it does.
    fn limit_passed(&self, parameter: &Parameter) -> Option<String> {
        let (seconds, _) = self.times.first()?.size?;
        parameter.max.filter(|max| parameter.unit == "s" && seconds > *max).map(|max| text::quantity(max, "s"))
    }

    fn set_device(&mut self, step: &Declaration, cell: &Cell) {
        let needed = Vec::from_iter(step.parameters.iter().filter(|(_, it)| it.default.is_none()));
        self.set("device", Some(&step.name));
        self.set("device.station", station_of(step, cell).map(|it| &it.name));
        self.set("device.needed", needed.first().map(|(name, _)| *name));
        self.set("device.output", step.outputs.keys().next());
        let mut raw = json!({"task_type": step.name});
        let values = match (&needed[..], self.times.first()) {
            ([], _) => String::new(),
            ([(_, it)], _) if let Some(limit) = self.limit_passed(it) => return self.set("device.limit", Some(limit)),
            ([(name, it)], Some(time)) if it.unit == "s" => {
                raw[name] = json!(time.words);
                format!(" for {}", time.words)
            }
            _ => return,
        };
        self.set("device.step", Some(raw.to_string()));
        self.set("device.values", Some(values));
    }

    /// The jobs give each place to the protocol's first parameter, and each time to its first parameter in seconds.
    fn set_protocol(&mut self, name: &str, parameters: &Parameters) {
        self.set("protocol", Some(name));
        let timed = parameters.iter().find(|(_, it)| it.unit == "s");
        if let Some(limit) = timed.and_then(|(_, it)| self.limit_passed(it)) {
            return self.set("protocol.limit", Some(limit));
        }
        let is_place = |it: &Parameter| matches!(it.kind, ParameterKind::Place | ParameterKind::Integer);
        let Some((first, _)) = parameters.first().filter(|(_, it)| is_place(it)) else { return };
        let job = |(label, time): (&String, Option<&Mention>)| {
            let mut values = json!({first: label});
            timed.zip(time).into_iter().for_each(|((name, _), time)| values[name] = json!(time.words));
            json!({"values": values})
        };
        let times = (0..).map(|index| self.times.get(index).or(self.times.last()));
        self.set("protocol.jobs", Some(Value::from_iter(self.labels.iter().zip(times).map(job)).to_string()));
    }

    fn set_state(&mut self, Known { state, rows, may_read }: &Known) {
        let kind_of = |index: usize| state.plan.queue.rows[index].raw.get("task_type").map(text::plain);
        let last_row =
            |fits: &dyn Fn(&str) -> bool| (0..rows.len()).rfind(|it| kind_of(*it).is_some_and(|it| fits(&it)));
        let named = last_row(&|kind| self.position_of(kind).is_some());
        self.set("row", named.map(|it| &rows[it]));
        self.set("row.kind", named.and_then(kind_of));
        self.set("row.wait", last_row(&|kind| kind == "wait").map(|it| &rows[it]));
        self.set("row.transfer", last_row(&|kind| kind == "transfer").map(|it| &rows[it]));
        self.set("has.queue", (!rows.is_empty()).then_some(""));
        let signal = self.filled.get("signal").filter(|_| may_read(LocalTool::GetCell));
        self.set("signal.reading", signal.and_then(|name| crate::agent::state_note::reading(state, name)));
        let sample = SAMPLE.find(self.request).map(|found| found.as_str());
        self.set("sample", sample);
        let job = state.jobs.jobs.iter().find(|it| it.is_waiting() && Some(it.details.name()) == sample);
        if let Some(job) = job.filter(|_| may_read(LocalTool::GetJobs)) {
            let parameters = state.jobs.protocol_of(job).queue.parameters().unwrap_or_default();
            let timed = parameters.iter().find(|(_, it)| it.unit == "s").filter(|_| may_read(LocalTool::ListProtocols));
            self.set("job", sample);
            self.set("job.parameter", timed.map(|(name, _)| name));
        }
    }

    fn blank(&self, name: &str) -> Option<&str> {
        match name.strip_prefix(NO) {
            Some(other) => (!self.filled.contains_key(other)).then_some(""),
            None => self.filled.get(name).map(String::as_str),
        }
    }

    /// Returns None if there is nothing for one of the blanks.
    pub fn fill(&self, template: &str) -> Option<String> {
        let fits = |text: &str| BLANK.captures_iter(text).all(|blank| self.blank(&blank[1]).is_some());
        let text =
            OPTIONAL.replace_all(template, |part: &Captures| if fits(&part[1]) { &part[1] } else { "" }.to_owned());
        let value = |blank: &Captures| self.blank(&blank[1]).unwrap_or_default().to_owned();
        fits(&text).then(|| BLANK.replace_all(&text, value).into_owned())
    }
}

/// The station at which a declared step works: the one that it sets, or else the one that its description names.
fn station_of<'a>(step: &Declaration, cell: &'a Cell) -> Option<&'a Station> {
    let is_described = |it: &&Station| !it.stocked && step.description.contains(&it.name);
    match &step.station {
        Some(name) => cell.station_named(name),
        None => cell.stations.iter().find(is_described),
    }
}
