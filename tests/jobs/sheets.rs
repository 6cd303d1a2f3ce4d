//! Sheets as users really save them give the jobs that a clean one gives, or a message that names the cell.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::*;

const CLEAN: &str = "sample,tag,anneal_time,note\nA,4,1.5,thin\nB,5,120,\n";

fn protocol() -> Queue {
    let parameters = json!({
        "tag": {"type": "integer", "min": 0, "max": 29},
        "anneal_time": {"type": "number", "unit": "s", "min": 0, "max": 5000, "default": 90},
    });
    Queue::parse(&protocol_file(parameters, &[pick_tag(), json!({"task_type": "wait", "seconds": "$anneal_time"})]))
        .unwrap()
}

/// The jobs as `[sample, values, notes]`, or all that is wrong.
fn jobs_of(sheet: Result<Sheet, impl ToString>, protocol: &Queue) -> Result<Value, String> {
    let sheet = sheet.map_err(|error| error.to_string())?;
    let read = sheet.jobs(protocol, &demo_target().cell).map_err(|error| error.to_string())?;
    if !read.questions.is_empty() {
        return Err(list(&read.questions));
    }
    if !read.bad_cells.is_empty() {
        return Err(list(&read.bad_cells));
    }
    let notes = |job: &JobDetails| Value::from_iter(job.notes.iter().map(|(_, note)| note.clone()));
    Ok(read.jobs.iter().map(|job| json!([job.sample, job.values, notes(job)])).collect())
}

fn jobs(text: &str) -> Result<Value, String> {
    jobs_of(Sheet::parse(text), &protocol())
}

fn clean_jobs() -> Result<Value, String> {
    Ok(json!([["A", {"tag": 4, "anneal_time": 1.5}, ["thin"]], ["B", {"tag": 5, "anneal_time": 120.0}, []]]))
}

#[test]
fn a_sheet_as_people_save_it_gives_what_a_clean_one_gives() {
    for text in [
        CLEAN,
        "sample;tag;anneal_time;note\r\nA;4;1,5;thin\r\nB;5;120;\r\n",
        "sep=;\nsample;tag;anneal_time;note\nA;4,0;1,50;thin\nB;5,0;120,00\n",
        "sample\ttag\tanneal_time\tnote\nA\t4\t1,5\tthin\nB\t5\t120\t",
        "sample,tag,anneal_time,note\rA,4.0,\"1,5\",thin\rB,05,1.2e2,\r",
        "Night of 3 May, shift 2\nTag\n\n,,,\n Sample , TAG ,Anneal Time,Note\n\nA, 4 ,1.5,thin\n,,,\nB,5,120,,,\n\n",
        "Anneal time (min),note,Tag,Sample ID\n0.025,thin,4,A\n2,,5,B",
        "sample,tag,anneal time [s],note\nA,4,1500 ms,thin\nB,5,2 min,",
        "SAMPLE,TAG,ANNEAL TIME (S),NOTE\nA,4,1.5,thin\nB,5,2 MINS,",
        "sample,tag,Anneal time in seconds,note\nA,4,1.5 sec.,thin\nB,5,0:02:00,",
        "sample,tag,anneal time (mm:ss),note\nA,4,00:01.5,thin\nB,5,2:00,",
        "sample,tag,anneal time / hr,note\nA,4,1 s 500 ms,thin\nB,5,1 min 60 s,",
        "sample,tag,anneal time,Unit,note\nA,4,1.5,s,thin\nB,5,2,min,",
        ",,(min)\nsample,tag,anneal time,note\nA,4,0.025,thin\nB,5,2,",
        "sample,tag,Anneal time (h:mm) at 80 °C,note\nA,4,0:00:01.5,thin\nB,5,0:02,",
        "sample,tag,anneal_time_s,note\nA,+4,1.5s,thin\nB,5,120 s,",
    ] {
        assert_eq!(jobs(text), clean_jobs(), "{text:?}");
    }
    let sandbox = Sandbox::new();
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{CLEAN}").into_bytes(), utf16] {
        assert_eq!(jobs_of(Sheet::read(sandbox.write("night.CSV", bytes).as_ref()), &protocol()), clean_jobs());
    }
}

