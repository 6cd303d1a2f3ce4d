//! Camera frames: their encodings, the pane, and what a run keeps of them.

use cellpilot::internals::*;

use crate::support::{operator::Operator, *};

#[test]
fn every_encoding_gives_the_same_picture_with_or_without_padding() {
    let cases: [(&str, [&[u8]; 2]); 5] = [
        ("rgb8", [&[1, 2, 3], &[4, 5, 6]]),
        ("bgr8", [&[3, 2, 1], &[6, 5, 4]]),
        ("rgba8", [&[1, 2, 3, 0], &[4, 5, 6, 0]]),
        ("bgra8", [&[3, 2, 1, 9], &[6, 5, 4, 9]]),
        ("mono8", [&[7], &[8]]),
    ];
    for (encoding, rows) in cases {
        for padding in [0, 5] {
            let data = rows.join(&vec![99; padding][..]);
            let image = Image::decode(encoding, [1, 2], (rows[0].len() + padding) as u32, &data).unwrap();
            let expected =
                if encoding == "mono8" { [[7, 7, 7, 255], [8, 8, 8, 255]] } else { [[1, 2, 3, 255], [4, 5, 6, 255]] };
            assert_eq!(image.pixels, expected, "{encoding}");
            assert_eq!(Image::from_png(&image.to_png()).unwrap(), image);
        }
    }
}

#[test]
fn a_frame_that_cannot_be_shown_is_named() {
    let faults = [
        ("16UC1", [2, 2], 4, "16UC1"),
        ("rgb8", [2, 2], 5, "too few"),
        ("rgb8", [2, 3], 6, "too few"),
        ("rgb8", [0, 2], 0, "1 to 8192"),
        ("mono8", [u32::MAX; 2], u32::MAX, "1 to 8192"),
    ];
    for (encoding, size, step, cause) in faults {
        assert_has(&Image::decode(encoding, size, step, &[0; 12]).unwrap_err().to_string(), &[cause]);
    }
}

#[test]
fn a_captured_picture_is_saved_as_png() {
    let mut operator = Operator::new(&[]);
    operator.click("Camera");
    operator.sees("No picture yet");
    operator.clicks(&["Capture", "Zoom the picture"]);
    operator.sees("400 × 300 · 200%");
    let file = operator.sandbox.path("picture.png");
    operator.click("Save the picture");
    operator.types("Path", file.to_str().unwrap());
    operator.sees("Saved");
    let saved = Image::from_png(&std::fs::read(file).unwrap()).unwrap();
    assert_eq!(saved, *operator.state().cell.shot.as_ref().unwrap().image);
}

#[test]
fn a_question_shows_the_picture_and_the_history_keeps_it() {
    let mut operator = Operator::new(&[go("rack_scan"), confirm("Is the rack full?")]);
    operator.runs();
    operator.sees("Camera picture");
    let shown = operator.state().cell.shot.clone().unwrap().image;
    assert!(shown.pixels.iter().any(|[red, green, _, _]| *red > 200 && *green < 120), "it sees samples");
    operator.click("Yes, continue");
    operator.sees("Run succeeded");
    operator.click("Record");
    operator.sees("with a picture");
    assert_eq!(History::open(&operator.sandbox.home()).unwrap().image(1, 2).unwrap(), *shown);
}
