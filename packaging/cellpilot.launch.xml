<launch>
  <arg name="project" description="The project's folder"/>
  <arg name="namespace" default="/" description="The namespace of the names that do not begin with a slash"/>
  <arg name="window" default="true" description="With false, the cell is served without a window"/>

  <!-- The first signal is Stop, and a second gives up waiting for the cell's result. So the second must not come soon. -->
  <let name="sigterm_timeout" value="90"/>

  <node if="$(var window)" pkg="cellpilot" exec="cellpilot" args="--ros --project $(var project)"
        namespace="$(var namespace)" output="screen"/>
  <node unless="$(var window)" pkg="cellpilot" exec="cellpilot" args="serve --ros --project $(var project)"
        namespace="$(var namespace)" output="screen"/>
</launch>