#[test]
fn a_number_that_could_mean_two_things_is_refused_unless_its_column_tells() {
    let times = |text: &str| jobs(text).map(|jobs| jobs[0][1]["anneal_time"].clone());
    for (text, expected) in [
        ("tag,anneal_time\n1,1.250", 1.25),
        ("tag;anneal_time\n1;1,250\n2;0,5", 1.25),
        ("tag;anneal_time\n1;0,250", 0.25),
        ("tag;anneal_time\n1;1.250,5", 1250.5),
        ("tag\tanneal_time\n1\t1,250.5", 1250.5),
        ("tag;anneal_time\n1;1\u{a0}250", 1250.0),
    ] {
        assert_eq!(times(text), Ok(json!(expected)), "{text:?}");
    }
    for text in [
        "tag;anneal_time\n1;1,250",
        "tag;anneal_time\n1;1.250",
        "tag,anneal_time\n1,\"1,250\"",
        "tag\tanneal_time\n1\t1.250\n2\t0,5",
    ] {
        assert_has(&times(text).unwrap_err(), &["Row 2, column B", "could mean 1.25 or 1250"]);
    }
}

#[test]
fn a_bad_cell_is_named_by_its_row_and_column() {
    for (text, words) in [
        ("Title\n\nsample,tag\n\"two\nlines\",1\n\nB,40", "Row 6, column B: tag is 40, but must be 0 to 29."),
        ("sample,tag\r\n\r\nA,4.5", "Row 3, column B: tag must be a whole number"),
        ("sample,tag\nA,", "Row 2, column B: tag is blank"),
        ("tag,anneal_time\n1,#DIV/0!", "Row 2, column B: anneal_time must be a number"),
        ("tag,anneal_time\n1,1:30", "Row 2, column B: anneal_time is 1:30, which could be hours and minutes"),
        ("tag,anneal_time\n1,0:01:75", "Row 2, column B: anneal_time must be a number"),
        ("tag,anneal_time (mm:ss)\n1,0:01:30", "its heading asks for mm:ss"),
        ("tag,anneal_time (mm:ss)\n1,90", "its heading asks for mm:ss"),
        ("anneal_time,tag,unit\n1,2,min", "Row 2, column C: it is not clear whose unit"),
        ("tag,anneal_time\n1,5 mm", "must be a number in s"),
        ("tag,anneal_time\n1,1,5\n2,2", "Row 2, column C: \"5\" has no heading"),
        ("sample,tag\nA,1\nB,2\nTotal:,3", "Row 4, column A: this row looks like a total"),
        ("sample,tag\nA,1\nB,2\nSum of tags,3", "Row 4, column A: this row looks like a total"),
        ("sample,tag\nA,1\nB,2\nsample,tag,note\nC,3,x", "rows 1 and 4 both look like the header"),
        ("tag,note\n1,\"thin\n2,x\n3,\"thick\"\n4,y", "a quotation mark in row 2 is never closed"),
        (&format!("tag,{}\n1,2", "x".repeat(201)), "the heading of column B is longer than the limit"),
        ("tag,Tag\n1,2", "columns A and B are both for tag"),
        ("tag,anneal time (°C)\n1,2", "a unit that fits"),
        ("sample,anneal_time\nA,1", "no column for tag"),
        ("1,2\n3,4", "The header needs sample, tag, anneal_time"),
        ("", "no row names the columns"),
        ("tag\n", "no row below the header"),
        ("tag,note\n1,\"5 inch\n2,b\n3,c", "a quotation mark in row 2 is never closed"),
    ] {
        assert_has(&jobs(text).unwrap_err(), &[words]);
    }
}

#[test]
fn a_blank_or_a_missing_column_takes_the_default_and_the_operator_is_told_of_the_column() {
    assert_eq!(jobs("tag,anneal_time\n1,").unwrap()[0][1], json!({"tag": 1, "anneal_time": 90.0}));
    assert_eq!(jobs("sample,tag\nFilm\u{a0}1,1").unwrap()[0][0], "Film 1");
    assert_eq!(jobs("sample,tag\nTotal RNA 1,1\nTotal RNA 2,2").unwrap()[1][0], "Total RNA 2");
    let read = Sheet::parse("tag\n1").unwrap().jobs(&protocol(), &demo_target().cell).unwrap();
    assert_eq!(read.remarks, ["There is no column for anneal_time, so every job takes 90 s."]);
    let read = Sheet::parse("tag,anneal_time\n1,").unwrap().jobs(&protocol(), &demo_target().cell).unwrap();
    assert_has(&read.remarks[0], &["blank in 1 row", "90 s"]);
    let rinsing = Queue::parse(&protocol_file(json!({"rinse": {"type": "flag", "default": true}}), &[])).unwrap();
    assert_has(
        &jobs_of(Sheet::parse("sample,rinse\nA,x\nB,"), &rinsing).unwrap_err(),
        &["Row 3, column B", "could mean no"],
    );
}

