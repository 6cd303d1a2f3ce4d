# Metres and radians, in base_link. The divider is in the way of a move from tray straight to oven.
obstacles:
  - { name: table, type: box, size: [1.2, 1.4, 0.04], colour: [0.2, 0.22, 0.27], pose: { x: 0.2, z: -0.02 } }
  - { name: tray, type: box, size: [0.16, 0.2, 0.06], colour: [0.35, 0.68, 0.5], pose: { x: 0.32, y: -0.38, z: 0.03, yaw: -0.87 } }
  - { name: oven, type: box, size: [0.18, 0.2, 0.06], colour: [0.8, 0.45, 0.3], pose: { x: 0.32, y: 0.38, z: 0.03, yaw: 0.87 } }
  - { name: divider, type: box, size: [0.3, 0.02, 0.24], pose: { x: 0.5, z: 0.12 } }
