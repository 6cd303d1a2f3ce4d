//! The manual's examples are real, and it lists every step type and finding.

use std::{fs, path::PathBuf};

use cellpilot::internals::*;

use crate::support::{operator::Operator, process::Process, *};

fn page(name: &str) -> String {
    fs::read_to_string(repo("docs").join(name)).unwrap()
}

fn example(name: &str, language: &str) -> String {
    examples(name, language).remove(0)
}

fn examples(name: &str, language: &str) -> Vec<String> {
    page(name).split(&format!("```{language}\n")).skip(1).map(|it| it.split("```").next().unwrap().into()).collect()
}

#[test]
fn the_examples_parse() {
    let plan = plan(Queue::parse(&example("reference/queues.md", "json")).unwrap());
    assert_eq!((plan.steps.len(), plan.findings), (19, Vec::new()));
    assert!(Settings::parse(&example("integrator/mtc-gui.md", "toml")).unwrap().queues.is_some());
    let settings = [examples("reference/settings.md", "toml"), examples("integrator/signals.md", "toml")];
    let sandbox = Sandbox::with_settings(&settings.concat().concat());
    sandbox.write(".mcp.json", &examples("integrator/agent-setup.md", "json")[0]);
    assert_eq!(Project::open(&sandbox.home(), Some(&sandbox.project())).unwrap().mcp_servers().unwrap().len(), 2);
}

#[test]
fn the_example_protocol_works_with_the_demos_library() {
    let (sandbox, _) = crate::jobs::cli::demo_project("");
    let file = sandbox.write("example.json", example("reference/parameters.md", "json"));
    let checked = sandbox.run(&["check", &file, "--set", "tag=3", "--json"]).expect(0).json();
    assert_eq!(checked["goal"]["tasks"][2]["seconds"], 90.0);
}

#[test]
fn the_guide_to_connecting_works_from_an_empty_folder() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init", &sandbox.project().display().to_string()]).expect(0);
    let drafted = fs::read_to_string(sandbox.path("cellpilot.toml")).unwrap();
    sandbox.write("cellpilot.toml", drafted + &example("integrator/connecting.md", "toml"));
    let queue = sandbox.write("open.json", example("integrator/connecting.md", "json"));
    sandbox.run(&["doctor"]).expect(0);
    sandbox.run(&["run", &queue, "--yes", "--json"]).assert_outcome("succeeded", 1, 1);
}

#[test]
fn every_step_type_and_finding_is_listed() {
    let files = ["src/queue", "src/steps", "src/cell_kinds"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(repo(folder)))
        .flatten();
    let sources: String = files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    // A code is given to a constructor, or stands first in a pair or alone in an arm of a match.
    let raised = regex::Regex::new(
        r#"(?:(?:error|warning|warn)\(\s*|CODE: &str = )"([a-z-]+)"|(?:\(|=> (?:Some\()?)"([a-z]+-[a-z-]+)"[,)]"#,
    )
    .unwrap();
    let codes: Vec<_> =
        raised.captures_iter(&sources).map(|found| found.get(1).or(found.get(2)).unwrap().as_str()).collect();
    assert!(codes.contains(&"begins-holding") && codes.contains(&"not-honoured"));
    let findings = page("reference/findings.md");
    for code in codes.into_iter().chain(Fault::CODES).filter(|code| *code != "x-kind") {
        let entry = findings.split("\n### ").find_map(|entry| entry.strip_prefix(&format!("{code}\n")));
        assert_has(entry.expect(code), &["**Cause:**", "**Cure:**"]);
    }
    for kind in step_kinds(&demo_target().cell) {
        assert!(page("reference/queues.md").contains(&format!("`{}`", kind.name)), "{}", kind.name);
    }
}

