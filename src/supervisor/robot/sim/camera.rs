//! The simulator's wrist camera draws the obstacles and samples as seen from the flange, without a GPU.

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec3Swizzles};

use crate::{
    cell::{Arm, Cell, SAMPLE, Vertex},
    image::Image,
    motion::{frames, obstacle_frame},
};

const WIDTH: usize = 400;
const HEIGHT: usize = 300;
const FOCAL_PIXELS: f32 = 520.0;
const NEAREST_METRES: f32 = 0.01;

struct Film {
    image: Image,
    /// One over each pixel's distance.
    nearness: Vec<f32>,
}

/// Draws what the camera sees. The picture is blank if there is no description of the arm.
pub fn photograph(cell: &Cell, arm: Option<&Arm>, joints: &[f64], samples: &[DVec3]) -> Image {
    let pixels = vec![[14, 16, 20, u8::MAX]; WIDTH * HEIGHT];
    let image = Image { width: WIDTH as u32, height: HEIGHT as u32, pixels };
    let mut film = Film { image, nearness: vec![0.0; WIDTH * HEIGHT] };
    let Some(arm) = arm else { return film.image };
    let frames = frames(arm, joints);
    let into_flange = frames[arm.flange].inverse();
    for obstacle in cell.scene.iter() {
        if let Some(frame) = obstacle_frame(arm, &frames, obstacle) {
            film.expose(&obstacle.triangles, into_flange * frame);
        }
    }
    samples.iter().for_each(|place| film.expose(&SAMPLE, into_flange * DAffine3::from_translation(*place)));
    film.image
}

impl Film {
    /// Draws triangles onto the film. The camera looks along the flange's x axis.
    fn expose(&mut self, triangles: &[Vertex], into_flange: DAffine3) {
        let (into_flange, centre) = (into_flange.as_affine3(), Vec2::new(WIDTH as f32, HEIGHT as f32) / 2.0);
        for triangle in triangles.as_chunks::<3>().0 {
            let seen = triangle.map(|[at, ..]| into_flange.transform_point3(at.into()));
            let [_, normal, colour] = triangle[0];
            let facing = -into_flange.transform_vector3(normal.into()).dot(seen[0].normalize());
            if facing < 0.0 || seen.iter().any(|point| point.x < NEAREST_METRES) {
                continue;
            }
            let light = 0.6 + 0.4 * into_flange.transform_vector3(normal.into()).x.abs();
            let [red, green, blue] = colour.map(|part| (part * light * 255.0) as u8);
            let corners = seen.map(|point| (centre - point.yz() * FOCAL_PIXELS / point.x).extend(1.0 / point.x));
            self.fill(corners, [red, green, blue, u8::MAX]);
        }
    }

    fn fill(&mut self, [a, b, c]: [Vec3; 3], colour: [u8; 4]) {
        let (low, high) = (a.min(b).min(c), a.max(b).max(c));
        let area = (b - a).xy().perp_dot((c - a).xy());
        for y in low.y as usize..HEIGHT.min(high.y.ceil() as usize) {
            for x in low.x as usize..WIDTH.min(high.x.ceil() as usize) {
                let (across, down) = (x as f32 + 0.5 - a.x, y as f32 + 0.5 - a.y);
                let of_b = (across * (c.y - a.y) - down * (c.x - a.x)) / area;
                let of_c = (down * (b.x - a.x) - across * (b.y - a.y)) / area;
                let (nearness, pixel) = (a.z + of_b * (b.z - a.z) + of_c * (c.z - a.z), y * WIDTH + x);
                if of_b >= -1e-4 && of_c >= -1e-4 && of_b + of_c <= 1.0001 && nearness > self.nearness[pixel] {
                    self.nearness[pixel] = nearness;
                    self.image.pixels[pixel] = colour;
                }
            }
        }
    }
}
