// These shaders draw lit, flat-coloured triangles, and copy the finished picture into the window.

struct Camera { clip_from_world: mat4x4<f32>, eye: vec4<f32> }
@group(0) @binding(0) var<uniform> camera: Camera;

struct Shaded {
    @builtin(position) clip: vec4<f32>,
    @location(0) position: vec3<f32>,
    @location(1) normal: vec3<f32>,
    @location(2) colour: vec4<f32>,
}

@vertex
fn place(
    @location(0) position: vec3<f32>, @location(1) normal: vec3<f32>, @location(2) colour: vec3<f32>,
    @location(3) x: vec4<f32>, @location(4) y: vec4<f32>, @location(5) z: vec4<f32>, @location(6) w: vec4<f32>,
    @location(7) tint: vec4<f32>, @location(8) opacity: vec4<f32>,
) -> Shaded {
    let frame = mat4x4<f32>(x, y, z, w);
    let placed = frame * vec4(position, 1.0);
    // A ghost stands a little further off, so that it does not flicker through an arm in the same place.
    let world = placed + vec4(normalize(placed.xyz - camera.eye.xyz) * select(0.0, 0.004, opacity.x < 1.0), 0.0);
    let own = vec4(mix(colour, tint.rgb, tint.a), opacity.x);
    return Shaded(camera.clip_from_world * world, world.xyz, (frame * vec4(normal, 0.0)).xyz, own);
}

@fragment
fn shade(in: Shaded) -> @location(0) vec4<f32> {
    let to_eye = normalize(camera.eye.xyz - in.position);
    // Meshes from the field are not always wound one way.
    let normal = normalize(in.normal) * select(-1.0, 1.0, dot(in.normal, to_eye) > -0.15);
    let sun = normalize(vec3(0.35, -0.3, 0.9));
    let light = 0.36 + 0.1 * normal.z + 0.34 * max(dot(normal, sun), 0.0) + 0.3 * max(dot(normal, to_eye), 0.0);
    let shine = 0.12 * pow(max(dot(normal, normalize(sun + to_eye)), 0.0), 60.0);
    return vec4((in.colour.rgb * light + shine) * in.colour.a, in.colour.a);
}

@group(0) @binding(1) var picture: texture_2d<f32>;

struct Corner { @builtin(position) clip: vec4<f32>, @location(0) place: vec2<f32> }

@vertex
fn cover(@builtin(vertex_index) index: u32) -> Corner {
    let place = vec2(f32(index & 1u), f32(index >> 1u)) * 2.0;
    return Corner(vec4(place.x * 2.0 - 1.0, 1.0 - place.y * 2.0, 0.0, 1.0), place);
}

@fragment
fn copy(in: Corner) -> @location(0) vec4<f32> {
    let size = textureDimensions(picture);
    return textureLoad(picture, min(vec2<u32>(in.place * vec2<f32>(size)), size - 1u), 0);
}
