# What the arm must not touch. Metres and radians, in base_link. `colour` and `studs` are read by cellpilot alone.
obstacles:
  - { name: table, type: box, size: [1.6, 1.7, 0.04], colour: [0.2, 0.22, 0.27],
      pose: { x: 0.100, y: 0.000, z: -0.02 } }
  - { name: sample_rack, type: box, size: [0.16, 0.22, 0.03], colour: [0.45, 0.52, 0.62],
      pose: { x: 0.514, y: -0.288, z: 0.015, yaw: -0.51 },
      studs: { grid: [3, 4], pitch: 0.05, radius: 0.022, height: 0.001, colour: [0.17, 0.19, 0.23] } }
  - { name: hotplate, type: box, size: [0.16, 0.16, 0.05], colour: [0.8, 0.82, 0.85],
      pose: { x: 0.512, y: 0.370, z: 0.025, yaw: 0.63 } }
  - { name: hotplate_top, type: cylinder, radius: 0.062, height: 0.01, colour: [0.75, 0.3, 0.22],
      pose: { x: 0.512, y: 0.370, z: 0.055 } }
  - { name: measuring_stage, type: cylinder, radius: 0.05, height: 0.06, colour: [0.55, 0.58, 0.64],
      pose: { x: 0.699, y: 0.033, z: 0.03 } }
  - { name: tip_rack, type: box, size: [0.09, 0.13, 0.05], colour: [0.9, 0.75, 0.3],
      pose: { x: 0.171, y: 0.518, z: 0.025, yaw: 1.25 },
      studs: { grid: [8, 12], pitch: 0.009, radius: 0.003, height: 0.014, colour: [0.92, 0.94, 0.97] } }
  - { name: vial_rack, type: box, size: [0.08, 0.12, 0.04], colour: [0.35, 0.68, 0.5],
      pose: { x: -0.051, y: 0.572, z: 0.02, yaw: 1.66 },
      studs: { grid: [2, 4], pitch: 0.025, radius: 0.009, height: 0.035, colour: [0.72, 0.86, 0.95] } }
  - { name: tip_waste, type: cylinder, radius: 0.045, height: 0.08, colour: [0.4, 0.43, 0.5],
      pose: { x: -0.264, y: 0.520, z: 0.04 } }
  - { name: spin_coater, type: cylinder, radius: 0.085, height: 0.06, colour: [0.7, 0.73, 0.8],
      pose: { x: 0.298, y: -0.495, z: 0.03 } }
  - { name: tool_docks, type: box, size: [0.1, 0.3, 0.05], colour: [0.36, 0.4, 0.48],
      pose: { x: -0.260, y: -0.483, z: 0.025, yaw: -2.06 } }
