//! This file reads a column's heading: the parameter that it names, and the unit that it gives.

use super::durations;
use crate::{
    project::{Parameter, convert_typed_unit, convert_unit, is_unit},
    queue::Parameters,
};

/// A name without its case, spacing and punctuation.
pub fn bare(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a number in this unit can fill the parameter.
pub fn fits(unit: &str, parameter: &Parameter) -> bool {
    let unit = if durations::is_pattern(unit) { "s" } else { unit };
    convert_typed_unit(1.0, unit, &parameter.unit).is_ok()
}

/// Splits "Anneal (min)" into its name and what is in the brackets.
fn with_brackets(heading: &str) -> Option<(&str, &str)> {
    let (name, rest) = heading.split_once(['(', '[', '（'])?;
    let inside = rest.split([')', ']', '）']).next().unwrap_or_default().trim();
    Some((name.trim(), inside.strip_prefix("in ").unwrap_or(inside)))
}

/// Each way to split a heading such as "speed in mm/s" into a name and its last words. The longest ending comes first.
fn with_ending(heading: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = heading.char_indices().zip(heading.char_indices().skip(1));
    pairs.filter_map(|((gap, before), (at, letter))| {
        let name_ends = if " _/,-.\n".contains(before) {
            Some(gap)
        } else {
            (before.is_lowercase() && letter.is_uppercase()).then_some(at)
        };
        Some((heading[..name_ends?].trim_end_matches(" in"), &heading[at..]))
    })
}

/// The parameter that a heading names, and whatever unit follows the name.
pub fn parameter_in<'a>(heading: &'a str, parameters: &'a Parameters) -> Option<(&'a String, Option<&'a str>)> {
    let named = |name: &str| {
        let wanted = bare(name);
        parameters.get_key_value(name).or_else(|| parameters.iter().find(|(own, _)| bare(own) == wanted))
    };
    let in_brackets = || {
        let (name, unit) = with_brackets(heading)?;
        let (name, parameter) = named(name)?;
        // If the parameter has no unit, the brackets may hold anything, as in "tag (old)", so the operator is asked.
        (!parameter.unit.is_empty()).then_some((name, Some(unit)))
    };
    let at_the_end = || {
        with_ending(heading).filter(|(_, unit)| !unit.is_empty()).find_map(|(name, unit)| {
            let (name, parameter) = named(name)?;
            fits(unit, parameter).then_some((name, Some(unit)))
        })
    };
    // A unit is looked for first, since `bare` would drop the % from "Speed (%)".
    let whole = || named(heading).map(|(name, _)| (name, None));
    let exact = parameters.get_key_value(heading).map(|(name, _)| (name, None));
    exact.or_else(in_brackets).or_else(at_the_end).or_else(whole)
}

/// Finds the unit in a heading that the operator has assigned to a parameter. If it is unclear whether a word is a
/// unit, as in "Min time" or "Oven D", this returns the whole heading, which no parameter accepts as a unit.
pub fn unit_in<'a>(heading: &'a str, name: &str, parameter: &Parameter) -> Option<&'a str> {
    let inside = with_brackets(heading).map(|(_, inside)| inside).filter(|inside| bare(inside) != bare(name));
    if parameter.unit.is_empty() {
        return inside.filter(|inside| is_unit(inside));
    }
    let is_fit = |unit: &&str| !unit.is_empty() && fits(unit, parameter);
    let is_plain = |unit: &&str| unit.len() > 1 || convert_unit(1.0, unit, &parameter.unit).is_ok();
    let endings = [heading].into_iter().chain(with_ending(heading).map(|(_, ending)| ending));
    let words = || heading.split(|letter: char| !letter.is_alphabetic());
    let sure = endings.filter(is_plain).chain(words().filter(|word| word.len() > "min".len())).find(is_fit);
    inside.or(sure).or_else(|| words().find(is_fit).map(|_| heading))
}
