<?xml version="1.0"?>
<robot name="bench_arm">
  <material name="shell"><color rgba="0.9 0.91 0.93 1"/></material>
  <material name="teal"><color rgba="0.2 0.66 0.68 1"/></material>
  <material name="dark"><color rgba="0.2 0.22 0.26 1"/></material>
  <link name="base_link">
    <visual><origin xyz="0 0 0.04"/><geometry><cylinder radius="0.07" length="0.08"/></geometry><material name="dark"/></visual>
  </link>
  <link name="turret">
    <visual><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.052" length="0.12"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.052" length="0.12"/></geometry></collision>
  </link>
  <joint name="joint_1" type="revolute">
    <parent link="base_link"/><child link="turret"/><origin xyz="0 0 0.08"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="60" velocity="2.5"/>
  </joint>
  <link name="upper_arm">
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.055" length="0.13"/></geometry><material name="teal"/></visual>
    <visual><origin xyz="0 0 0.15"/><geometry><cylinder radius="0.036" length="0.3"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.15"/><geometry><cylinder radius="0.036" length="0.3"/></geometry></collision>
  </link>
  <joint name="joint_2" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 0.14"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="60" velocity="2.5"/>
  </joint>
  <link name="elbow">
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.044" length="0.1"/></geometry><material name="teal"/></visual>
    <visual><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.032" length="0.12"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.032" length="0.12"/></geometry></collision>
  </link>
  <joint name="joint_3" type="revolute">
    <parent link="upper_arm"/><child link="elbow"/><origin xyz="0 0 0.3"/>
    <axis xyz="0 1 0"/><limit lower="-2.6" upper="2.6" effort="60" velocity="2.5"/>
  </joint>
  <link name="forearm">
    <visual><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.027" length="0.18"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.027" length="0.18"/></geometry></collision>
  </link>
  <joint name="joint_4" type="revolute">
    <parent link="elbow"/><child link="forearm"/><origin xyz="0 0 0.12"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="60" velocity="2.5"/>
  </joint>
  <link name="wrist">
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.032" length="0.07"/></geometry><material name="teal"/></visual>
    <visual><origin xyz="0 0 0.03"/><geometry><cylinder radius="0.024" length="0.06"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.03"/><geometry><cylinder radius="0.024" length="0.06"/></geometry></collision>
  </link>
  <joint name="joint_5" type="revolute">
    <parent link="forearm"/><child link="wrist"/><origin xyz="0 0 0.18"/>
    <axis xyz="0 1 0"/><limit lower="-2.1" upper="2.1" effort="60" velocity="2.5"/>
  </joint>
  <link name="hand">
    <visual><origin xyz="0 0 0.02"/><geometry><box size="0.035 0.06 0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.02"/><geometry><box size="0.035 0.06 0.04"/></geometry></collision>
  </link>
  <joint name="joint_6" type="revolute">
    <parent link="wrist"/><child link="hand"/><origin xyz="0 0 0.06"/>
    <axis xyz="0 0 1"/><limit lower="-6.2" upper="6.2" effort="60" velocity="2.5"/>
  </joint>
  <link name="finger">
    <visual><origin xyz="0 0.002 0.025"/><geometry><box size="0.012 0.004 0.06"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.002 0.025"/><geometry><box size="0.012 0.004 0.06"/></geometry></collision>
  </link>
  <joint name="finger_joint" type="prismatic">
    <parent link="hand"/><child link="finger"/><origin xyz="0 0 0.04"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="0.014" effort="20" velocity="0.1"/>
  </joint>
  <link name="other_finger">
    <visual><origin xyz="0 -0.002 0.025"/><geometry><box size="0.012 0.004 0.06"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.002 0.025"/><geometry><box size="0.012 0.004 0.06"/></geometry></collision>
  </link>
  <joint name="other_finger_joint" type="prismatic">
    <parent link="hand"/><child link="other_finger"/><origin xyz="0 0 0.04"/>
    <axis xyz="0 -1 0"/><limit lower="0" upper="0.014" effort="20" velocity="0.1"/><mimic joint="finger_joint"/>
  </joint>
  <link name="tool0"/>
  <joint name="tool_mount" type="fixed"><parent link="hand"/><child link="tool0"/><origin xyz="0 0 0.09"/></joint>
</robot>
