//! These types mirror a URDF file, an SRDF file and a `package.xml`, as far as cellpilot uses them.
//!
//! Published descriptions often leave things out, so everything but the names of links and joints is optional here. A
//! number is kept as text until it is needed, so that a bad one in an unused part does no harm.

use glam::{DAffine3, DVec3};
use serde::{Deserialize, de::IgnoredAny};

use super::{mesh::Colour, shape::placement};
use crate::text;

#[derive(Deserialize)]
pub struct Robot {
    #[serde(rename = "link", default)]
    pub links: Vec<Link>,
    #[serde(rename = "joint", default)]
    pub joints: Vec<Joint>,
    #[serde(rename = "material", default)]
    materials: Vec<Material>,
}

#[derive(Deserialize)]
pub struct Link {
    #[serde(rename = "@name")]
    pub name: String,
    #[serde(default)]
    inertial: Vec<Inertial>,
    #[serde(default)]
    pub visual: Vec<Part>,
    #[serde(default)]
    pub collision: Vec<Part>,
}

#[derive(Deserialize)]
struct Inertial {
    #[serde(default)]
    inertia: Vec<IgnoredAny>,
}

/// Where an element is given twice, the first counts, as it does in ROS.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    pub origin: Vec<Origin>,
    pub geometry: Vec<Shapes>,
    material: Vec<Material>,
}

#[derive(Deserialize)]
pub struct Shapes {
    #[serde(rename = "box")]
    pub cuboid: Option<Shape>,
    pub cylinder: Option<Shape>,
    pub capsule: Option<Shape>,
    pub sphere: Option<Shape>,
    pub mesh: Option<Shape>,
}

#[derive(Deserialize)]
pub struct Shape {
    #[serde(rename = "@size")]
    pub size: Option<String>,
    #[serde(rename = "@radius")]
    pub radius: Option<String>,
    #[serde(rename = "@length")]
    pub length: Option<String>,
    #[serde(rename = "@filename")]
    pub filename: Option<String>,
    #[serde(rename = "@scale")]
    pub scale: Option<String>,
}

#[derive(Deserialize)]
struct Material {
    #[serde(rename = "@name")]
    name: Option<String>,
    color: Option<Rgba>,
    texture: Option<Shape>,
}

#[derive(Deserialize)]
struct Rgba {
    #[serde(rename = "@rgba")]
    rgba: Option<String>,
}

#[derive(Deserialize)]
pub struct Origin {
    #[serde(rename = "@xyz")]
    pub xyz: Option<String>,
    #[serde(rename = "@rpy")]
    rpy: Option<String>,
}

#[derive(Deserialize)]
pub struct Joint {
    #[serde(rename = "@name")]
    pub name: String,
    #[serde(rename = "@type")]
    pub kind: String,
    pub parent: LinkName,
    pub child: LinkName,
    #[serde(default)]
    pub origin: Vec<Origin>,
    #[serde(default)]
    pub axis: Vec<Origin>,
    #[serde(default)]
    limit: Vec<Limit>,
    pub mimic: Option<Mimic>,
}

#[derive(Deserialize)]
pub struct LinkName {
    #[serde(rename = "@link")]
    pub link: String,
}

#[derive(Deserialize)]
struct Limit {
    #[serde(rename = "@lower")]
    lower: Option<String>,
    #[serde(rename = "@upper")]
    upper: Option<String>,
    #[serde(rename = "@velocity")]
    velocity: Option<String>,
}

#[derive(Deserialize)]
pub struct Mimic {
    #[serde(rename = "@joint")]
    pub joint: String,
    #[serde(rename = "@multiplier")]
    pub multiplier: Option<String>,
    #[serde(rename = "@offset")]
    pub offset: Option<String>,
}

/// The part of an SRDF that says which links are not checked against each other.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Semantics {
    disable_collisions: Vec<Pair>,
    enable_collisions: Vec<Pair>,
    disable_default_collisions: Vec<LinkName>,
}

#[derive(Deserialize)]
struct Pair {
    #[serde(rename = "@link1")]
    one: String,
    #[serde(rename = "@link2")]
    other: String,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
}

