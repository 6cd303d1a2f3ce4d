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
        ("tag,anneal_time\n1,1:30", "Row 2, column B: anneal_time must be a number"),
        ("tag,anneal_time\n1,5 mm", "must be a number in s"),
        ("tag,anneal_time\n1,1,5\n2,2", "Row 2, column C: \"5\" has no heading"),
        ("sample,tag\nA,1\nB,2\nTotal:,3", "Row 4, column A: this row looks like a total"),
        ("sample,tag\nA,1\nB,2\nSum of tags,3", "Row 4, column A: this row looks like a total"),
        ("sample,tag\nA,1\nB,2\nsample,tag,note\nC,3,x", "rows 1 and 4 both look like the header"),
        ("tag,anneal time in the oven (min)\n1,2", "looks like anneal_time"),
        ("tag,note\n1,\"thin\n2,x\n3,\"thick\"\n4,y", "a quotation mark in row 2 is never closed"),
        (&format!("tag,{}\n1,2", "x".repeat(201)), "the heading of column B is longer than the limit"),
        ("tag,Tag\n1,2", "columns A and B are both for tag"),
        ("tag,aneal time\n1,2", "\"aneal time\" looks like anneal_time"),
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
    assert_eq!(jobs("sample,tag\nTotal RNA 1,1\nTotal RNA 2,2").unwrap()[1][0], "Total RNA 2");
    let read = Sheet::parse("tag\n1").unwrap().jobs(&protocol(), &demo_target().cell).unwrap();
    assert_eq!(read.remarks, ["There is no column for anneal_time, so every job takes 90 s."]);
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
    assert_eq!(cells, ["1", "1.234", "40%", "2026-05-03", "0:01:30", "true", "0.3"]);
    assert_eq!(jobs_of(read("formats.xlsx"), &protocol()).unwrap()[0][1]["anneal_time"], 1.234);
    let merged = jobs_of(read("merged.xlsx"), &protocol()).unwrap();
    assert_eq!([0, 1, 2, 3].map(|job| merged[job][1]["anneal_time"].clone()), [10.0, 10.0, 10.0, 300.0]);
    assert_has(&jobs_of(read("uncalculated.xlsx"), &protocol()).unwrap_err(), &["Row 2, column B", "=2*5"]);

    let sandbox = Sandbox::new();
    for name in ["text.xlsx", "old.xls"] {
        assert_has(&Sheet::read(sandbox.write(name, CLEAN).as_ref()).unwrap_err().to_string(), &[name, ".xlsx or CSV"]);
    }
}
