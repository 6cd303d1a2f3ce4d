//! Forward kinematics gives the links' frames for some joint angles. Inverse kinematics finds the angles for a frame,
//! by damped least squares.

use glam::{DAffine3, DQuat, DVec3};
use nalgebra::{Matrix6, Vector6};

use crate::cell::{Arm, in_degrees_or_mm};

const SOLVED_WITHIN: f64 = 1e-7;
/// An arm with fewer than six joints may come no nearer than this, if its description has a rounded pi in it.
const STALLED_WITHIN: f64 = 5e-5;
const MAX_ITERATIONS: usize = 120;
const DAMPING: f64 = 1e-6;
const MAX_STEP_RADIANS: f64 = 0.3;
/// How finely a straight line is followed, and so checked.
const SAMPLE_METRES: f64 = 0.01;
const SAMPLE_RADIANS: f64 = 0.05;
/// Between two samples, a larger jump means that the arm flipped through a singularity.
const MAX_JUMP_STEPS: f64 = 30.0;

/// The frame of every link at these joint angles, in the order of `arm.links`.
pub fn frames(arm: &Arm, joints: &[f64]) -> Vec<DAffine3> {
    let mut frames: Vec<DAffine3> = Vec::with_capacity(arm.links.len());
    for link in &arm.links {
        let mut frame = link.parent.map_or(link.origin, |parent| frames[parent] * link.origin);
        if let Some(drive) = &link.drive {
            let in_si = |joint| joints.get(joint).map(|it: &f64| if arm.slides(joint) { *it } else { it.to_radians() });
            let own = drive.joint.and_then(in_si).unwrap_or(0.0);
            let value = drive.multiplier * own + drive.offset;
            frame *= if drive.slides {
                DAffine3::from_translation(drive.axis * value)
            } else {
                DAffine3::from_axis_angle(drive.axis, value)
            };
        }
        frames.push(frame);
    }
    if frames[arm.base] != DAffine3::IDENTITY {
        let into_base = frames[arm.base].inverse();
        frames.iter_mut().for_each(|frame| *frame = into_base * *frame);
    }
    frames
}

/// The first joint that is outside its limits, together with those limits.
pub fn outside_limits(arm: &Arm, joints: &[f64]) -> Option<(usize, (f64, f64))> {
    // Limits are usually written as a rounded pi.
    let slack = |joint: usize| 1e-3 / in_degrees_or_mm(1.0, arm.slides(joint));
    let limits = arm
        .limits
        .iter()
        .zip(joints)
        .enumerate()
        .filter_map(|(joint, (limits, angle))| Some((joint, (*limits)?, *angle)));
    limits
        .into_iter()
        .find(|(joint, (low, high), value)| !(low - slack(*joint)..=high + slack(*joint)).contains(value))
        .map(|(joint, limits, _)| (joint, limits))
}

pub(super) fn rotation(frame: &DAffine3) -> DQuat {
    DQuat::from_mat3(&frame.matrix3).normalize()
}

fn twist(linear: DVec3, angular: DVec3) -> [f64; 6] {
    [linear.x, linear.y, linear.z, angular.x, angular.y, angular.z]
}

/// Joints near `seed`, and within their limits, that put `link` at `target`.
pub fn solve(arm: &Arm, link: usize, target: DAffine3, seed: &[f64]) -> Option<Vec<f64>> {
    let mut joints = seed.to_vec();
    for _ in 0..MAX_ITERATIONS {
        let frames = frames(arm, &joints);
        let turn = rotation(&target) * rotation(&frames[link]).inverse();
        let error = twist(
            target.translation - frames[link].translation,
            if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis(),
        );
        let size = dot(&error, &error);
        if size.sqrt() < SOLVED_WITHIN {
            return outside_limits(arm, &joints).is_none().then_some(joints);
        }
        let columns = jacobian(arm, &frames, link, joints.len());
        let pull = solve_damped(&columns, error, DAMPING + size * 0.01)?;
        let steps: Vec<f64> = columns.iter().map(|column| dot(column, &pull)).collect();
        let widest = steps.iter().fold(0.0, |widest, step| step.abs().max(widest));
        if widest < SOLVED_WITHIN / 100.0 && size.sqrt() < STALLED_WITHIN {
            return outside_limits(arm, &joints).is_none().then_some(joints);
        }
        let scale = (MAX_STEP_RADIANS / widest).min(1.0);
        for (joint, (value, step)) in joints.iter_mut().zip(steps).enumerate() {
            *value += if arm.slides(joint) { step * scale } else { (step * scale).to_degrees() };
        }
    }
    None
}