#[test]
fn each_type_of_parameter_is_read_as_people_write_it() {
    let parameters = json!({
        "well": {"type": "well"}, "tool": {"type": "tool"}, "pose": {"type": "pose"}, "dry": {"type": "flag"},
        "speed": {"type": "choice", "choices": ["Slow", "2"]}, "label": {"type": "text"},
    });
    let protocol = Queue::parse(&protocol_file(parameters, &[])).unwrap();
    let read = |row: &str| jobs_of(Sheet::parse(&format!("well,tool,pose,dry,speed,label\n{row}")), &protocol);
    let values = json!({"well": "A1", "tool": "epick", "pose": "home", "dry": true, "speed": "Slow", "label": "=007"});
    assert_eq!(read("a01,ePick,Home,YES,slow,=007").unwrap()[0][1], values);
    assert_eq!(read("A1,epick,home,0,2.0,x").unwrap()[0][1]["speed"], "2");
    let faults = [
        "column A: well",
        "column B: tool is \"epik\"",
        "Did you mean epick?",
        "column C",
        "column D",
        "one of Slow, 2",
    ];
    assert_has(&read("1A,epik,nowhere,maybe,fast,x").unwrap_err(), &faults);
}

#[test]
fn ten_thousand_rows_are_the_limit() {
    let rows = |count: usize| format!("tag\n{}", "1\n".repeat(count));
    assert_eq!(jobs(&rows(10_000)).unwrap().as_array().unwrap().len(), 10_000);
    for count in [10_001, 2_000_000] {
        assert_has(&jobs(&rows(count)).unwrap_err(), &["limit of 10000 rows"]);
    }
}

/// `tests/fixtures/sheets/make.py` writes these workbooks.
#[test]
fn a_workbook_is_read_as_its_user_sees_it() {
    let read = |name: &str| Sheet::read(&repo("tests/fixtures/sheets").join(name));
    assert_eq!(jobs_of(read("untidy.xlsx"), &protocol()), clean_jobs());
    assert_has(read("untidy.xlsx").unwrap().remark.as_ref().unwrap(), &["Only \"Night\" is read"]);
    let formats = read("formats.xlsx").unwrap();
    let cells = Vec::from_iter(formats.rows[1].cells.iter().map(|cell| cell.text.as_str()));
    assert_eq!(cells, ["1", "1.234", "40%", "2026-05-03", "0:01:30", "TRUE", "0.3"]);
    assert_eq!(formats.jobs(&protocol(), &demo_target().cell).unwrap().jobs[0].values["anneal_time"], 1.234);
    let merged = jobs_of(read("merged.xlsx"), &protocol()).unwrap();
    assert_eq!([0, 1, 2, 3].map(|job| merged[job][1]["anneal_time"].clone()), [10.0, 10.0, 10.0, 300.0]);
    assert_has(&jobs_of(read("uncalculated.xlsx"), &protocol()).unwrap_err(), &["Row 2, column B", "=2*5"]);

    let sandbox = Sandbox::new();
    for name in ["text.xlsx", "old.xls"] {
        assert_has(&Sheet::read(sandbox.write(name, CLEAN).as_ref()).unwrap_err().to_string(), &[name, ".xlsx or CSV"]);
    }
}

fn fixture(name: &str) -> Sheet {
    Sheet::read(&repo("tests/fixtures/sheets").join(name)).unwrap()
}

#[test]
fn a_name_is_what_the_cell_displays_and_a_number_is_what_it_holds() {
    let read =
        jobs_of(Ok::<_, String>(fixture("displayed.xlsx")), &protocol().with_values(job_values(json!({"tag": 1}))));
    let read =
        Vec::from_iter(read.unwrap().as_array().unwrap().iter().map(|job| json!([job[0], job[1]["anneal_time"]])));
    let expected = json!([
        ["000417", 417.0],
        ["LOT-007", 7.0],
        ["1,234.6", 1234.56],
        ["1 min", 75.0],
        ["2.5s", 2.5],
        ["01:30", 90.0],
        ["1:01:30", 3690.0],
        ["0", 0.0],
        ["1.50E+00 min", 90.0],
        ["1/2 h", 1800.0],
        ["~5 min", 300.0],
        ["5 min", 300.0],
        ["LOT-7", 7.0],
        ["0:01", 90.0],
        ["1 h", 4200.0],
        ["80", 4800.0],
    ]);
    assert_eq!(json!(read), expected);
}

