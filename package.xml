<?xml version="1.0"?>
<package format="3">
  <name>cellpilot</name>
  <version>0.1.0</version>
  <description>Operator console for ROS 2 robot cells: an agent proposes, a person approves</description>
  <maintainer email="maintainers@example.com">cellpilot maintainers</maintainer>
  <license>MIT OR Apache-2.0</license>

  <!-- Rust is not listed, since the distributions' own is too old. Install it with rustup. -->
  <buildtool_depend>ament_cmake</buildtool_depend>
  <build_depend>libclang-dev</build_depend>
  <depend>action_msgs</depend>
  <depend>rcl</depend>
  <depend>rcl_action</depend>
  <depend>rcl_interfaces</depend>
  <depend>rcl_yaml_param_parser</depend>
  <depend>rmw_implementation</depend>
  <depend>rosgraph_msgs</depend>
  <depend>sensor_msgs</depend>
  <depend>std_msgs</depend>
  <depend>std_srvs</depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
