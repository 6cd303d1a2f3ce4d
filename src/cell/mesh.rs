//! This file reads STL, OBJ, COLLADA and glTF meshes, at the size and in the orientation that RViz gives them.

use std::path::Path;

use glam::{Mat4, Quat, Vec3};
use roxmltree::{Document, Node};

pub type Colour = [f32; 3];

const MAX_FILE_BYTES: u64 = 256 << 20;
const MOST_NODES: usize = 10_000;
const TRANSFORMS: [&str; 4] = ["matrix", "translate", "rotate", "scale"];

/// A part of a mesh that has one colour.
#[derive(Debug)]
pub struct MeshPart {
    pub points: Vec<Vec3>,
    pub faces: Vec<[u32; 3]>,
    pub colour: Option<Colour>,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum MeshError {
    #[error("{cause}")]
    Unreadable { cause: String },
    #[error("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("its faces refer to points that it lacks")]
    MissingPoints,
    #[error("it holds no usable triangles")]
    NoTriangles,
}

fn unreadable(cause: impl ToString) -> MeshError {
    MeshError::Unreadable { cause: cause.to_string() }
}

pub fn read_mesh(path: &Path) -> Result<Vec<MeshPart>, MeshError> {
    if path.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES {
        return Err(MeshError::TooLarge);
    }
    let is = |format: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(format));
    // mesh-loader panics on an index that is out of range.
    let parts = crate::panics::contain(|| {
        if is("gltf") || is("glb") {
            return gltf(path);
        }
        if is("dae") {
            return collada(&std::fs::read(path).map_err(unreadable)?);
        }
        let scene = mesh_loader::Loader::default().load(path).map_err(unreadable)?;
        Ok((0..scene.meshes.len()).map(|index| part(&scene, index, Mat4::IDENTITY)).collect())
    });
    let parts: Vec<MeshPart> = parts.ok_or(MeshError::MissingPoints)??;
    let is_sound = |part: &MeshPart| {
        part.faces.iter().flatten().all(|corner| (*corner as usize) < part.points.len())
            && part.points.iter().all(|point| point.is_finite())
    };
    let has_faces = parts.iter().any(|part| !part.faces.is_empty());
    if has_faces && parts.iter().all(is_sound) { Ok(parts) } else { Err(MeshError::NoTriangles) }
}

fn part(scene: &mesh_loader::Scene, index: usize, place: Mat4) -> MeshPart {
    let (mesh, material) = (&scene.meshes[index], scene.materials.get(index));

    MeshPart {
        points: mesh.vertices.iter().map(|point| place.transform_point3(Vec3::from(*point))).collect(),
        faces: mesh.faces.clone(),
        colour: material.and_then(|material| material.color.diffuse).map(on_screen),
    }
}

/// Mesh files give colours in linear light, so they are gamma-corrected for the screen.
fn on_screen([red, green, blue, _]: [f32; 4]) -> Colour {
    [red, green, blue].map(|part| part.max(0.0).powf(1.0 / 2.2))
}

/// Reads a glTF or GLB file without its pictures. Its y axis is up, which RViz turns into z.
fn gltf(path: &Path) -> Result<Vec<MeshPart>, MeshError> {
    let gltf::Gltf { document, blob } = gltf::Gltf::open(path).map_err(unreadable)?;
    let buffers = gltf::import_buffers(&document, path.parent(), blob).map_err(unreadable)?;
    let roots = document.default_scene().or(document.scenes().next()).into_iter().flat_map(|scene| scene.nodes());
    let upright = Mat4::from_rotation_x(std::f32::consts::FRAC_PI_2);
    let (mut parts, mut pending) = (Vec::new(), Vec::from_iter(roots.map(|node| (node, upright))));
    let mut room = MAX_FILE_BYTES as usize / size_of::<Vec3>();
    for _ in 0..MOST_NODES {
        let Some((node, outer)) = pending.pop() else { return Ok(parts) };
        let place = outer * Mat4::from_cols_array_2d(&node.transform().matrix());
        pending.extend(node.children().map(|child| (child, place)));
        for primitive in node.mesh().iter().flat_map(|mesh| mesh.primitives()) {
            // The total size is limited, since a small file can claim any number of points or use one mesh many times.
            let accessors = primitive.get(&gltf::Semantic::Positions).into_iter().chain(primitive.indices());
            room = accessors.fold(room, |room, accessor| room.saturating_sub(accessor.count()));
            if room == 0 {
                return Err(MeshError::TooLarge);
            }
            let reader = primitive.reader(|buffer| Some(&buffers.get(buffer.index())?.0));
            let points = reader.read_positions().ok_or(MeshError::MissingPoints)?;
            let points: Vec<Vec3> = points.map(|point| place.transform_point3(point.into())).collect();
            let corners: Vec<u32> =
                reader.read_indices().map_or_else(|| (0..points.len() as u32).collect(), |it| it.into_u32().collect());
            let faces = match primitive.mode() {
                gltf::mesh::Mode::Triangles => corners.as_chunks().0.to_vec(),
                gltf::mesh::Mode::TriangleStrip => corners.array_windows().copied().collect(),
                gltf::mesh::Mode::TriangleFan => {
                    corners.array_windows().map(|[_, b, c]| [corners[0], *b, *c]).collect()
                }
                _ => continue,
            };
            let material = Some(primitive.material()).filter(|material| material.index().is_some());
            let colour = material.map(|material| on_screen(material.pbr_metallic_roughness().base_color_factor()));
            parts.push(MeshPart { points, faces, colour });
        }
    }
    Err(unreadable(format!("it has more than {MOST_NODES} nodes, or a node that holds itself")))
}

