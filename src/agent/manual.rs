//! The manual is built into the program, so that the agent can answer from it. This file finds the sections on a topic.

use std::{collections::BTreeSet, sync::LazyLock};

use include_dir::{Dir, include_dir};
use indexmap::IndexSet;

use crate::text;

/// Each part has a weight, since most questions are an operator's.
static PARTS: [(Dir, f64); 3] = [
    (include_dir!("$CARGO_MANIFEST_DIR/docs/operator"), 1.0),
    (include_dir!("$CARGO_MANIFEST_DIR/docs/reference"), 0.8),
    (include_dir!("$CARGO_MANIFEST_DIR/docs/integrator"), 0.8),
];
const SECTIONS_GIVEN: usize = 2;
const FURTHER_NAMED: usize = 12;
const LONGEST_SECTION: usize = 3000;

struct Section {
    page: &'static str,
    /// The page's title and the heading, by which the model can ask for it.
    name: String,
    text: String,
    heading: BTreeSet<String>,
    words: Vec<String>,
    weight: f64,
}

static SECTIONS: LazyLock<Vec<Section>> = LazyLock::new(|| {
    let pages =
        PARTS.iter().flat_map(|(part, weight)| part.files().filter_map(|it| Some((it.contents_utf8()?, *weight))));
    let sections = pages.flat_map(|(page, weight)| {
        let title = page.lines().next().unwrap_or_default().trim_start_matches("# ");
        page.split("\n##").map(move |section| Section {
            page: title,
            name: format!("{title}: {}", section.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])),
            text: format!(
                "From “{title}”:\n{}",
                text::capped(section.trim_start_matches(['#', ' ']).into(), LONGEST_SECTION)
            ),
            heading: stems(section.lines().next().unwrap_or_default()).collect(),
            words: stems(section).collect(),
            weight,
        })
    });
    sections.collect()
});

/// The first letters of each word, so that "approve" finds "approval".
pub(super) fn stems(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| word.len() > 2);
    words.map(|word| word.to_lowercase().trim_end_matches('s').chars().take(5).collect())
}

/// The sections that fit the topic best, ranked by BM25, and the names of further ones. It is empty if none has any of its
/// words.
pub fn search(topic: &str) -> String {
    if let Some(named) = SECTIONS.iter().find(|it| it.name.eq_ignore_ascii_case(topic.trim())) {
        return named.text.clone();
    }
    let count = SECTIONS.len() as f64;
    let usual_length = SECTIONS.iter().map(|it| it.words.len()).sum::<usize>() as f64 / count;
    let rarity =
        |stem: &String| (count / (1 + SECTIONS.iter().filter(|it| it.words.contains(stem)).count()) as f64).ln();
    let wanted = Vec::from_iter(BTreeSet::from_iter(stems(topic).take(30)).into_iter().map(|it| (rarity(&it), it)));
    let score = |section: &Section| {
        let of_word = |(rarity, stem): &(f64, String)| {
            let uses = section.words.iter().filter(|word| *word == stem).count() as f64;
            let saturated = uses / (uses + 0.3 + 0.9 * section.words.len() as f64 / usual_length);
            rarity * (saturated + if section.heading.contains(stem) { 0.5 } else { 0.0 })
        };
        wanted.iter().map(of_word).sum::<f64>() * section.weight
    };
    let mut ranked = Vec::from_iter(SECTIONS.iter().map(|it| (score(it), it)).filter(|(score, _)| *score > 0.0));
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    let Some((_, best)) = ranked.first() else { return String::new() };
    let (given, rest) = ranked.split_at(SECTIONS_GIVEN.min(ranked.len()));
    let next_best = rest.iter().map(|(_, section)| *section).take(FURTHER_NAMED / 2);
    let further = next_best.chain(SECTIONS.iter().filter(|it| it.page == best.page));
    let further = IndexSet::<&str>::from_iter(further.map(|it| &*it.name).filter(|it| *it != best.name));
    let names = Vec::from_iter(further.into_iter().take(FURTHER_NAMED)).join("; ");
    let texts = Vec::from_iter(given.iter().map(|(_, section)| &*section.text)).join("\n\n");
    format!("{texts}\n\nFurther sections, which help gives by name: {names}")
}
