# Metres and radians, in base_link.
obstacles:
  - { name: bench, type: box, size: [0.8, 1.0, 0.04], colour: [0.2, 0.22, 0.27], pose: { x: 0.2, z: -0.02 } }
  - { name: rack, type: box, size: [0.1, 0.25, 0.028], colour: [0.3, 0.45, 0.7], pose: { x: 0.33, y: -0.215, z: 0.014 } }
  - { name: balance, type: box, size: [0.13, 0.11, 0.058], colour: [0.75, 0.77, 0.8], pose: { x: 0.41, y: 0.05, z: 0.029 } }
  - { name: shaker, type: box, size: [0.1, 0.14, 0.048], colour: [0.8, 0.55, 0.3], pose: { x: 0.3, y: 0.26, z: 0.024 } }
  - { name: waste, type: box, size: [0.1, 0.1, 0.058], colour: [0.4, 0.42, 0.46], pose: { x: 0.1, y: 0.36, z: 0.029 } }
