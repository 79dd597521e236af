"""Placing the user: in a new scene, in a partition, or over all the partitions."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from xrviewer.display.headsets.headset import Frame, Headset
from xrviewer.display.interactions.interactor import STANDING_EYE_HEIGHT, Interactor
from xrviewer.display.interactions.teleport import has_head_room
from xrviewer.display.scene import layout
from xrviewer.display.scene.replica import SceneReplica, empty_scene
from xrviewer.display.scene.scene_view import SceneView
from xrviewer.display.scene.start import StartPose
from xrviewer.errors import SceneError
from xrviewer.shared.geometry.spatial import Pose, Vector, Y, vector
from xrviewer.shared.protocol.commands import Rejected, number
from xrviewer.shared.protocol.rig import Rig, heading

_TALLEST = 2.4  # If a camera is higher than this above its floor [m], the user floats at its height.


@dataclass(frozen=True, eq=False)
class Arrival:
    """A view of a scene that has fully arrived, and where to put the user in it. With no `start` they stay put."""

    scene_view: SceneView
    start: StartPose | None


class Navigation:
    """The owner of the current `SceneView`. It chooses which partitions are shown and where the user stands."""

    def __init__(self, interactor: Interactor, headset: Headset, partition: str | None, *, life_size: bool) -> None:
        self.scene_view = SceneView(SceneReplica(empty_scene()))
        self._interactor, self.headset = interactor, headset
        self._asked_for, self._life_size = partition, life_size
        self._before: tuple[str, str | None, bool] | None = None
        """The last whole scene's file, the user's partition there, and whether they were in the overview."""
        self.is_walking = False
        """Whether the user stands among all the partitions, rather than over them or inside one."""
        self._awaiting_head: StartPose | None = None

    @property
    def commands(self) -> dict[str, Callable[..., None]]:
        """The handlers of the navigation commands, by name."""
        handlers = self.enter, self.next_partition, self.overview, self.walk, self.recentre
        return {handler.__name__: handler for handler in handlers}

    def switch_headset(self, headset: Headset) -> None:
        """Switch to another headset and recentre the user."""
        self.headset = headset
        self.recentre()

    def begin(self, scene_view: SceneView) -> None:
        """Switch to a scene that has started to arrive."""
        if (old := self.scene_view).replica.is_complete:
            self._before = old.replica.scene.options.scene, old.partition_name, old.layout.is_overview
        self._adopt(scene_view)

    def plan_arrival(self) -> Arrival:
        """Assemble the scene that has arrived, and find the user's place. It changes nothing, so any thread may do it.

        They stay put if it is the same file again.
        """
        replica, scene = self.scene_view.replica, self.scene_view.replica.scene
        scene_view = SceneView(replica, replica.assemble())
        file, name, was_over = self._before or (None, None, False)
        is_same, partition = file == scene.options.scene, scene_view.first_partition
        if is_asked_for := self._before is None and self._asked_for is not None:
            try:
                partition = scene_view.find_partition(self._asked_for)
            except Rejected as error:
                raise SceneError(str(error)) from None
        elif is_same and name in (None, *scene_view.partitions):
            partition = scene_view.find_partition(name)
        was_inside = is_same and name in scene_view.partitions and not was_over
        if scene.offsets is not None and not was_inside and not is_asked_for:
            scene_view.show(layout.overview(scene, scene_view.extents, partition or 0))
        else:
            scene_view.show(layout.inside(replica, partition))
        stays = is_same and was_over == scene_view.layout.is_overview
        return Arrival(scene_view, None if stays else scene_view.start())

    def arrive(self, arrival: Arrival) -> None:
        """Show the scene that has arrived, and place the user in it."""
        arrival.scene_view.replica.complete(arrival.scene_view.extents.revision)
        self._before = None
        self._adopt(arrival.scene_view)
        if arrival.start:
            self.is_walking = False
            self._place(arrival.start)

    def follow(self, frame: Frame) -> None:
        """Place a real head once it is tracked and focused. Until then the headset may be lying on a desk."""
        if frame.recentre:
            self.recentre()
        if self._awaiting_head and frame.input.head and frame.input.focused:
            self._stand(self._awaiting_head, self._awaiting_head.scale)
            self._awaiting_head = None

    def enter(self, partition: str | None = None) -> None:
        """Show one partition or, with None, only what is shared. The user is recentred if it lies elsewhere."""
        scene_view = self.scene_view
        before, index = scene_view.layout, scene_view.find_partition(partition)
        self._show(layout.inside(scene_view.replica, index))
        head, left = self._interactor.world_head.position, before.partition
        if before.is_overview or (index is not None and index != left and not scene_view.is_near(index, left, head)):
            self.recentre()

    def next_partition(self, step: int = 1) -> None:
        """Enter the partition `step` places further on in the ranking's order, wrapping round at the ends."""
        names, order, current = self._partitions(), self.scene_view.ranking.order, self.scene_view.layout.partition
        if math.isinf(places := number(step, "step")):
            raise Rejected(f"step must be finite, not {step}.")
        place = 0 if current is None else int((order == current).argmax()) + int(places % len(names))
        (self.walk if self.is_walking else self.enter)(names[order[place % len(names)]])

    def overview(self) -> None:
        """Lay all the partitions out or, if they already are, go back into the last one. From a walk, rise again."""
        self._partitions()
        scene_view = self.scene_view
        if self.is_walking:
            self._show(scene_view.layout)
            self._place(scene_view.from_above())
        elif scene_view.layout.is_overview:
            self.enter(scene_view.partition_name)
        else:
            self._show(layout.overview(scene_view.replica.scene, scene_view.extents, scene_view.layout.partition))
            self.recentre()

    def walk(self, partition: str | None = None) -> None:
        """Stand at life size among all the partitions, in front of one. By default that is the user's own."""
        self._partitions()
        scene_view = self.scene_view
        index, shown = scene_view.find_partition(partition), scene_view.layout
        if not shown.is_overview:
            shown = layout.overview(scene_view.replica.scene, scene_view.extents, shown.partition)
        self._show(replace(shown, partition=(shown.partition or 0) if index is None else index), walks=True)
        self.recentre()

    def enter_at(self, point: Vector, *, stay: bool) -> None:
        """Enter the partition under a point of the overview. With `stay`, stand there if it is floor with room.

        For someone who is walking among the partitions, it only becomes their own.
        """
        scene_view = self.scene_view
        index = layout.partition_under(point, scene_view.layout.boxes(scene_view.extents))
        if index is None:
            return
        if self.is_walking:
            scene_view.show(replace(scene_view.layout, partition=index))
            return
        spot, yaw = point - scene_view.layout.offsets[index], heading(self._interactor.world_head)
        self._show(layout.inside(scene_view.replica, index))
        ground = spot + scene_view.layout.offsets[index]
        is_floor = spot[2] < scene_view.extents.partitions[index, 0, 2] + 0.3
        if stay and is_floor and has_head_room(ground, STANDING_EYE_HEIGHT, 1.0, scene_view):
            self._interactor.stand(ground, yaw, 1.0)
        else:
            self.recentre()

    def stand_at(self, ground: Vector, yaw: float, scale: float, partition: str | None, *, in_overview: bool) -> None:
        """Stand on a point of a partition or of the overview, looking along the heading `yaw` [rad]."""
        scene_view = self.scene_view
        index = scene_view.find_partition(partition)
        if in_overview and scene_view.partitions:
            self._show(layout.overview(scene_view.replica.scene, scene_view.extents, index), walks=scale == 1)
        else:
            self._show(layout.inside(scene_view.replica, index))
        self._interactor.stand(ground, yaw, scale)

    def look_from(self, head: Pose, floor: float, scale: float) -> None:
        """Stand where someone's head was, on the ground at the height `floor` [m], and face as they did."""
        self._place(StartPose(head, floor, scale), keeps_scale=True)

    def recentre(self) -> None:
        """Move the user to the starting place."""
        self._place(self.scene_view.facing_content() if self.is_walking else self.scene_view.start())

    def _place(self, start: StartPose, *, keeps_scale: bool = False) -> None:
        is_life_size = self.is_walking or (self._life_size and not self.scene_view.layout.is_overview)
        scale = 1.0 if is_life_size and not keeps_scale else start.scale
        pitched = Rig(yaw=heading(start.eye)).tracked(start.eye).orientation
        head = Pose((start.eye.position[2] - start.floor) / scale * Y, pitched)
        if self.headset.pose_head(head):
            self._interactor.head = head
            self._stand(start, scale, floats=False)
        else:
            self._stand(start, scale)
            self._awaiting_head = start

    def _stand(self, start: StartPose, scale: float, *, floats: bool = True) -> None:
        x, y, height = start.eye.position
        is_aloft = floats and height - start.floor > _TALLEST * scale
        ground = vector(x, y, height - STANDING_EYE_HEIGHT * scale if is_aloft else start.floor)
        self._interactor.stand(ground, heading(start.eye), scale)

    def _partitions(self) -> list[str]:
        if not self.scene_view.partitions:
            raise Rejected("This stage has no partitions. --partition-by makes some.")
        return self.scene_view.partitions

    def _show(self, shown: layout.Layout, *, walks: bool = False) -> None:
        self.is_walking = walks
        self._interactor.cancel()
        self.scene_view.show(shown)

    def _adopt(self, scene_view: SceneView) -> None:
        scene_view.status = self.scene_view.status
        if scene_view.replica.scene.options.scene == self.scene_view.replica.scene.options.scene:
            scene_view.filter = self.scene_view.filter
        self.scene_view = self._interactor.scene = scene_view
        self._interactor.cancel()