/// Reads a COLLADA file. mesh-loader multiplies nested transforms in the wrong order and draws a reused geometry once,
/// so it is given the file without transforms, and they are applied here. `up_axis` is ignored, as in RViz.
fn collada(file: &[u8]) -> Result<Vec<MeshPart>, MeshError> {
    let text = encoding_rs::UTF_8.decode(file).0;
    let document = Document::parse(&text).map_err(unreadable)?;
    let is_transform = |node: &Node| {
        TRANSFORMS.contains(&node.tag_name().name()) && node.parent().is_some_and(|parent| parent.has_tag_name("node"))
    };
    let mut bare = text.as_bytes().to_vec();
    for node in document.descendants().filter(|node| node.has_tag_name("unit") || is_transform(node)) {
        bare[node.range()].fill(b' ');
    }
    let scene = mesh_loader::collada::from_slice(&bare).map_err(unreadable)?;

    let first = |name: &str| document.descendants().find(|node| node.has_tag_name(name));
    let id_in = |node: Node| Some(node.attribute("url")?.trim_start_matches('#').to_owned());
    let linked = |node: Node| {
        let id = id_in(node)?;
        document.descendants().find(|other| other.attribute("id") == Some(&id))
    };
    let metres = first("unit").and_then(|unit| unit.attribute("meter")?.replace(',', ".").parse().ok());
    let unit = Mat4::from_scale(Vec3::splat(metres.unwrap_or(1.0)));
    let Some(root) = first("instance_visual_scene").and_then(linked).or(first("visual_scene")) else {
        return Ok((0..scene.meshes.len()).map(|index| part(&scene, index, unit)).collect());
    };
    let (mut parts, mut pending) = (Vec::new(), vec![(root, unit)]);
    for _ in 0..MOST_NODES {
        let Some((node, outer)) = pending.pop() else { return Ok(parts) };
        let place = node.children().filter(is_transform).try_fold(outer, |place, own| Some(place * transform(own)?));
        let place = place.ok_or_else(|| unreadable("a node's transform is malformed"))?;
        for child in node.children() {
            match child.tag_name().name() {
                "node" => pending.push((child, place)),
                "instance_node" => pending.extend(linked(child).map(|shared| (shared, place))),
                "instance_geometry" => {
                    let id = id_in(child);
                    let index = scene.meshes.iter().position(|mesh| Some(&mesh.name) == id.as_ref());
                    parts.extend(index.map(|index| part(&scene, index, place)));
                }
                _ => {}
            }
        }
    }
    Err(unreadable(format!("it has more than {MOST_NODES} nodes, or a node that holds itself")))
}

fn transform(element: Node) -> Option<Mat4> {
    let numbers = element.text()?.split_whitespace().map(|number| number.replace(',', ".").parse().ok());
    Some(match (element.tag_name().name(), &numbers.collect::<Option<Vec<f32>>>()?[..]) {
        ("matrix", rows) => Mat4::from_cols_array(rows.try_into().ok()?).transpose(),
        ("translate", &[x, y, z]) => Mat4::from_translation(Vec3::new(x, y, z)),
        ("scale", &[x, y, z]) => Mat4::from_scale(Vec3::new(x, y, z)),
        ("rotate", &[x, y, z, degrees]) => {
            Mat4::from_quat(Quat::from_scaled_axis(Vec3::new(x, y, z).normalize_or_zero() * degrees.to_radians()))
        }
        _ => return None,
    })
}
