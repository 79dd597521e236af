"""The scene as it is displayed: one partition or all of them, ready to be queried."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from xrviewer.display.interactions.queries import Hit
from xrviewer.shared.geometry.spatial import Array, Pose, Vector, length, unit
from xrviewer.shared.protocol.commands import WATCHING, Rejected
from xrviewer.shared.protocol.dynamic_geometry import is_deformable
from xrviewer.shared.protocol.messages import Phase, Status
from xrviewer.shared.protocol.scene import SHARED, Camera, Mobility
from xrviewer.shared.protocol.script_ui import PICKING_IS_OFF, ScriptUi

from . import layout, start
from .extents import Extents
from .grabbables import Deformables, handle_along, handle_near, nearest
from .layout import Layout
from .ranking import Ranking
from .rays import RayCaster
from .replica import SceneReplica, SceneRevision
from .start import StartPose
from .view_filter import FilteredScene, ViewFilter

_TELEPHOTO = 0.15  # A camera with a narrower field of view [rad] is too far from its subject to start at.


class SceneView:
    """A replica together with its layout. It answers `SceneQueries`, in positions that include display offsets.

    One can be made on another thread, for a `revision` that the replica has assembled and not yet completed.
    """

    def __init__(self, replica: SceneReplica, revision: SceneRevision | None = None) -> None:
        self.replica = replica
        self.layout = layout.inside(replica, None)
        self.status, self.script_ui = Status(), ScriptUi()
        self.has_moves = False
        """Whether a review has moved any prim from where the stage's files have it."""
        self._searched: Deformables | None = None
        self.ranking = Ranking(len(replica.scene.partitions))
        self.extents = Extents(replica, revision or replica.contents)
        self.rays = RayCaster(self.extents, self.layout)
        self.span = np.zeros((2, 3))
        """The box around all the partitions as `show` laid them out, even if one has since strayed."""

    @property
    def partitions(self) -> list[str]:
        """The names of the scene's partitions."""
        return self.replica.scene.partitions

    @property
    def partition_name(self) -> str | None:
        """The name of the partition that the user is in."""
        return None if self.layout.partition is None else self.partitions[self.layout.partition]

    @property
    def first_partition(self) -> int | None:
        """The partition to start in: that of the first camera that has one, or else the first."""
        chosen = (camera.partition for camera in self.replica.cameras if camera.partition is not None)
        return next(chosen, 0 if self.partitions else None)

    @property
    def filtered(self) -> FilteredScene:
        """The instances that the view filter hides, makes see-through or cuts."""
        return self.rays.filtered

    @property
    def filter(self) -> ViewFilter:
        """What of the scene is shown, and how."""
        return self.rays.filtered.filter

    @filter.setter
    def filter(self, view_filter: ViewFilter) -> None:
        self.rays.filtered = self.rays.filtered.following(self.layout, view_filter)

    @cached_property
    def partition_index(self) -> dict[str, int]:
        """The partitions' indices by their names."""
        return {name: index for index, name in enumerate(self.partitions)}

    def find_partition(self, name: object) -> int | None:
        """The index of a named partition, or None for no name. Raises `Rejected` if there is no such partition."""
        if name is None or name == "":
            return None
        if name not in self.partitions:
            known = ", ".join(self.partitions[:8]) + (", ..." if len(self.partitions) > 8 else "")
            raise Rejected(f"There is no partition {name!r}. The stage has: {known or 'none'}.")
        return self.partitions.index(str(name))

    def refresh(self, prepared: SceneView | None = None) -> None:
        """Bring the extents, the layout and ray queries up to date after `SceneReplica.complete`.

        `prepared` is a view of the new revision, if one has been made already.
        """
        prepared = prepared or SceneView(self.replica)
        prepared.filter = self.filter
        self.extents, self.rays = prepared.extents, prepared.rays
        shown = self.layout
        self.show(layout.overview(self.replica.scene, self.extents, shown.partition) if shown.is_overview else shown)

    def show(self, shown: Layout) -> None:
        """Switch to another layout."""
        self.layout = shown
        self.span = layout.enclosing(self.extents.partitions + shown.offsets[:-1, None])
        self.rays.show(shown)
        self.rank(self.ranking)

    def rank(self, ranking: Ranking) -> None:
        """Switch to another ranking. It colours the worlds only while all of them are shown."""
        self.ranking, tints = ranking, ranking.tints if self.layout.is_overview else None
        if tints is not self.layout.tints:
            self.layout = replace(self.layout, tints=tints)

    def is_near(self, partition: int, other: int | None, position: Vector) -> bool:
        """Whether a partition stands where `other` does or, if that is None, around `position`."""
        low, high = self.layout.boxes(self.extents, np.array([partition]))[0, :, :2]
        if other is None:
            return bool(((low <= position[:2]) & (position[:2] <= high)).all())
        return layout.are_together(partition, other, self.extents)

    def camera_pose(self, camera: Camera) -> Pose:
        """A camera's displayed pose, which follows the body that it is mounted on."""
        if camera.body is not None:
            return self.body_pose(camera.body) @ camera.pose
        return camera.pose.moved(self.layout.offsets[SHARED if camera.partition is None else camera.partition])

    def start(self) -> StartPose:
        """Where the user starts in this layout: at an authored camera, over the overview, or facing the content."""
        replica, partition = self.replica, self.layout.partition
        is_placed_by_script = replica.scene.offsets is not None
        if self.layout.is_overview and is_placed_by_script and replica.cameras:
            return start.at_camera(replica.cameras[0].pose, self)
        if self.layout.is_overview:
            return self.from_above()
        cameras = [c for c in replica.cameras if c.body is None and c.vertical_fov > _TELEPHOTO and not c.is_sensor]
        own = [camera for camera in cameras if camera.partition == partition]
        is_at_home = (
            partition is None or partition == self.first_partition or layout.are_together(partition, 0, self.extents)
        )
        is_at_home &= not is_placed_by_script
        if cameras := own or [camera for camera in cameras if camera.partition is None and is_at_home]:
            return start.at_camera(cameras[0].pose, self)
        return self.facing_content()

    def from_above(self) -> StartPose:
        """A place from which a giant sees all the partitions as they were laid out."""
        return start.over(self.span, float(np.median(self.extents.partitions[:, 0, 2] + self.layout.offsets[:-1, 2])))

    def facing_content(self) -> StartPose:
        """A place to stand with a view of the user's partition or, if that is empty, of all that is visible."""
        instances, partition = self.extents.revision.instances, self.layout.partition
        content = (instances.prim >= 0) & self.layout.visible.take(instances.partition)
        if partition is not None and (instances.partition == partition).any():
            content &= instances.partition == partition
        bodies = content & (instances.node > 0) & (instances.node <= len(self.replica.scene.bodies.paths))
        chosen = np.flatnonzero(bodies if bodies.any() else content)
        boxes = self.extents.now(chosen) + self.layout.offsets[instances.partition[chosen], None]
        return start.facing_content(boxes, self, of_bodies=bool(bodies.any()))

    def path_of(self, hit: Hit | None) -> str | None:
        """The path of the prim that was hit. For a part of a body it is the body's."""
        if hit and hit.body is not None:
            return self.replica.scene.bodies.paths[hit.body]
        return self.replica.paths[hit.prim] if hit and 0 <= hit.prim < len(self.replica.paths) else None

    def offset_of(self, body: int) -> Vector:
        """The display offset of a body's partition [m]."""
        offset: Vector = self.layout.offsets[self.replica.scene.bodies.partition[body]]
        return offset

    # SceneQueries

    def cast(self, path: Array, ignore: Collection[int] = ()) -> Hit | None:
        """The first hit along a polyline, [points, 3], passing through the bodies in `ignore`."""
        hit = self.rays.cast(path, ignore)
        if len(path) > 2 or not (self.script_ui.handles or self._deformables):  # An arc passes through those.
            return hit
        direction, deformables = unit(path[1] - path[0]), self._deformables
        handle = handle_along(self.script_ui.handles, path[0], direction)
        found = (handle or nearest([hit, deformables.cast(path[0], direction) if deformables else None]), hit)
        return next((each for each in found if each and each.distance <= length(path[1] - path[0]) + 1e-6), None)

    def touch(self, point: Vector, reach: float) -> Hit | None:
        """The nearest handle, or else surface of a body or of cloth, within `reach` [m] of a point."""
        deformables = self._deformables
        hits = self.rays.touch(point, reach), deformables.touch(point, reach) if deformables else None
        return handle_near(self.script_ui.handles, point, reach) or nearest(hits)

    @property
    def _deformables(self) -> Deformables | None:
        """The cloth and the particles, if there are any and they can be grabbed now."""
        geometry, status = self.replica.dynamic_geometry, self.status
        is_allowed = status.phase is Phase.RUNNING and status.unavailable.get("grab") not in (PICKING_IS_OFF, WATCHING)
        if status.is_replay or not (is_allowed and any(map(is_deformable, geometry))):
            return None
        if self._searched is None or self._searched.geometry is not geometry:
            self._searched = Deformables(geometry)
        return self._searched

    def body_pose(self, body: int) -> Pose:
        """A body's displayed pose."""
        return self.replica.interpolated.pose_of(body).moved(self.offset_of(body))

    def mobility(self, body: int) -> Mobility:
        """How a hand can move a body."""
        return Mobility(self.replica.scene.bodies.mobility.item(body))

    def refusal(self, body: int) -> str | None:
        """Why a body cannot be grabbed now, or None if it can."""
        reason = self.status.unavailable.get("grab")
        if self.mobility(body) is Mobility.KINEMATIC and reason != PICKING_IS_OFF:
            return f"{self.replica.scene.bodies.paths[body]} is kinematic: it follows its animation or its script."
        if reason:
            return reason
        return None if self.status.phase is Phase.RUNNING else self.status.reason
