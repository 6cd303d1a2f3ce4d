//! Camera frames: their encodings, the pane, and what a run keeps of them.

use cellpilot::internals::*;

use crate::support::{operator::Operator, *};

fn decode(encoding: &str, size: [u32; 2], step: u32, data: &[u8]) -> Result<Image, ImageError> {
    RawImage { encoding, size, step, is_big_endian: false, data }.decode()
}

#[test]
fn yuv_and_bayer_frames_have_their_colours() {
    // In BT.601, red is Y 81, U 90 and V 240.
    let (red, [y, u, v], [r, g, b]) = ([254, 0, 0, 255], [81, 90, 240], [200, 100, 50]);
    let cases: [(&str, u32, &[u8], [u8; 4]); 10] = [
        ("yuv422", 4, &[u, y, v, y, u, y, v, y], red),
        ("yuv422_yuy2", 4, &[y, u, y, v, y, u, y, v], red),
        ("nv12", 2, &[y, y, y, y, u, v], red),
        ("nv21", 2, &[y, y, y, y, v, u], red),
        ("nv24", 2, &[y, y, y, y, u, v, u, v, u, v, u, v], red),
        ("bayer_rggb8", 2, &[r, g, g, b], [r, g, b, 255]),
        ("bayer_bggr8", 2, &[b, g, g, r], [r, g, b, 255]),
        ("bayer_grbg8", 3, &[g, r, 9, b, g], [r, g, b, 255]),
        ("bayer_gbrg8", 2, &[g, b, r, g], [r, g, b, 255]),
        ("bayer_rggb16", 4, &[r, 0, g, 0, g, 0, b, 0], [r, g, b, 255]),
    ];
    for (encoding, step, data, colour) in cases {
        assert_eq!(decode(encoding, [2, 2], step, data).unwrap().pixels, [colour; 4], "{encoding}");
        // No size, step or length may make it read outside the frame.
        for (width, height, step, length) in (0..3600).map(|n| (n % 5, n / 5 % 4, n / 20 % 9, n as usize / 180 * 2)) {
            _ = decode(encoding, [width, height], step, &[0; 40][..length]);
        }
    }
}

#[test]
fn a_frame_of_16_bits_is_stretched_to_its_largest_value_in_either_byte_order() {
    let values = [0_u16, 1000, 4000];
    for (is_big_endian, bytes) in [(false, values.map(u16::to_le_bytes)), (true, values.map(u16::to_be_bytes))] {
        let frame = RawImage { encoding: "16UC1", size: [3, 1], step: 6, is_big_endian, data: bytes.as_flattened() };
        assert_eq!(Vec::from_iter(frame.decode().unwrap().pixels.iter().map(|pixel| pixel[0])), [0, 63, 255]);
    }
}

#[test]
fn a_depth_frame_is_stretched_to_its_furthest_pixel_and_one_without_a_reading_is_black() {
    let bytes = [0.5_f32, 2.0, f32::NAN, f32::INFINITY].map(f32::to_le_bytes);
    let frame =
        RawImage { encoding: "32FC1", size: [4, 1], step: 16, is_big_endian: false, data: bytes.as_flattened() };
    assert_eq!(Vec::from_iter(frame.decode().unwrap().pixels.iter().map(|pixel| pixel[0])), [63, 255, 0, 0]);
}

#[test]
fn a_compressed_frame_is_read_or_named() {
    let mut jpeg = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(16, 8, [200, 30, 30].into()).write_to(&mut jpeg, image::ImageFormat::Jpeg).unwrap();
    let Image { width: 16, height: 8, pixels } = Image::from_file(jpeg.get_ref()).unwrap() else { panic!("its size") };
    assert!(pixels.iter().all(|[red, _, blue, _]| red.abs_diff(200) < 5 && blue.abs_diff(30) < 5));
    assert_has(&Image::from_file(b"h264").unwrap_err().to_string(), &["no JPEG or PNG"]);
}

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
            let image = decode(encoding, [1, 2], (rows[0].len() + padding) as u32, &data).unwrap();
            let expected =
                if encoding == "mono8" { [[7, 7, 7, 255], [8, 8, 8, 255]] } else { [[1, 2, 3, 255], [4, 5, 6, 255]] };
            assert_eq!(image.pixels, expected, "{encoding}");
            assert_eq!(Image::from_file(&image.to_png()).unwrap(), image);
        }
    }
}

#[test]
fn a_frame_that_cannot_be_shown_is_named() {
    let faults = [
        ("64FC2", [2, 2], 4, "64FC2"),
        ("rgb8", [2, 2], 5, "too few"),
        ("rgb8", [2, 3], 6, "too few"),
        ("rgb8", [0, 2], 0, "1 to 8192"),
        ("mono8", [u32::MAX; 2], u32::MAX, "1 to 8192"),
    ];
    for (encoding, size, step, cause) in faults {
        assert_has(&decode(encoding, size, step, &[0; 12]).unwrap_err().to_string(), &[cause]);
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
    let saved = Image::from_file(&std::fs::read(file).unwrap()).unwrap();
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
