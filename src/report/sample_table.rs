//! This file lays out samples' records as a table, which the window, the page and the CSV share.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{
    messages::{SampleRecord, as_text, csv_writer},
    text,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ColumnKind {
    Parameter,
    Output,
    /// The whole time of the stays at one station that are over.
    Stay,
}

/// A column that follows the sample's name and verdict. It has a value for each sample, which is null if that has none.
pub struct SampleColumn {
    pub kind: ColumnKind,
    pub name: String,
    pub unit: String,
    pub values: Vec<Value>,
}

impl SampleColumn {
    pub fn all_of(samples: &[SampleRecord]) -> Vec<Self> {
        let mut columns = IndexMap::<(ColumnKind, &str, &str), Vec<Value>>::new();
        for (row, sample) in samples.iter().enumerate() {
            let mut stays = IndexMap::<&str, f64>::new();
            sample
                .stays
                .iter()
                .filter(|it| it.is_over)
                .for_each(|it| *stays.entry(&it.station).or_default() += it.seconds);
            let values =
                sample.values.iter().map(|it| ((ColumnKind::Parameter, &*it.name, &*it.unit), it.value.clone()));
            let outputs =
                sample.outputs.iter().map(|it| ((ColumnKind::Output, &*it.name, &*it.unit), it.value.clone()));
            let stays = stays.into_iter().map(|(station, seconds)| ((ColumnKind::Stay, station, "s"), json!(seconds)));
            for (key, value) in values.chain(outputs).chain(stays) {
                columns.entry(key).or_insert_with(|| vec![Value::Null; samples.len()])[row] = value;
            }
        }
        columns.sort_by(|one, _, other, _| one.0.cmp(&other.0));
        columns
            .into_iter()
            .map(|((kind, name, unit), values)| Self { kind, name: name.into(), unit: unit.into(), values })
            .collect()
    }

    pub fn heading(&self) -> String {
        let name = self.name.replace('_', " ");
        if self.kind == ColumnKind::Stay { format!("At {name}") } else { text::capitalised(&name) }
    }

    pub fn heading_with_unit(&self) -> String {
        super::table::with_unit(self.heading(), &self.unit)
    }

    pub fn in_words(&self, row: usize) -> String {
        match (&self.values[row], self.values[row].as_f64()) {
            (Value::Null, _) => String::new(),
            (_, Some(seconds)) if self.kind == ColumnKind::Stay => text::duration(seconds),
            (_, Some(number)) if self.kind == ColumnKind::Output => {
                text::quantity(text::to_six_digits(number), &self.unit)
            }
            (_, Some(number)) => text::quantity(number, &self.unit),
            (other, None) => text::plain(other),
        }
    }

    pub fn has_numbers(&self) -> bool {
        self.values.iter().any(Value::is_number)
    }
}

pub fn samples_to_csv(samples: &[SampleRecord]) -> String {
    let (columns, mut table) = (SampleColumn::all_of(samples), csv_writer());
    let heading = |column: &SampleColumn| {
        let kind = match column.kind {
            ColumnKind::Parameter => "parameter",
            ColumnKind::Output => "output",
            ColumnKind::Stay => "stay",
        };
        super::table::with_unit(format!("{kind} {}", column.name), &column.unit)
    };
    let fixed = ["id", "cell", "link", "place", "verdict", "why", "deviations", "runs", "notes"];
    table
        .write_record(fixed.map(String::from).into_iter().chain(columns.iter().map(heading)))
        .expect("writing to memory");
    for (row, sample) in samples.iter().enumerate() {
        let (deviations, runs) = (sample.deviations.join("\n"), text::list(&sample.runs));
        let [place, why] = [&sample.place, &sample.why].map(|it| it.as_deref().unwrap_or_default());
        let texts = [
            &*sample.id,
            &sample.cell,
            &sample.link,
            place,
            sample.verdict.name(),
            why,
            &deviations,
            &runs,
            &sample.notes,
        ];
        let values = columns.iter().map(|column| match &column.values[row] {
            Value::Null => String::new(),
            Value::Number(number) => number.to_string(),
            other => as_text(Some(&text::plain(other))).into_owned(),
        });
        table
            .write_record(texts.map(|it| as_text(Some(it)).into_owned()).into_iter().chain(values))
            .expect("writing to memory");
    }
    String::from_utf8(table.into_inner().expect("writing to memory")).expect("written from text")
}
