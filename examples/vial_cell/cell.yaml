name: Vial cell
poses_file: poses.yaml
scene_file: scene.yaml

robot:
  arm_joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6]
  urdf_file: arm.urdf
  tip_frame: tool0

cellpilot:
  stations:
    - {name: rack, grid: {rows: 3, cols: 8}, corners: [rack_a1, rack_a8, rack_c1], approach_mm: 60, stocked: true}
    - {name: balance, poses: [balance], approach_mm: 40}
    - {name: shaker, poses: [shaker_left, shaker_right], approach_mm: 60, longest_stay_seconds: 400}
    - {name: waste, poses: [waste], capacity: 100, approach_mm: 60}
