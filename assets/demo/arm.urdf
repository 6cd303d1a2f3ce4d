<?xml version="1.0"?>
<robot name="demo_arm">
  <material name="shell"><color rgba="0.86 0.88 0.91 1"/></material>
  <material name="tube"><color rgba="0.68 0.71 0.76 1"/></material>
  <material name="cap"><color rgba="0.16 0.66 0.62 1"/></material>
  <material name="dark"><color rgba="0.17 0.19 0.23 1"/></material>
  <material name="orange"><color rgba="0.95 0.58 0.2 1"/></material>
  <material name="violet"><color rgba="0.55 0.42 0.85 1"/></material>
  <link name="base_link">
    <visual><origin xyz="0 0 0.01" rpy="0 0 0"/><geometry><cylinder radius="0.085" length="0.02"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.06" rpy="0 0 0"/><geometry><cylinder radius="0.064" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.05" rpy="0 0 0"/><geometry><cylinder radius="0.064" length="0.1"/></geometry></collision>
  </link>
  <link name="shoulder">
    <visual><origin xyz="0 0 0.003" rpy="0 0 0"/><geometry><cylinder radius="0.062" length="0.125"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.003" rpy="0 0 0"/><geometry><cylinder radius="0.062" length="0.125"/></geometry></collision>
    <visual><origin xyz="0 0 0.0705" rpy="0 0 0"/><geometry><cylinder radius="0.0533" length="0.014"/></geometry><material name="cap"/></visual>
    <visual><origin xyz="0 -0.04 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.056" length="0.07"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 -0.04 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.056" length="0.07"/></geometry></collision>
  </link>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder"/><origin xyz="0 0 0.16" rpy="0 0 3.141592654"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" effort="100" velocity="3.141592654"/>
  </joint>
  <link name="upper_arm">
    <visual><origin xyz="0 0 0.135" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.125"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.135" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.125"/></geometry></collision>
    <visual><origin xyz="0 0 0.2025" rpy="0 0 0"/><geometry><cylinder radius="0.0516" length="0.014"/></geometry><material name="cap"/></visual>
    <visual><origin xyz="-0.21 0 0.135" rpy="0 1.570796327 0"/><geometry><cylinder radius="0.043" length="0.42"/></geometry><material name="tube"/></visual>
    <collision><origin xyz="-0.21 0 0.135" rpy="0 1.570796327 0"/><geometry><cylinder radius="0.043" length="0.42"/></geometry></collision>
    <visual><origin xyz="-0.42 0 0.135" rpy="0 0 0"/><geometry><cylinder radius="0.056" length="0.12"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.42 0 0.135" rpy="0 0 0"/><geometry><cylinder radius="0.056" length="0.12"/></geometry></collision>
    <visual><origin xyz="-0.42 0 0.2" rpy="0 0 0"/><geometry><cylinder radius="0.0482" length="0.014"/></geometry><material name="cap"/></visual>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/><origin xyz="0 0 0" rpy="1.570796327 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" effort="100" velocity="3.141592654"/>
  </joint>
  <link name="forearm">
    <visual><origin xyz="0 0 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.05" length="0.11"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.05" length="0.11"/></geometry></collision>
    <visual><origin xyz="-0.195 0 0.01" rpy="0 1.570796327 0"/><geometry><cylinder radius="0.035" length="0.39"/></geometry><material name="tube"/></visual>
    <collision><origin xyz="-0.195 0 0.01" rpy="0 1.570796327 0"/><geometry><cylinder radius="0.035" length="0.39"/></geometry></collision>
    <visual><origin xyz="-0.39 0 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.041" length="0.11"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.39 0 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.041" length="0.11"/></geometry></collision>
    <visual><origin xyz="-0.39 0 -0.04" rpy="0 0 0"/><geometry><cylinder radius="0.035" length="0.014"/></geometry><material name="cap"/></visual>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="-0.42 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.96706" upper="2.96706" effort="100" velocity="3.141592654"/>
  </joint>
  <link name="wrist_1">
    <visual><origin xyz="0 0 -0.035" rpy="0 0 0"/><geometry><cylinder radius="0.036" length="0.06"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.035" rpy="0 0 0"/><geometry><cylinder radius="0.036" length="0.06"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.04" length="0.11"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.04" length="0.11"/></geometry></collision>
    <visual><origin xyz="0 0.06 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.034" length="0.014"/></geometry><material name="cap"/></visual>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm"/><child link="wrist_1"/><origin xyz="-0.39 0 0.13" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" effort="100" velocity="3.141592654"/>
  </joint>
  <link name="wrist_2">
    <visual><origin xyz="0 0 -0.03" rpy="0 0 0"/><geometry><cylinder radius="0.035" length="0.06"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.03" rpy="0 0 0"/><geometry><cylinder radius="0.035" length="0.06"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.04" length="0.11"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.04" length="0.11"/></geometry></collision>
    <visual><origin xyz="0 -0.06 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.034" length="0.014"/></geometry><material name="cap"/></visual>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1"/><child link="wrist_2"/><origin xyz="0 -0.1 0" rpy="1.570796327 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" effort="100" velocity="3.141592654"/>
  </joint>
  <link name="wrist_3">
    <visual><origin xyz="0 0 -0.0225" rpy="0 0 0"/><geometry><cylinder radius="0.036" length="0.045"/></geometry><material name="tube"/></visual>
    <collision><origin xyz="0 0 -0.0225" rpy="0 0 0"/><geometry><cylinder radius="0.036" length="0.045"/></geometry></collision>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2"/><child link="wrist_3"/><origin xyz="0 0.1 0" rpy="1.570796327 3.141592654 3.141592654"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" effort="100" velocity="3.141592654"/>
  </joint>
  <link name="flange">
    <visual><origin xyz="0.008 0 0" rpy="0 1.570796327 0"/><geometry><cylinder radius="0.038" length="0.016"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.008 0 0" rpy="0 1.570796327 0"/><geometry><cylinder radius="0.038" length="0.016"/></geometry></collision>
    <visual><origin xyz="0 0 0.058" rpy="0 0 0"/><geometry><box size="0.036 0.07 0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.058" rpy="0 0 0"/><geometry><box size="0.036 0.07 0.04"/></geometry></collision>
  </link>
  <joint name="flange_mount" type="fixed">
    <parent link="wrist_3"/><child link="flange"/><origin xyz="0 0 0" rpy="0 -1.570796327 -1.570796327"/>
  </joint>
</robot>
