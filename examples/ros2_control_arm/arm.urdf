<?xml version="1.0"?>
<robot name="plain_arm">
  <material name="shell"><color rgba="0.88 0.89 0.91 1"/></material>
  <material name="orange"><color rgba="0.95 0.62 0.2 1"/></material>
  <material name="dark"><color rgba="0.2 0.22 0.26 1"/></material>
  <link name="base_link">
    <visual><origin xyz="0 0 0.05" rpy="0 0 0"/><geometry><cylinder radius="0.09" length="0.1"/></geometry><material name="dark"/></visual>
  </link>
  <link name="link_1">
    <visual><origin xyz="0 0 0.08" rpy="0 0 0"/><geometry><cylinder radius="0.07" length="0.16"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.08" rpy="0 0 0"/><geometry><cylinder radius="0.07" length="0.16"/></geometry></collision>
  </link>
  <joint name="joint_1" type="revolute">
    <parent link="base_link"/><child link="link_1"/><origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/><limit lower="-3.05" upper="3.05" effort="80" velocity="2"/>
  </joint>
  <link name="link_2">
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.072" length="0.17"/></geometry><material name="orange"/></visual>
    <visual><origin xyz="0 0 0.175" rpy="0 0 0"/><geometry><cylinder radius="0.048" length="0.35"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.175" rpy="0 0 0"/><geometry><cylinder radius="0.048" length="0.35"/></geometry></collision>
  </link>
  <joint name="joint_2" type="revolute">
    <parent link="link_1"/><child link="link_2"/><origin xyz="0 0 0.17"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="80" velocity="2"/>
  </joint>
  <link name="link_3">
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.056" length="0.13"/></geometry><material name="orange"/></visual>
    <visual><origin xyz="0 0 0.075" rpy="0 0 0"/><geometry><cylinder radius="0.042" length="0.15"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.075" rpy="0 0 0"/><geometry><cylinder radius="0.042" length="0.15"/></geometry></collision>
  </link>
  <joint name="joint_3" type="revolute">
    <parent link="link_2"/><child link="link_3"/><origin xyz="0 0 0.35"/>
    <axis xyz="0 1 0"/><limit lower="-2.6" upper="2.6" effort="80" velocity="2"/>
  </joint>
  <link name="link_4">
    <visual><origin xyz="0 0 0.1" rpy="0 0 0"/><geometry><cylinder radius="0.035" length="0.2"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.1" rpy="0 0 0"/><geometry><cylinder radius="0.035" length="0.2"/></geometry></collision>
  </link>
  <joint name="joint_4" type="revolute">
    <parent link="link_3"/><child link="link_4"/><origin xyz="0 0 0.15"/>
    <axis xyz="0 0 1"/><limit lower="-3.05" upper="3.05" effort="80" velocity="2"/>
  </joint>
  <link name="link_5">
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.04" length="0.09"/></geometry><material name="orange"/></visual>
    <visual><origin xyz="0 0 0.035" rpy="0 0 0"/><geometry><cylinder radius="0.03" length="0.07"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.035" rpy="0 0 0"/><geometry><cylinder radius="0.03" length="0.07"/></geometry></collision>
  </link>
  <joint name="joint_5" type="revolute">
    <parent link="link_4"/><child link="link_5"/><origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/><limit lower="-2.1" upper="2.1" effort="80" velocity="2"/>
  </joint>
  <link name="gripper">
    <visual><origin xyz="0 0 0.02" rpy="0 0 0"/><geometry><box size="0.05 0.11 0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.02" rpy="0 0 0"/><geometry><box size="0.05 0.11 0.04"/></geometry></collision>
    <visual><origin xyz="0 0.04 0.07" rpy="0 0 0"/><geometry><box size="0.02 0.01 0.06"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.04 0.07" rpy="0 0 0"/><geometry><box size="0.02 0.01 0.06"/></geometry></collision>
    <visual><origin xyz="0 -0.04 0.07" rpy="0 0 0"/><geometry><box size="0.02 0.01 0.06"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.04 0.07" rpy="0 0 0"/><geometry><box size="0.02 0.01 0.06"/></geometry></collision>
  </link>
  <joint name="joint_6" type="revolute">
    <parent link="link_5"/><child link="gripper"/><origin xyz="0 0 0.07"/>
    <axis xyz="0 0 1"/><limit lower="-6.2" upper="6.2" effort="80" velocity="2"/>
  </joint>
  <link name="grasp_point"/>
  <joint name="grasp_mount" type="fixed"><parent link="gripper"/><child link="grasp_point"/><origin xyz="0 0 0.09"/></joint>
</robot>