fn pages() -> Vec<PathBuf> {
    let in_folder = |folder| fs::read_dir(repo(folder)).unwrap().map(|entry| entry.unwrap().path());
    let docs = walkdir::WalkDir::new(repo("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let pages = docs.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    [repo("README.md"), repo("CHANGELOG.md")]
        .into_iter()
        .chain(pages)
        .chain(in_folder("examples").map(|it| it.join("README.md")))
        .collect()
}

/// The simulator stands in for `--ros`. A page's `serve` stays up for the commands that follow it.
#[test]
fn every_command_in_the_docs_works() {
    let (block, mut count) = (regex::Regex::new(r"(?s)```sh\n(.*?)```").unwrap(), 0);
    for page in pages() {
        let (text, sandbox) = (fs::read_to_string(&page).unwrap(), crate::jobs::cli::demo_project(HOTPLATE).0);
        let new_folder = sandbox.path("new").display().to_string();
        let (mut token, mut url, mut server) = (String::new(), String::new(), None);
        let lines = block.captures_iter(&text).flat_map(|found| found.get(1).unwrap().as_str().lines());
        for line in lines.filter_map(|line| line.trim().strip_prefix("cellpilot ")) {
            let mut words: Vec<_> = line.split(['#', '>']).next().unwrap().split_whitespace().collect();
            words.retain(|word| *word != "--ros");
            // The sandbox names its own project.
            words.iter().position(|word| *word == "--project").into_iter().for_each(|at| _ = words.drain(at..at + 2));
            let connects_at = words.iter().position(|word| *word == "--connect");
            connects_at.into_iter().for_each(|at| words[at + 1] = &url);
            match words.first().copied().unwrap_or_default() {
                "init" => words[1] = &new_folder,
                "history" if words.contains(&"--mcap") => {
                    sandbox.write(
                        "one.json",
                        r#"{"start_gripper": "epick", "tasks": [{"task_type": "moveto", "target": "home"}]}"#,
                    );
                    sandbox.run(&["run", &sandbox.path("one.json").display().to_string(), "--yes"]).expect(0);
                    words[3] = &new_folder;
                }
                "run" | "permit" => words.push("--yes"),
                "serve" => words.extend(["--listen", "127.0.0.1:0"]),
                // This would open a window, which needs a display. A command connects in its place.
                "" | "--connect" => words.push("ledger"),
                _ => {}
            }
            let (name, mut command) = (words[0].to_owned(), sandbox.command(&words));
            let mut process =
                Process::start(command.current_dir(repo("")).envs(connects_at.map(|_| ("CELLPILOT_TOKEN", &token))));
            if name == "serve" {
                process.until_it_says("Serving");
                url = json_lines(&process.stdout())[0]["url"].as_str().unwrap().to_owned();
                server.replace(process);
            } else {
                // The offline planner does not get every case right.
                let finished = process.finish().expect(i32::from(name == "eval"));
                if name == "token" {
                    token = finished.stdout.trim().to_owned();
                }
            }
            count += 1;
        }
    }
    assert!(count >= 12);
}

#[test]
fn the_other_examples_load() {
    let settings = [example("integrator/serving.md", "toml"), example("integrator/webhooks.md", "toml")];
    Settings::parse(&settings.concat()).unwrap();
    let sandbox = Sandbox::new();
    let cases = sandbox.write("cases.json", example("integrator/scoring-a-model.md", "json"));
    let scored = sandbox.run(&["eval", &cases, "--json"]).json();
    assert_eq!(scored["total"], 3);
}

#[test]
fn the_window_opens_a_findings_cause_and_cure() {
    let mut operator = Operator::new(&[serde_json::json!({"task_type": "pick_sample", "tag_id": 5})]);
    operator.clicks(&["Approve", "Cause and cure of no-scan-pose"]);
    operator.sees("Cure: ");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^)#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| -> String {
        let letters = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        letters.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    };
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name("").join(&found[1]) };
            assert!(target.exists(), "{page:?}: {}", &found[0]);
            if let Some(wanted) = found.get(2) {
                let text = fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|heading| anchor(heading) == wanted.as_str()), "{page:?}: {}", &found[0]);
            }
        }
    }
}
