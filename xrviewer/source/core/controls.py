"""The controls that sources declare."""

from __future__ import annotations

from xrviewer.shared.protocol.messages import Control

TIME_SCALE = Control("time_scale", "Time scale", "float", 0.01, 2.0, 0.01, 1.0, "x")
GRAVITY_SCALE = Control("gravity_scale", "Gravity", "float", 0.0, 2.0, 0.05, 1.0, "x")
GRIP_STRENGTH = Control("grip_strength", "Grip strength", "float", 1.0, 60.0, 1.0, 30.0, "g")
SOLID_HANDS = Control("solid_hands", "Solid hands", "bool", 0, 1, 1, 0)
SUBSTEPS = Control("substeps", "Substeps", "int", 2, 32, 2, 4)
GRAPH = Control("graph", "Captured graph", "bool", 0, 1, 1, 1)
