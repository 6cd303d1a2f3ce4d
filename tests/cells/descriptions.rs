//! Robot descriptions and their meshes, sound and broken.

use cellpilot::internals::*;
use glam::Vec3;

use crate::support::{process::Process, *};

const CELL: &str = "robot: {arm_joints: [turn]}\ngrippers: {none: {urdf_file: arm.urdf}}";

fn urdf(link: &str, more: &str) -> String {
    format!(
        "<robot name='r'><link name='base_link'/><link name='arm'>{link}</link>\
         <joint name='turn' type='continuous'><parent link='base_link'/><child link='arm'/><axis xyz='0 0 1'/></joint>\
         {more}</robot>"
    )
}

fn load(urdf: &str, files: &[(&str, &[u8])]) -> Cell {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, content)| _ = sandbox.write(name, content));
    sandbox.write("arm.urdf", urdf);
    Cell::load(sandbox.write("cell.yaml", CELL).as_ref(), &Settings::default()).unwrap()
}

fn with_mesh(reference: &str, files: &[(&str, &[u8])]) -> Cell {
    let mesh = format!("<geometry><mesh filename='{reference}'/></geometry>");
    load(&urdf(&format!("<visual>{mesh}</visual><collision>{mesh}</collision>"), ""), files)
}

#[track_caller]
fn assert_corners(name: &str, file: &[u8], expected: &[[f32; 3]]) {
    let cell = with_mesh(name, &[(name, file)]);
    let arm = cell.arm("none").unwrap();
    let drawn: Vec<_> = arm.links[1].triangles.iter().map(|[at, ..]| Vec3::from(*at)).collect();
    let is_drawn = |corner: &[f32; 3]| drawn.iter().any(|at| at.abs_diff_eq((*corner).into(), 1e-5));
    assert!(drawn.len() == expected.len() && expected.iter().all(is_drawn), "{drawn:?} {:?}", arm.first_mesh_error);
}

const TRIANGLE: [[f32; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 3.0]];

fn collada(asset: &str, nodes: &str, corners: &str) -> Vec<u8> {
    let nodes = nodes.replace("HERE", "<instance_geometry url='#shape'/>");
    let file = format!(
        "<COLLADA xmlns='http://www.collada.org/2005/11/COLLADASchema' version='1.4.1'><asset>{asset}</asset>\
         <library_geometries><geometry id='shape'><mesh><source id='points'>\
         <float_array id='numbers' count='9'>1 0 0 0 2 0 0 0 3</float_array><technique_common>\
         <accessor source='#numbers' count='3' stride='3'><param name='X' type='float'/><param name='Y' type='float'/>\
         <param name='Z' type='float'/></accessor></technique_common></source>\
         <vertices id='corners'><input semantic='POSITION' source='#points'/></vertices>\
         <triangles count='1'><input semantic='VERTEX' source='#corners' offset='0'/><p>{corners}</p></triangles>\
         </mesh></geometry></library_geometries>\
         <library_visual_scenes><visual_scene id='scene'>{nodes}</visual_scene></library_visual_scenes>\
         <scene><instance_visual_scene url='#scene'/></scene></COLLADA>"
    );
    file.into()
}

#[test]
fn each_format_gives_the_same_triangle() {
    let text = "solid t\nfacet normal 0 0 0\nouter loop\nvertex 1 0 0\nvertex 0 2 0\nvertex 0 0 3\nendloop\nendfacet\nendsolid t\n";
    let binary = [&[0; 80][..], &1_u32.to_le_bytes(), &[0; 12], bytemuck::cast_slice(&TRIANGLE), &[0; 2]].concat();
    assert_corners("text.stl", text.as_bytes(), &TRIANGLE);
    assert_corners("binary.STL", &binary, &TRIANGLE);
    assert_corners("part.obj", b"v 1 0 0\r\nv 0 2 0\r\nv 0 0 3\r\nf 1 2 3\r\n", &TRIANGLE);
    assert_corners("part.DAE", &collada("", "<node>HERE</node>", "0 1 2"), &TRIANGLE);
}

#[test]
fn collada_has_the_size_and_orientation_that_rviz_gives_it() {
    let check =
        |asset, nodes, expected: &[[f32; 3]]| assert_corners("part.dae", &collada(asset, nodes, "0 1 2"), expected);
    check("<up_axis>Y_UP</up_axis>", "<node>HERE</node>", &TRIANGLE);
    check("<unit meter='0.001'/>", "<node>HERE</node>", &[[0.001, 0.0, 0.0], [0.0, 0.002, 0.0], [0.0, 0.0, 0.003]]);
    let moved = "<node><translate>100 0 0</translate>HERE</node>";
    check("<unit name='cm' meter='0.01'/>", moved, &[[1.01, 0.0, 0.0], [1.0, 0.02, 0.0], [1.0, 0.0, 0.03]]);
    let nested =
        "<node><rotate>0 0 1 90</rotate><node><matrix>1 0 0 10 0 1 0 0 0 0 1 0 0 0 0 1</matrix>HERE</node></node>";
    check("", nested, &[[0.0, 11.0, 0.0], [-2.0, 10.0, 0.0], [0.0, 10.0, 3.0]]);
    let twice = "<node id='a'>HERE</node><node><scale>2 2 2</scale><instance_node url='#a'/></node>";
    check("", twice, &[TRIANGLE, TRIANGLE.map(|corner| corner.map(|value| value * 2.0))].concat());
}

