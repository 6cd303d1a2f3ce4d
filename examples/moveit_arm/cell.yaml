name: "MoveIt arm"
poses_file: poses.yaml
scene_file: ../ros2_control_arm/scene.yaml

robot:
  arm_joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6]
  urdf_file: ../ros2_control_arm/arm.urdf # leave this out to use /robot_description
  tip_frame: grasp_point
