//! Types that are loaded at run time, compared with rclpy.

use std::{collections::BTreeSet, process::Command};

use cellpilot::internals::{deserialize_message, serialize_message};
use serde_json::{Value, json};

use crate::support::{process::Process, *};

fn rclpy(arguments: &[&str]) -> String {
    let mut command = Command::new(PYTHON);
    Process::start(command.arg(repo("tests/fixtures/test_msgs_samples.py")).args(arguments)).finish().expect(0).stdout
}

#[test]
fn every_type_of_test_msgs_goes_to_rclpy_and_back() {
    let samples = json_lines(&rclpy(&[]));
    let name_of = |sample: &Value| sample["type"].as_str().unwrap().to_owned();
    assert!(BTreeSet::from_iter(samples.iter().map(name_of)).len() >= 35);
    let round_trip = |sample: &Value| {
        let (name, bytes) = (name_of(sample), hex::decode(sample["bytes"].as_str().unwrap()).unwrap());
        assert_eq!(deserialize_message(&name, &bytes).unwrap(), sample["fields"], "{name}");
        format!("{}\n", json!({"bytes": hex::encode(serialize_message(&name, sample["fields"].clone()).unwrap())}))
    };
    let sandbox = Sandbox::new();
    rclpy(&[&sandbox.write("written.jsonl", String::from_iter(samples.iter().map(round_trip)))]);
}

#[test]
fn a_value_that_does_not_fit_its_field_is_refused_and_never_cut_to_fit() {
    for (name, message, cause) in [
        ("BasicTypes", json!({"uint8_value": 256}), "uint8_value must be a whole number, 0 to 255, not 256"),
        ("BasicTypes", json!({"int32_value": 1.5}), "must be a whole number"),
        ("BasicTypes", json!({"float32_value": 1e39}), "must be a number"),
        ("BasicTypes", json!({"bool_value": 1}), "true or false"),
        ("BasicTypes", json!({"bool": true}), "bool is no field of test_msgs/msg/BasicTypes"),
        ("Arrays", json!({"int8_values": [1, 2]}), "a list of 3"),
        ("BoundedSequences", json!({"string_values": ["a", "b", "c", "d"]}), "a list of at most 3"),
        ("Strings", json!({"bounded_string_value": "x".repeat(23)}), "text that fits"),
        ("Strings", json!({"string_value": "a\0b"}), "text that fits"),
        ("Nested", json!({"basic_types_value": 1}), "a table of test_msgs/msg/BasicTypes"),
        ("Absent", json!({}), "its package has no type test_msgs/msg/Absent"),
        ("../Empty", json!({}), "is no name of a type"),
    ] {
        assert_has(&serialize_message(&format!("test_msgs/msg/{name}"), message).unwrap_err().to_string(), &[cause]);
    }
}

#[test]
fn the_program_is_linked_to_no_cells_types() {
    let libraries = Process::start(Command::new("ldd").arg(env!("CARGO_BIN_EXE_cellpilot"))).finish().expect(0).stdout;
    assert_has(&libraries, &["librcl.so"]);
    for package in ["beambot_interfaces", "control_msgs", "vial_cell_msgs", "test_msgs"] {
        assert!(!libraries.contains(package), "{package}");
    }
}
