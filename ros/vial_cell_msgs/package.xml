<?xml version="1.0"?>
<package format="3">
  <name>vial_cell_msgs</name>
  <version>0.1.0</version>
  <description>The types of the demo's balance and shaker. cellpilot is built without them, and loads them at run time.</description>
  <maintainer email="maintainers@example.com">cellpilot maintainers</maintainer>
  <license>MIT OR Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