/// Reads the numbers of an attribute. One that is left out has the value `usual`, if it has one.
pub fn numbers<const N: usize>(text: &Option<String>, usual: Option<[f64; N]>) -> Result<[f64; N], String> {
    let Some(text) = text else { return usual.ok_or("a size is missing".into()) };
    let numbers = text.split_whitespace().map(|number| number.parse().ok().filter(|it: &f64| it.is_finite()));
    let numbers = numbers.collect::<Option<Vec<f64>>>().and_then(|numbers| numbers.try_into().ok());
    numbers.ok_or_else(|| format!("\"{}\" is not {}", text::capped(text.clone(), 60), text::count(N, "number")))
}

pub fn frame(origins: &[Origin]) -> Result<DAffine3, String> {
    let Some(Origin { xyz, rpy }) = origins.first() else { return Ok(DAffine3::IDENTITY) };
    Ok(placement(DVec3::from(numbers(xyz, Some([0.0; 3]))?), numbers(rpy, Some([0.0; 3]))?))
}

impl Joint {
    pub fn slides(&self) -> bool {
        self.kind == "prismatic"
    }

    pub fn is_continuous(&self) -> bool {
        self.kind == "continuous"
    }

    pub fn can_move(&self) -> bool {
        self.slides() || self.is_continuous() || self.kind == "revolute"
    }

    /// The limits in radians or metres. Exporters write 0 and 0 for a joint whose limits nobody gave.
    pub fn range(&self) -> Option<(f64, f64)> {
        let limit = self.limit.first().filter(|_| !self.is_continuous())?;
        let [[low], [high]] = [numbers(&limit.lower, Some([0.0])).ok()?, numbers(&limit.upper, Some([0.0])).ok()?];
        (low < high).then_some((low, high))
    }

    pub fn speed(&self) -> Option<f64> {
        let [speed] = numbers(&self.limit.first()?.velocity, None).ok()?;
        (speed.is_normal() && speed > 0.0).then_some(speed)
    }
}

impl Robot {
    pub fn colour(&self, visual: &Part) -> Option<Colour> {
        let material = visual.material.first()?;
        let shared = || self.materials.iter().find(|shared| shared.name == material.name)?.color.as_ref();
        let [red, green, blue, _] = numbers(&material.color.as_ref().or_else(shared)?.rgba, None).ok()?;
        Some([red as f32, green as f32, blue as f32])
    }

    /// Says which parts that URDF requires are missing from the description. `own` are the joints of the cell.
    pub fn lacks(&self, own: &[&Joint]) -> Vec<String> {
        let joints = |lacks: fn(&Joint) -> bool| text::list(own.iter().filter(|it| lacks(it)).map(|it| &it.name));
        let links =
            |lacks: &dyn Fn(&Link) -> bool| text::list(self.links.iter().filter(|it| lacks(it)).map(|it| &it.name));
        let materials = |lacks: fn(&Material) -> bool| {
            let is_used = |used: &Material| self.materials.iter().any(|it| it.name == used.name && lacks(it));
            links(&|link| link.visual.iter().flat_map(|it| &it.material).any(|it| lacks(it) || is_used(it)))
        };
        let lacks = [
            ("limits, so their values are not checked", joints(|it| !it.is_continuous() && it.range().is_none())),
            ("a velocity limit, so their speeds are not checked", joints(|it| it.speed().is_none())),
            (
                "an inertia, which cellpilot does not need",
                links(&|it| it.inertial.iter().any(|it| it.inertia.is_empty())),
            ),
            ("a material's name, which cellpilot does not need", materials(|it| it.name.is_none())),
            (
                "a texture's file, which cellpilot does not need",
                materials(|it| it.texture.as_ref().is_some_and(|it| it.filename.is_none())),
            ),
        ];
        let lacks = lacks.into_iter().filter(|(_, names)| !names.is_empty());
        lacks
            .map(|(what, names)| format!("In the description, these lack {what}: {}.", text::capped(names, 200)))
            .collect()
    }
}

impl Semantics {
    pub fn disables(&self, one: &str, other: &str) -> bool {
        let has = |pairs: &[Pair]| {
            pairs.iter().any(|it| (it.one == one && it.other == other) || (it.one == other && it.other == one))
        };
        let is_off_by_default = self.disable_default_collisions.iter().any(|it| it.link == one || it.link == other);
        has(&self.disable_collisions) || (is_off_by_default && !has(&self.enable_collisions))
    }
}