#[test]
fn a_missing_or_broken_mesh_becomes_a_placeholder_and_is_reported_as_unchecked() {
    let in_itself = collada("", "<node id='a'><instance_node url='#a'/></node>", "0 1 2");
    let faults: [(&str, &[u8], &str); 6] = [
        ("package://gone/cup.stl", b"", "the package gone was not found"),
        ("empty.stl", b"", "empty.stl"),
        ("cut.dae", b"<COLLADA><asset>", "cut.dae"),
        ("index.dae", &collada("", "<node>HERE</node>", "0 1 7"), "index.dae"),
        ("loop.dae", &in_itself, "holds itself"),
        ("index.obj", b"v 0 0 0\nf 1 2 3\n", "index.obj"),
    ];
    for (name, content, cause) in faults {
        let cell = with_mesh(name, &[(name.trim_start_matches("package://gone/"), content)]);
        assert_has(&cell.geometry_notices.join("\n"), &[cause, "not checked for collisions: arm"]);
        let arm = cell.arm("none").unwrap();
        assert!(!arm.links[1].triangles.is_empty() && frames(arm, &[90.0])[1].x_axis.y > 0.999, "{name}");
    }
}

fn follower(name: &str, mimic: &str) -> String {
    format!(
        "<link name='{name}'/><joint name='{name}' type='prismatic'><parent link='base_link'/><child link='{name}'/>\
         <axis xyz='1 0 0'/><limit lower='0' upper='9' effort='1' velocity='1'/><mimic {mimic}/></joint>"
    )
}

#[test]
fn mimic_joints_follow_with_multiplier_and_offset() {
    let chain = follower("a", "joint='turn' multiplier='2' offset='0.5'")
        + &follower("b", "joint='a' multiplier='-1' offset='4'");
    let cell = load(&urdf("", &chain), &[]);
    let arm = cell.arm("none").unwrap();
    let slid = ["a", "b"].map(|link| frames(arm, &[1_f64.to_degrees()])[arm.link(link).unwrap()].translation.x);
    assert_eq!(slid, [2.5, 1.5]);
}

#[test]
fn a_faulty_description_is_named_and_the_cell_still_loads() {
    let faults = [
        (follower("a", "joint='b'") + &follower("b", "joint='a'"), "cycle"),
        (follower("a", "joint='nobody'"), "nobody"),
        ("<link".into(), "arm.urdf"),
    ];
    for (addition, cause) in faults {
        let cell = load(&urdf("", &addition), &[]);
        assert_has(&cell.geometry_notices.join("\n"), &[cause]);
        assert!(cell.arm("none").is_none());
    }
}

#[test]
fn one_tools_faulty_description_leaves_the_others_usable() {
    let sandbox = Sandbox::new();
    sandbox.write("arm.urdf", urdf("", "<link"));
    sandbox.write("sound.urdf", urdf("", ""));
    let file = sandbox.write("cell.yaml", CELL.replace("}}", "}, epick: {urdf_file: sound.urdf}}"));
    let cell = Cell::load(file.as_ref(), &Settings::default()).unwrap();
    assert!(cell.arm("none").is_none() && cell.arm("epick").is_some());
}

#[test]
fn a_xacro_file_is_expanded_by_the_program_or_names_it() {
    let sandbox = Sandbox::with_settings("cell = 'cell.yaml'");
    sandbox.write(
        "cell.yaml",
        CELL.replace("arm.urdf", "arm.urdf.xacro, xacro_args: {long: true}")
            .replace("[turn]", "[turn], xacro_args: {kind: ur 5e}"),
    );
    sandbox.write("arm.urdf.xacro", "<robot xmlns:xacro='http://www.ros.org/wiki/xacro'/>");
    let queue = r#"{"start_gripper": "none", "poses": {"a": [0]}, "tasks": [{"task_type": "moveto", "target": "a"}]}"#;
    let queue = sandbox.write("queue.json", queue);
    // Windows looks for libraries in PATH too, so the folders without xacro stay in it.
    let others = std::env::var_os("PATH").unwrap();
    let others = std::env::split_paths(&others).filter(|folder| !folder.join("xacro").exists());
    let path = std::env::join_paths([sandbox.path("bin")].into_iter().chain(others)).unwrap();
    let preview = || Process::start(sandbox.command(&["preview", &queue, "--json"]).env("PATH", &path)).finish();
    assert_has(&preview().expect(0).stderr, &["needs the xacro program"]);

    // A script can stand in for xacro.exe only where scripts are programs.
    #[cfg(unix)]
    {
        let program = sandbox.write(
            "bin/xacro",
            format!("#!/bin/sh\n[ \"$2/$3\" = 'kind:=ur 5e/long:=true' ] && echo \"{}\"", urdf("", "")),
        );
        std::fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        assert!(preview().expect(0).json()["steps"][0]["tip"].is_array());
    }
}

