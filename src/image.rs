//! A camera picture is decoded here from a ROS message's bytes, and converted to and from PNG.

use std::{fmt, io::Cursor};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_with::{As, base64::Base64};

const MAX_SIDE: u32 = 8192;

/// A picture. It is serialised as a PNG file in base64.
#[derive(Clone, PartialEq)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    /// Red, green, blue and 255, row by row.
    pub pixels: Vec<[u8; 4]>,
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "an image of {} × {}", self.width, self.height)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("its encoding is \"{encoding}\", not rgb8, bgr8, rgba8, bgra8 or mono8")]
    UnknownEncoding { encoding: String },
    #[error("it is {width} × {height}, and each side must be 1 to {MAX_SIDE}")]
    WrongSize { width: u32, height: u32 },
    #[error("{bytes} bytes in rows of {step} are too few for {width} × {height} {encoding}")]
    TooFewBytes { bytes: usize, step: usize, width: u32, height: u32, encoding: String },
    #[error(transparent)]
    Png(#[from] png::DecodingError),
}

impl Image {
    /// Decodes the pixels of a ROS image. `step` is the length of a row in bytes, padding included. Alpha is dropped:
    /// cameras often leave it zero.
    pub fn decode(encoding: &str, [width, height]: [u32; 2], step: u32, data: &[u8]) -> Result<Self, ImageError> {
        let (channels, [red, green, blue]) = match encoding {
            "rgb8" => (3, [0, 1, 2]),
            "bgr8" => (3, [2, 1, 0]),
            "rgba8" => (4, [0, 1, 2]),
            "bgra8" => (4, [2, 1, 0]),
            "mono8" => (1, [0; 3]),
            _ => {
                let encoding = crate::text::capped(encoding.to_owned(), 40);
                return Err(ImageError::UnknownEncoding { encoding });
            }
        };
        if ![width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Err(ImageError::WrongSize { width, height });
        }
        let (row, step) = (width as usize * channels, step as usize);
        if step < row || data.len() < step * (height as usize - 1) + row {
            return Err(ImageError::TooFewBytes { bytes: data.len(), step, width, height, encoding: encoding.into() });
        }
        let mut pixels = Vec::with_capacity(width as usize * height as usize);
        for line in data.chunks(step).take(height as usize) {
            pixels.extend(line[..row].chunks_exact(channels).map(|at| [at[red], at[green], at[blue], u8::MAX]));
        }
        Ok(Self { width, height, pixels })
    }

    pub fn to_png(&self) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width, self.height);
        encoder.set_color(png::ColorType::Rgba);
        // Speed matters more than size, since the next step of a run waits for the encoding.
        encoder.set_compression(png::Compression::Fast);
        let written = encoder.write_header().and_then(|mut png| png.write_image_data(self.pixels.as_flattened()));
        written.expect("writing to memory");
        file
    }

    /// Reads what `to_png` wrote.
    pub fn from_png(file: &[u8]) -> Result<Self, ImageError> {
        let mut png = png::Decoder::new(Cursor::new(file)).read_info()?;
        let mut data = vec![0; png.output_buffer_size().unwrap_or_default()];
        let frame = png.next_frame(&mut data)?;
        Self::decode("rgba8", [frame.width, frame.height], frame.line_size as u32, &data)
    }
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        As::<Base64>::serialize(&self.to_png(), serializer)
    }
}

impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file: Vec<u8> = As::<Base64>::deserialize(deserializer)?;
        Self::from_png(&file).map_err(D::Error::custom)
    }
}
