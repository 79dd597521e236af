<?xml version="1.0"?>
<robot name="arm">
  <material name="steel"><color rgba="0.78 0.8 0.84 1"/></material>
  <material name="orange"><color rgba="0.95 0.45 0.1 1"/></material>
  <material name="dark"><color rgba="0.2 0.21 0.24 1"/></material>

  <link name="pedestal">
    <visual><origin xyz="0 0 0.4"/><geometry><cylinder radius="0.09" length="0.8"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.4"/><geometry><cylinder radius="0.09" length="0.8"/></geometry></collision>
  </link>
  <link name="turret">
    <visual><geometry><sphere radius="0.075"/></geometry><material name="orange"/></visual>
    <collision><geometry><sphere radius="0.04"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <visual><origin xyz="0 0 0.2"/><geometry><cylinder radius="0.04" length="0.4"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="0 0 0.4"/><geometry><sphere radius="0.055"/></geometry><material name="orange"/></visual>
    <collision><origin xyz="0 0 0.22"/><geometry><cylinder radius="0.04" length="0.3"/></geometry></collision>
  </link>
  <link name="forearm">
    <visual><origin xyz="0.175 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.03" length="0.35"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0.175 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.03" length="0.25"/></geometry></collision>
  </link>
  <link name="tool">
    <visual><geometry><sphere radius="0.04"/></geometry><material name="orange"/></visual>
    <collision><geometry><sphere radius="0.04"/></geometry></collision>
  </link>

  <joint name="waist" type="revolute">
    <parent link="pedestal"/><child link="turret"/><origin xyz="0 0 0.85"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="100" velocity="3"/><dynamics damping="1"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><axis xyz="0 1 0"/>
    <limit lower="-1.5" upper="1.5" effort="100" velocity="3"/><dynamics damping="1"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.4"/><axis xyz="0 1 0"/>
    <limit lower="-1.4" upper="1.2" effort="100" velocity="3"/><dynamics damping="1"/>
  </joint>
  <joint name="flange" type="fixed">
    <parent link="forearm"/><child link="tool"/><origin xyz="0.35 0 0"/>
  </joint>
</robot>
