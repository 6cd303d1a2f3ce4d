//! The manual is built into the program, so that the agent can answer from it. This file finds the sections on a topic.

use std::{collections::BTreeSet, sync::LazyLock};

use include_dir::{Dir, include_dir};

use crate::text;

/// Each part has a weight, since most questions are an operator's.
static PARTS: [(Dir, f64); 3] = [
    (include_dir!("$CARGO_MANIFEST_DIR/docs/operator"), 1.0),
    (include_dir!("$CARGO_MANIFEST_DIR/docs/reference"), 0.8),
    (include_dir!("$CARGO_MANIFEST_DIR/docs/integrator"), 0.8),
];
const SECTIONS_GIVEN: usize = 2;
const LONGEST_SECTION: usize = 3000;

struct Section {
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

/// The sections that fit the topic best, ranked by BM25. It is empty if none has any of its words.
pub fn search(topic: &str) -> String {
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
    let mut ranked = Vec::from_iter(SECTIONS.iter().map(|it| (score(it), &*it.text)).filter(|(score, _)| *score > 0.0));
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    Vec::from_iter(ranked.into_iter().take(SECTIONS_GIVEN).map(|(_, text)| text)).join("\n\n")
}
