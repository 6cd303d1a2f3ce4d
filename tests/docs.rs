//! The manual's examples are real, and it lists every step type and finding.

use std::fs;

use cellpilot::internals::*;

use crate::support::*;

fn page(name: &str) -> String {
    fs::read_to_string(repo("docs").join(name)).unwrap()
}

fn example(name: &str, language: &str) -> String {
    page(name).split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap().to_owned()
}

#[test]
fn the_examples_parse() {
    let plan = plan(Queue::parse(&example("queues.md", "json")).unwrap());
    assert_eq!((plan.steps.len(), plan.findings), (19, Vec::new()));
    assert!(Settings::parse(&example("mtc-gui.md", "toml")).unwrap().queues.is_some());
    let sandbox = Sandbox::with_settings(&example("settings.md", "toml"));
    sandbox.write(".mcp.json", example("agent.md", "json"));
    assert_eq!(Project::open(&sandbox.home(), Some(&sandbox.project())).unwrap().mcp_servers().unwrap().len(), 2);
}

#[test]
fn the_example_protocol_works_with_the_demos_library() {
    let (sandbox, _) = crate::jobs_cli::demo_project("");
    let file = sandbox.write("example.json", example("protocols.md", "json"));
    let checked = sandbox.run(&["check", &file, "--set", "tag=3", "--json"]).expect(0).json();
    assert_eq!(checked["goal"]["tasks"][2]["seconds"], 90.0);
}

#[test]
fn the_guide_to_connecting_works_from_an_empty_folder() {
    let sandbox = Sandbox::with_settings(&example("connecting.md", "toml"));
    sandbox.write("cell.yaml", example("connecting.md", "yaml"));
    let queue = sandbox.write("open.json", example("connecting.md", "json"));
    sandbox.run(&["doctor"]).expect(0);
    sandbox.run(&["run", &queue, "--yes", "--json"]).assert_outcome("succeeded", 1, 1);
}

#[test]
fn every_step_type_and_finding_is_listed() {
    let files = ["src/queue", "src/steps"].into_iter().flat_map(|folder| walkdir::WalkDir::new(repo(folder))).flatten();
    let sources: String = files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    let raised = regex::Regex::new(r#"(?:error|warning|warn)\(\s*"([a-z-]+)""#).unwrap();
    let codes: Vec<_> = raised.captures_iter(&sources).map(|found| found[1].to_owned()).collect();
    assert!(codes.len() > 30);
    for name in codes.iter().chain(step_kinds(&demo_target().cell).iter().map(|kind| &kind.name)) {
        assert!(page("queues.md").contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn every_link_leads_to_a_file() {
    let pages = fs::read_dir(repo("docs")).unwrap().map(|page| page.unwrap().path());
    let others = ["README.md", "examples/ros2_control_arm/README.md"].map(repo);
    let link = regex::Regex::new(r"\]\(([^)#]+)").unwrap();
    for page in pages.chain(others).filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name("").join(&found[1]).exists(), "{page:?}: {}", &found[1]);
        }
    }
}
