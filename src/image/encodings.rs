//! This file turns the bytes of a `sensor_msgs/Image` into colours. Its `image_encodings.hpp` lists the encodings.

use super::{Image, ImageError, MAX_SIDE};

/// The fields of the message.
#[derive(Clone, Copy)]
pub struct RawImage<'a> {
    pub encoding: &'a str,
    pub size: [u32; 2],
    /// The length of a row in bytes, padding included.
    pub step: u32,
    pub is_big_endian: bool,
    pub data: &'a [u8],
}

#[derive(Clone, Copy)]
enum Layout {
    /// How many values a pixel has, and where red, green and blue are among them.
    Channels(usize, [usize; 3]),
    /// Where red is in each square of four pixels. Blue is opposite it.
    Bayer([usize; 2]),
    /// Two pixels share four bytes. These are the offsets of the first Y (brightness), of U and of V.
    Packed([usize; 3]),
    /// All the Y (brightness) values come first. Each U and V pair then covers a square of `shared` pixels a side.
    Planes { shared: usize, is_v_first: bool },
}

/// Returns the layout, and the bytes of one value.
fn layout_of(encoding: &str) -> Option<(Layout, usize)> {
    let grey = Layout::Channels(1, [0; 3]);
    let (name, bytes) = match encoding {
        "yuv422" | "uyvy" => return Some((Layout::Packed([1, 0, 2]), 1)),
        "yuv422_yuy2" | "yuyv" => return Some((Layout::Packed([0, 1, 3]), 1)),
        "nv12" | "nv21" => return Some((Layout::Planes { shared: 2, is_v_first: encoding == "nv21" }, 1)),
        "nv24" => return Some((Layout::Planes { shared: 1, is_v_first: false }, 1)),
        "8UC1" => return Some((grey, 1)),
        "16UC1" => return Some((grey, 2)),
        "32FC1" => return Some((grey, 4)),
        // This name is OpenCV's, whose pictures have blue first.
        "8UC3" => ("bgr", 1),
        _ => encoding.strip_suffix('8').zip(Some(1)).or(encoding.strip_suffix("16").zip(Some(2)))?,
    };
    let layout = match name {
        "mono" => grey,
        "rgb" | "rgba" => Layout::Channels(name.len(), [0, 1, 2]),
        "bgr" | "bgra" => Layout::Channels(name.len(), [2, 1, 0]),
        "bayer_rggb" => Layout::Bayer([0, 0]),
        "bayer_grbg" => Layout::Bayer([1, 0]),
        "bayer_gbrg" => Layout::Bayer([0, 1]),
        "bayer_bggr" => Layout::Bayer([1, 1]),
        _ => return None,
    };
    Some((layout, bytes))
}

impl RawImage<'_> {
    /// Alpha is dropped, since cameras often leave it zero.
    pub fn decode(self) -> Result<Image, ImageError> {
        let (encoding, [width, height]) = (crate::text::capped(self.encoding.to_owned(), 40), self.size);
        let Some((layout, bytes)) = layout_of(self.encoding) else {
            return Err(ImageError::UnknownEncoding { encoding });
        };
        let smallest = if matches!(layout, Layout::Bayer(_)) { 2 } else { 1 };
        if ![width, height].iter().all(|side| (smallest..=MAX_SIDE).contains(side)) {
            return Err(ImageError::WrongSize { width, height });
        }
        let (columns, rows, step) = (width as usize, height as usize, self.step as usize);
        let row = match layout {
            Layout::Channels(count, _) => columns * count * bytes,
            Layout::Packed(_) => columns.div_ceil(2) * 4,
            Layout::Bayer(_) | Layout::Planes { .. } => columns * bytes,
        };
        let needed = match layout {
            Layout::Planes { shared, .. } => pair_at([columns - 1, rows - 1], shared, step, rows) + 2,
            _ => step * (rows - 1) + row,
        };
        if step < row || self.data.len() < needed {
            return Err(ImageError::TooFewBytes { bytes: self.data.len(), step, width, height, encoding });
        }
        let narrowed = match bytes {
            2 => Some(self.in_eight_bits(row)),
            4 => Some(self.depths_in_eight_bits(row)),
            _ => None,
        };
        let (data, step) = narrowed.as_ref().map_or((self.data, step), |data| (data, row / bytes));
        let mut pixels = Vec::with_capacity(columns * rows);
        for (y, line) in data.chunks(step).take(rows).enumerate() {
            let mut fill = |colour: &dyn Fn(usize) -> [u8; 3]| {
                pixels.extend((0..columns).map(colour).map(|[r, g, b]| [r, g, b, u8::MAX]))
            };
            match layout {
                Layout::Channels(count, places) => fill(&|x| places.map(|place| line[x * count + place])),
                Layout::Packed([luma, u, v]) => {
                    fill(&|x| from_yuv([x * 2 + luma, x / 2 * 4 + u, x / 2 * 4 + v].map(|at| line[at])))
                }
                Layout::Planes { shared, is_v_first } => fill(&|x| {
                    let (pair, v) = (pair_at([x, y], shared, step, rows), usize::from(!is_v_first));
                    from_yuv([line[x], data[pair + 1 - v], data[pair + v]])
                }),
                Layout::Bayer([red_x, red_y]) => fill(&|x| {
                    let [left, top] = [(x, columns), (y, rows)].map(|(at, side)| (at / 2).min(side / 2 - 1) * 2);
                    let at = |x: usize, y: usize| data[(top + y) * step + left + x];
                    [at(red_x, red_y), at(1 - red_x, red_y).midpoint(at(red_x, 1 - red_y)), at(1 - red_x, 1 - red_y)]
                }),
            }
        }
        Ok(Image { width, height, pixels })
    }

    /// Depth cameras and 12-bit sensors use a small part of the range, so the largest value in the frame becomes white.
    fn in_eight_bits(self, row: usize) -> Vec<u8> {
        let read = if self.is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let lines = self.data.chunks(self.step as usize).take(self.size[1] as usize);
        let values = lines.flat_map(|line| line[..row].as_chunks().0).map(|bytes| u32::from(read(*bytes)));
        let white = values.clone().max().unwrap_or(0).max(255);
        values.map(|value| (value * 255 / white) as u8).collect()
    }

    /// The values are metres, and the furthest becomes white. A pixel with no reading is NaN or infinite, and becomes black.
    fn depths_in_eight_bits(self, row: usize) -> Vec<u8> {
        let read = if self.is_big_endian { f32::from_be_bytes } else { f32::from_le_bytes };
        let lines = self.data.chunks(self.step as usize).take(self.size[1] as usize);
        let depths = lines.flat_map(|line| line[..row].as_chunks().0).map(|bytes| read(*bytes));
        let depths = depths.map(|depth| if depth.is_finite() { depth } else { 0.0 });
        let white = depths.clone().fold(f32::MIN_POSITIVE, f32::max);
        depths.map(|depth| (depth / white * 255.0) as u8).collect()
    }
}

/// Where a pixel's pair of U and V lies in a frame of planes.
fn pair_at([x, y]: [usize; 2], shared: usize, step: usize, rows: usize) -> usize {
    step * rows + y / shared * (step * 2 / shared) + x / shared * 2
}

/// Converts by BT.601 with video levels, as OpenCV does.
fn from_yuv([y, u, v]: [u8; 3]) -> [u8; 3] {
    let (y, u, v) = (1.164 * (f32::from(y) - 16.0), f32::from(u) - 128.0, f32::from(v) - 128.0);
    [y + 1.596 * v, y - 0.813 * v - 0.391 * u, y + 2.018 * u].map(|value| value.round() as u8)
}
