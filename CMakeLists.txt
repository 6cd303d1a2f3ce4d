# This file lets a stock `colcon build` take the repository as a package. It only calls cargo.
cmake_minimum_required(VERSION 3.20)
project(cellpilot NONE)

find_package(ament_cmake_core REQUIRED)
find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)

set(target "${CMAKE_BINARY_DIR}/target")
if(DEFINED ENV{CARGO_TARGET_DIR})
  set(target "$ENV{CARGO_TARGET_DIR}")
endif()
# r2r does not know Kilted by name. It generates its bindings from the sourced headers, so Jazzy's name serves.
string(REPLACE kilted jazzy distro "$ENV{ROS_DISTRO}")

add_custom_target(program ALL
  COMMAND "${CMAKE_COMMAND}" -E env "ROS_DISTRO=${distro}"
    "${CARGO}" build --locked --release --features ros --target-dir "${target}"
  WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
  USES_TERMINAL VERBATIM
)

# A shell finds the first, and `ros2 run` and `ros2 launch` find the second.
install(PROGRAMS "${target}/release/cellpilot" DESTINATION bin)
install(PROGRAMS "${target}/release/cellpilot" DESTINATION lib/cellpilot)
install(FILES packaging/cellpilot.launch.xml DESTINATION share/cellpilot/launch)

ament_package()
