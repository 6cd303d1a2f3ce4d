# Joint angles in degrees, in the order of arm_joints.
home: [0, -90, 90, -90, -90, 0]

# The camera looks straight down from each of these.
rack_scan: [-42, -78, 84, -96, -90, -42]
hotplate_scan: [24, -72, 76, -94, -90, 24]
stage_scan: [-8, -62, 62, -90, -90, -8]
tip_rack_scan: [58, -84, 92, -98, -90, 58]
vial_rack_scan: [82, -80, 88, -98, -90, 82]

# Pipetting
dispense: [24, -68, 86, -108, -90, 24] # just above a sample on the hotplate
tip_waste: [104, -76, 96, -110, -90, 104]

# Tool changer
safe_tool_exchange: [-120, -98, 96, -88, -90, 0] # clear of every dock
dock_approach: [-132, -82, 98, -106, -90, 0]
load_approach: [-132, -76, 104, -118, -90, 0]

# Spin coater
spincoater_scan: [-72, -80, 82, -92, -90, -72]
spincoater_place: [-72, -72, 96, -114, -90, -72]
