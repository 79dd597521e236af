"""Tracked hands, through XR_EXT_hand_tracking."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
import xr

from xrviewer.interactions.input import JOINT_COUNT, Joint, Side, TrackedHand

from .controllers import VALID
from .runtime import checked

_JOINT = np.dtype([("flags", "<u8"), ("orientation", "<f4", 4), ("position", "<f4", 3), ("radius", "<f4")])


class HandTracker:
    def __init__(self, instance: Any, session: Any, side: Side) -> None:
        which = xr.HandEXT.LEFT if side is Side.LEFT else xr.HandEXT.RIGHT
        self._tracker = xr.create_hand_tracker_ext(
            session, xr.HandTrackerCreateInfoEXT(which, xr.HandJointSetEXT.DEFAULT)
        )
        # pyopenxr's own wrapper passes no array for the joints, and always fails.
        self._locate = ctypes.cast(
            xr.get_instance_proc_addr(instance, "xrLocateHandJointsEXT"), xr.PFN_xrLocateHandJointsEXT
        )
        self._buffer = (xr.HandJointLocationEXT * JOINT_COUNT)()
        self._locations = xr.HandJointLocationsEXT(joint_locations=self._buffer)

    def read(self, space: Any, time: int) -> TrackedHand | None:
        query = xr.HandJointsLocateInfoEXT(space, time)
        checked(self._locate(self._tracker, ctypes.byref(query), ctypes.byref(self._locations)))
        joints = np.frombuffer(self._buffer, _JOINT)
        valid = joints["flags"] & VALID == VALID
        # The buffer holds plausible poses even for joints that are not tracked.
        if not (self._locations.is_active and valid[list(Joint)].all()):
            return None
        joints = joints[np.where(valid, np.arange(JOINT_COUNT), Joint.PALM)]
        return TrackedHand(np.hstack([joints["position"], joints["orientation"]]).astype(float), joints["radius"])
