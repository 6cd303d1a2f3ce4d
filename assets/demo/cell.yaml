# The demo cell: a six-axis arm with a tool changer, a vacuum tool and a pipettor.
name: "Demo cell"
poses_file: poses.yaml
scene_file: scene.yaml

robot:
  velocity_scaling: 0.2
  arm_joints:
    - shoulder_pan_joint
    - shoulder_lift_joint
    - elbow_joint
    - wrist_1_joint
    - wrist_2_joint
    - wrist_3_joint

grippers:
  none:
    tip_frame: flange
    urdf_file: arm.urdf
  epick: # the vacuum tool
    dock_number: 1
    states: { grasp: vacuum_on, release: vacuum_off }
    tip_frame: cup_tip
    urdf_file: arm_with_epick.urdf
    z_offset: -0.002
  pipettor:
    dock_number: 2
    tip_frame: pipette_tip
    urdf_file: arm_with_pipettor.urdf

vision_targets:
  tip_rack:
    marker_id: 40
    scan_pose: tip_rack_scan
    grid:
      rows: 8
      cols: 12
      pitch: 0.009
      col_offset: 0.025
      row_offset: 0.03
      col_direction: right
      col_increasing: right
      row_direction: down
      row_increasing: down
    moves:
      - column_offset
      - row_offset
      - { direction: forward, distance: 0.06 } # seats the tip
      - { direction: backward, distance: 0.12 }
  vial_rack:
    marker_id: 41
    scan_pose: vial_rack_scan
    grid:
      rows: 2
      cols: 4
      pitch: 0.025
      col_offset: 0.035
      row_offset: 0.02
      col_direction: right
      col_increasing: right
      row_direction: down
      row_increasing: down
    moves:
      - column_offset
      - row_offset
      - { direction: forward, distance: 0.055 }
      - { direction: backward, distance: 0.055 }

# Read by cellpilot alone.
cellpilot:
  simulator_tool: epick
  stations:
    - name: sample rack
      tags: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
      scan_pose: rack_scan
      stocked: true
      places: [ # where the simulator has each sample
        [0.434, -0.329, 0.031], [0.458, -0.285, 0.031], [0.483, -0.242, 0.031], [0.507, -0.198, 0.031],
        [0.477, -0.353, 0.031], [0.502, -0.310, 0.031], [0.526, -0.266, 0.031], [0.551, -0.223, 0.031],
        [0.521, -0.378, 0.031], [0.545, -0.334, 0.031], [0.570, -0.291, 0.031], [0.594, -0.247, 0.031]]
    - name: hotplate
      tags: [30]
      scan_pose: hotplate_scan
      longest_stay_seconds: 900
      places: [[0.512, 0.370, 0.06]]
    - name: measuring stage
      tags: [31]
      scan_pose: stage_scan
      places: [[0.699, 0.033, 0.06]]
