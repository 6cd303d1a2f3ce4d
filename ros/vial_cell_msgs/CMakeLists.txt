cmake_minimum_required(VERSION 3.20)
project(vial_cell_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/ShakerStatus.msg
  srv/Weigh.srv
  action/Shake.action
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