/// Joints along the line that takes `link` to `target`, without the start. None if the arm cannot follow it.
pub fn straight_line(arm: &Arm, link: usize, target: DAffine3, start: &[f64]) -> Option<Vec<Vec<f64>>> {
    let from = frames(arm, start)[link];
    let (length, angle) =
        (from.translation.distance(target.translation), rotation(&from).angle_between(rotation(&target)));
    let samples = (length / SAMPLE_METRES).max(angle / SAMPLE_RADIANS).ceil().max(1.0) as usize;
    let mut path: Vec<Vec<f64>> = Vec::new();
    for share in (1..=samples).map(|sample| sample as f64 / samples as f64) {
        let between = DAffine3::from_rotation_translation(
            rotation(&from).slerp(rotation(&target), share),
            from.translation.lerp(target.translation, share),
        );
        let before = path.last().map_or(start, Vec::as_slice);
        let is_smooth = |joints: &Vec<f64>| widest_move(before, joints, &arm.sliding) < MAX_JUMP_STEPS;
        path.push(solve(arm, link, between, before).filter(is_smooth)?);
    }
    Some(path)
}

/// The furthest that a joint moves, in degrees or millimetres.
pub fn widest_move(from: &[f64], to: &[f64], sliding: &[bool]) -> f64 {
    let moves =
        from.iter().zip(to).zip(sliding).map(|((from, to), slides)| in_degrees_or_mm((to - from).abs(), *slides));
    moves.fold(0.0, f64::max)
}

/// `to`, with whole turns added or taken off so that each joint that `wraps` is within half a turn of `from`.
pub fn shorter_way(from: &[f64], to: &[f64], wraps: impl Fn(usize) -> bool) -> Vec<f64> {
    let nearest = |(joint, (from, to)): (usize, (&f64, &f64))| {
        if wraps(joint) { to - 360.0 * ((to - from) / 360.0).round() } else { *to }
    };
    from.iter().zip(to).enumerate().map(nearest).collect()
}

/// The line in joint space, a degree or a millimetre at a time and without the start.
pub fn joint_line(from: &[f64], to: &[f64], sliding: &[bool]) -> impl Iterator<Item = Vec<f64>> {
    const MOST_SAMPLES: f64 = 1440.0;
    let samples = widest_move(from, to, sliding).ceil().clamp(1.0, MOST_SAMPLES);
    (0..samples as usize)
        .rev()
        .map(move |left| from.iter().zip(to).map(|(from, to)| to - (to - from) * left as f64 / samples).collect())
}

/// How freely `link` can move in its worst direction, in metres for each radian of the joints. It is zero at a
/// singularity. A turn of the link counts as the way that a point 0.3 m from its axis would go.
pub(super) fn freedom(arm: &Arm, frames: &[DAffine3], link: usize) -> f64 {
    const LEVER_METRES: f64 = 0.3;
    let columns = jacobian(arm, frames, link, arm.limits.len());
    let scaled = |column: &[f64; 6], row: usize| column[row] * if row < 3 { 1.0 } else { LEVER_METRES };
    let matrix = Matrix6::from_fn(|row, col| columns.iter().map(|it| scaled(it, row) * scaled(it, col)).sum::<f64>());
    let mut squares: [f64; 6] = matrix.symmetric_eigenvalues().into();
    squares.sort_by(|a, b| b.total_cmp(a));
    // An arm with fewer than six joints lacks some directions everywhere, which is no singularity.
    squares[columns.len().clamp(1, 6) - 1].max(0.0).sqrt()
}

/// For each joint, how `link` moves with it.
fn jacobian(arm: &Arm, frames: &[DAffine3], link: usize, joints: usize) -> Vec<[f64; 6]> {
    let mut columns = vec![[0.0; 6]; joints];
    for index in arm.chain(link) {
        let Some((drive, column)) =
            arm.links[index].drive.as_ref().and_then(|drive| Some((drive, columns.get_mut(drive.joint?)?)))
        else {
            continue;
        };
        let axis = frames[index].transform_vector3(drive.axis) * drive.multiplier;
        let part = if drive.slides {
            twist(axis, DVec3::ZERO)
        } else {
            twist(axis.cross(frames[link].translation - frames[index].translation), axis)
        };
        column.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
    }
    columns
}

fn dot(a: &[f64; 6], b: &[f64; 6]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Solves (J Jᵀ + damping) x = error. That matrix is positive definite unless a number in it is not finite.
fn solve_damped(columns: &[[f64; 6]], error: [f64; 6], damping: f64) -> Option<[f64; 6]> {
    let matrix = Matrix6::from_fn(|row, col| {
        columns.iter().map(|column| column[row] * column[col]).sum::<f64>() + if row == col { damping } else { 0.0 }
    });
    Some(matrix.cholesky()?.solve(&Vector6::from(error)).into())
}