#[test]
fn an_empty_scene_file_does_not_pass_for_an_empty_room() {
    let sandbox = Sandbox::new();
    sandbox.write("scene.yaml", "");
    let cell = sandbox.write("cell.yaml", format!("scene_file: scene.yaml\n{CELL}"));
    assert_has(
        &Cell::load(cell.as_ref(), &Settings::default()).unwrap().geometry_notices[0],
        &["not checked", "no list"],
    );
}

#[test]
fn gltf_and_glb_are_turned_upright_and_placed_by_their_nodes() {
    let document = |buffer: serde_json::Value| {
        serde_json::json!({
            "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}],
            "nodes": [{"translation": [10, 0, 0], "children": [1]}, {"scale": [2, 2, 2], "mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 2, 3]}],
            "bufferViews": [{"buffer": 0, "byteLength": 36}], "buffers": [with(buffer, serde_json::json!({"byteLength": 36}))],
        })
        .to_string()
    };
    let (points, upright): (&[u8], _) =
        (bytemuck::cast_slice(&TRIANGLE), [[12.0, 0.0, 0.0], [10.0, 0.0, 4.0], [10.0, -6.0, 0.0]]);
    let uri = format!(
        "data:application/octet-stream;base64,{}",
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, points)
    );
    assert_corners("part.gltf", document(serde_json::json!({"uri": uri})).as_bytes(), &upright);
    let endless = document(serde_json::json!({"uri": uri})).replace("\"count\":3", "\"count\":4000000000");
    let link = "<collision><geometry><mesh filename='part.gltf'/></geometry></collision>";
    assert_has(&load(&urdf(link, ""), &[("part.gltf", endless.as_bytes())]).geometry_notices.join(" "), &["the limit"]);
    let text = format!("{:<1000}", document(serde_json::json!({})));
    let chunk = |kind: &[u8], data: &[u8]| [&(data.len() as u32).to_le_bytes(), kind, data].concat();
    let header = [*b"glTF", 2_u32.to_le_bytes(), 1064_u32.to_le_bytes()].concat();
    assert_corners("part.GLB", &[header, chunk(b"JSON", text.as_bytes()), chunk(b"BIN\0", points)].concat(), &upright);
}

#[test]
fn a_loose_description_loads_with_a_note_of_what_it_lacks() {
    let shape = "<geometry><box size='1 1 1'/></geometry>";
    let cases = [
        (format!("<visual>{shape}<material><color rgba='1 0 0 1'/></material></visual>"), "", "a material's name"),
        (format!("<visual>{shape}<material name='a'><texture/></material></visual>"), "", "a texture's file"),
        ("<inertial><mass value='heavy'/></inertial>".into(), "", "an inertia"),
        (String::new(), "<gazebo><sensor:camera/></gazebo><!-- a -- b --><link name='world'/>", "a velocity limit"),
        (String::new(), "<transmission><joint name='turn'/></transmission>", "a velocity limit"),
    ];
    for (link, more, note) in cases {
        let cell = load(
            &format!("\n<?xml version='1.0'?>{}", urdf(&format!("{link}<collision>{shape}</collision>"), more)),
            &[],
        );
        assert_has(&cell.geometry_notices.join("\n"), &[note]);
        assert!(cell.unreadable_geometry.is_empty() && cell.arm("none").unwrap().links[1].solids.len() == 1, "{note}");
    }
    let unsure = load(&urdf(&format!("<collision><origin xyz='0,5 0 0'/>{shape}</collision>"), ""), &[]);
    assert_has(
        &unsure.geometry_notices.join("\n"),
        &["\"0,5 0 0\" is not 3 numbers", "not checked for collisions: arm"],
    );
}

#[test]
fn a_package_is_found_by_the_name_in_its_manifest() {
    let manifest = b"<package format='3'><name> arm_description </name><depend>urdf</depend></package>";
    let mesh = b"v 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 2 3\n";
    for folder in ["src/Arm_Description-main/", ""] {
        let files = [(&*format!("{folder}package.xml"), &manifest[..]), (&*format!("{folder}part.obj"), mesh)];
        let cell = with_mesh("package://arm_description/part.obj", &files);
        assert_eq!(cell.arm("none").unwrap().links[1].triangles.len(), 3, "{:?}", cell.geometry_notices);
    }
}