fn job_values(values: Value) -> Values {
    values.as_object().unwrap().clone()
}

#[test]
fn hidden_rows_are_left_out_and_counted() {
    let read = fixture("filtered.xlsx").jobs(&protocol(), &demo_target().cell).unwrap();
    let values = Vec::from_iter(read.jobs.iter().map(|job| json!([job.values["tag"], job.values["anneal_time"]])));
    assert_eq!(json!(values), json!([[2, 10.0], [3, 10.0], [5, 50.0]]));
    assert_has(&read.remarks[0], &["left out: 2 rows", "read all the same: column B"]);
}

#[test]
fn a_cell_that_does_not_hold_what_it_seems_to_is_refused() {
    let faults = |name| jobs_of(Ok::<_, String>(fixture(name)), &protocol()).unwrap_err();
    assert_has(&faults("scripted.xlsx"), &["Row 2, column B: the formula =A2*60 has not been calculated", "save it"]);
    let expected = [
        "Row 2, column A: the cell holds the error #REF!",
        "Row 3, column A: the cell is struck",
        "Row 4, column C: anneal_time is 1:30",
        "Row 5, column C: anneal_time is -20 s",
    ];
    assert_has(&faults("spoilt.xlsx"), &expected);
}

#[test]
fn units_are_read_as_people_write_them() {
    for (typed, unit, expected) in [
        ("2 hrs", "min", 120.0),
        ("1h30m", "min", 90.0),
        ("1,5 Minutes", "s", 90.0),
        ("40 Celsius", "°C", 40.0),
        ("40 deg C", "°C", 40.0),
        ("40ºc", "K", 313.15),
        ("300 K", "℃", 26.85),
        ("212 °F", "°C", 100.0),
        ("50 uL", "mL", 0.05),
        ("50 \u{3bc}l", "\u{b5}L", 50.0),
        ("0.2 ML", "uL", 200.0),
        ("1500 mg", "g", 1.5),
        ("2 MM", "m", 0.002),
        ("2 mM", "µM", 2000.0),
        ("3 \u{3bc}A", "\u{b5}A", 3.0),
    ] {
        assert_eq!(read_number(typed, unit), Some(expected), "{typed} in {unit}");
    }
    for (typed, unit) in
        [("2 mM", "mm"), ("2 mm", "mM"), ("2 MW", "mW"), ("5 ms", "m"), ("5 g", "mL"), ("5 min", ""), ("1h30m", "mm")]
    {
        assert_eq!(read_number(typed, unit), None, "{typed} in {unit}");
    }
}

fn with_roles(text: &str, roles: Value) -> Result<Value, String> {
    let sheet = Sheet::parse(text).map(|mut sheet| {
        sheet.roles = serde_json::from_value(roles).unwrap();
        sheet
    });
    jobs_of(sheet, &protocol())
}

#[test]
fn a_column_that_could_fill_a_parameter_is_asked_about() {
    for heading in ["Time (min)", "aneal time", "Minutes", "anneal time in the oven (min)", "Owner"] {
        let expected = format!("There is no column for anneal_time, and \"{heading}\" fills no parameter.");
        assert_eq!(jobs(&format!("tag,{heading},Comments,Empty\n1,2,thin,")), Err(expected));
    }
    assert_has(&jobs("Slot (tag),Time\n1,2").unwrap_err(), &["tag, anneal_time, and \"Slot (tag)\", \"Time\" fill no"]);
    for (heading, seconds) in [
        ("Time (min)", 120.0),
        ("Minutes", 120.0),
        ("Hot time_min", 120.0),
        ("TimeMin", 120.0),
        ("Time-min", 120.0),
        ("Time（min）*", 120.0),
        ("Oven", 2.0),
    ] {
        let roles =
            json!({"Slot (tag)": {"fills": "tag"}, heading: {"fills": "anneal_time"}, "Id": {"fills": "sample"}});
        let expected = json!([["A", {"tag": 4, "anneal_time": seconds}, []]]);
        assert_eq!(with_roles(&format!("Id,Slot (tag),{heading}\nA,4,2"), roles), Ok(expected));
    }
    assert_eq!(with_roles("tag,Owner\n1,x", json!({"owner": "note"})).unwrap()[0][1]["anneal_time"], 90.0);
    for (heading, name) in
        [("Heat (°C)", "anneal_time"), ("Oven D", "anneal_time"), ("Min in oven", "anneal_time"), ("Wait (min)", "tag")]
    {
        assert_has(
            &with_roles(&format!("{heading}\n1"), json!({heading: {"fills": name}})).unwrap_err(),
            &["a unit that fits"],
        );
    }
}

