//! Imports run one way: a module uses only those that `lib.rs` lists before it.

use std::fs;

use regex::Regex;

use crate::support::repo;

#[test]
fn no_module_uses_a_later_one() {
    let lib = fs::read_to_string(repo("src/lib.rs")).unwrap();
    let modules: Vec<_> = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert!(modules.len() > 10);
    let (group, inner) = (Regex::new(r"use crate::\{([^;]*)\};").unwrap(), Regex::new(r"\{[^{}]*\}").unwrap());
    for file in walkdir::WalkDir::new(repo("src")).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let path = file.path().strip_prefix(repo("src")).unwrap();
        let own = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let Some(rank) = modules.iter().position(|module| *module == own) else { continue };
        let source = fs::read_to_string(file.path()).unwrap();
        let mut grouped = group.captures(&source).map(|found| found[1].to_owned()).unwrap_or_default();
        while inner.is_match(&grouped) {
            grouped = inner.replace_all(&grouped, "").into();
        }
        let imported: Vec<_> = grouped.split(',').filter_map(|path| path.trim().split("::").next()).collect();
        for later in &modules[rank + 1..] {
            assert!(
                !imported.contains(later) && !source.contains(&format!("crate::{later}::")),
                "{path:?} uses {later}"
            );
        }
    }
}
