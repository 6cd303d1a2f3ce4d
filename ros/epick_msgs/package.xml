<?xml version="1.0"?>
<package format="3">
  <name>epick_msgs</name>
  <version>0.1.0</version>
  <description>Stands in for the one message of the ePick's driver that cellpilot reads.</description>
  <maintainer email="maintainers@example.com">cellpilot maintainers</maintainer>
  <license>MIT OR Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