#[test]
fn a_column_of_yes_and_no_is_asked_about_and_can_choose_the_rows() {
    let sheet =
        |cells: [&str; 3]| format!("tag,anneal_time,Measure\n1,1,{}\n2,1,{}\n3,1,{}", cells[0], cells[1], cells[2]);
    let tags = |jobs: Value| Value::from_iter(jobs.as_array().unwrap().iter().map(|job| job[1]["tag"].clone()));
    for cells in
        [["No", "Yes", "no"], ["", "x", ""], ["FALSE", "TRUE", "FALSE"], ["0", "1", "0"], ["", "1", ""], ["n", "Y", ""]]
    {
        assert_has(&jobs(&sheet(cells)).unwrap_err(), &["\"Measure\" holds yes and no"]);
        for (role, expected) in [("only_yes", json!([2])), ("only_no", json!([1, 3])), ("note", json!([1, 2, 3]))] {
            assert_eq!(with_roles(&sheet(cells), json!({"Measure": role})).map(tags), Ok(expected), "{cells:?}");
        }
    }
    assert_eq!(jobs(&sheet(["1", "1", "1"])).map(tags), Ok(json!([1, 2, 3])));
    let only_yes = |cells| with_roles(&sheet(cells), json!({"Measure": "only_yes"})).unwrap_err();
    assert_has(&only_yes(["yes", "maybe", "no"]), &["Row 3, column C: \"maybe\" is neither"]);
    assert_has(&only_yes(["no", "no", ""]), &["no row is left"]);
}

#[test]
fn the_command_line_names_the_flags_and_a_run_remembers_them() {
    let sandbox = Sandbox::new();
    let protocol = sandbox.write(
        "p.json",
        protocol()
            .to_text()
            .replace("pick_sample", "vision_moveto")
            .replace("\"scan_pose\": \"rack_scan\"", "\"detect_only\": true"),
    );
    let sheet = sandbox.write("night.csv", "Slot (tag),Time (min),Measure?\n3,0.01,No\n9,0.02,Yes\n");
    let run = |command: &str, flags: &[&str]| {
        sandbox.run(&[&[command, &protocol, "--sheet", &sheet, "--json"], flags].concat())
    };
    assert_has(&run("check", &[]).expect(2).stderr, &["--map HEADING=NAME", "--only 'Measure?'", "no job was made"]);
    assert_has(
        &run("check", &["--map", "Slot (tag)=tag", "--only", "Mesure"]).expect(2).stderr,
        &["no column \"Mesure\""],
    );
    assert_has(&run("check", &["--map", "Slot (tag)=tg"]).expect(2).stderr, &["no parameter \"tg\""]);
    run("check", &["--map", "Slot (tag)=tag", "--only", "measure", "--set", "anneal_time=5"]).expect(0);

    let before = read_with(protocol.as_ref(), Queue::parse).unwrap();
    assert!(before.column_roles().unwrap().is_empty());
    run("run", &["--map", "Slot (tag)=tag", "--map", "Time (min)=anneal_time", "--only", "Measure?", "--yes"])
        .expect(0);
    let checked = run("check", &[]).expect(0);
    assert_has(&checked.stderr, &["which leaves out 1 row"]);
    assert_eq!(checked.json()["jobs"][0]["parameters"], json!({"tag": 9, "anneal_time": 1.2}));
    for flags in [["--only", "measure=no"], ["--only", "Measure?"]] {
        run("run", &flags).expect(1);
    }
    assert_eq!(run("check", &[]).json()["jobs"][0]["parameters"]["tag"], 9);
    assert_has(&run("check", &["--note", "Measure?"]).stderr, &["leaves no row out", "fills anneal_time, in min"]);
    assert_eq!(read_with(protocol.as_ref(), Queue::parse).unwrap().content_digest(), before.content_digest());
}
