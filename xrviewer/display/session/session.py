"""Joins the parts of the display's state, and connects them to the source."""

import dataclasses
import logging
import time
from functools import partial
from typing import Any

from msgspec.structs import asdict, replace

from xrviewer.display.headsets.headset import ControllerModels, Frame, Headset
from xrviewer.display.interactions.comfort import Comfort
from xrviewer.display.interactions.interactor import Interactor
from xrviewer.display.interactions.solid_hands import solid_hand
from xrviewer.display.scene.replica import SceneReplica, empty_scene
from xrviewer.display.scene.scene_view import SceneView
from xrviewer.errors import SceneError
from xrviewer.shared.geometry.spatial import Vector
from xrviewer.shared.link.connection import SourceConnection
from xrviewer.shared.protocol import messages
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.debug import DebugGeometry
from xrviewer.shared.protocol.input import Hold, InputSample, Pulse, Side, SolidHand
from xrviewer.shared.protocol.messages import Input, Message, Phase, Snapshot, Status
from xrviewer.shared.protocol.review import ReviewState
from xrviewer.shared.protocol.scene import SHARED, Mesh, Scene, SceneComplete

from .gizmos import Gizmos
from .intent_handler import IntentHandler
from .navigation import Navigation
from .notifications import Notifications
from .people import OtherPeople
from .ranker import Ranker
from .selection import Selection
from .source_client import SourceClient
from .surroundings import Surroundings
from .worker import Worker

log, status_log = logging.getLogger("xrviewer"), logging.getLogger("xrviewer.status")

_RANKING_PERIOD = 0.25  # [s]
_MANY_CARRIED = 16_000  # Instances. Fitting boxes to more than this is worth showing a snapshot one frame later.
_MANY_TRIANGLES = 70_000  # A larger mesh's tree would take more than a frame's share of time.


class Session:
    """One user's visit to a source. It builds the parts, routes each message to its part, and sends the input back.

    A `scripted` session shows exactly the newest snapshot, and starts life size.
    """

    def __init__(
        self, source: SourceConnection, headset: Headset, comfort: Comfort, partition: str | None, *, scripted: bool
    ) -> None:
        self.interactor = Interactor(SceneView(SceneReplica(empty_scene())), comfort)
        self.navigation = Navigation(self.interactor, headset, partition, life_size=scripted)
        self.selection, self.gizmos = Selection(self.navigation), Gizmos()
        self.notifications = Notifications(self.navigation, self.clock)
        notify = self.notifications.notify
        self.ranker = Ranker(self.navigation, 0.0 if scripted else _RANKING_PERIOD)
        self.others = OtherPeople(self.navigation)
        self.surroundings = Surroundings(self.interactor, self.navigation, notify)
        local_commands = (
            self.navigation.commands | self.ranker.commands | self.others.commands | self.surroundings.commands
        )
        local_commands["refresh_rate"] = self._set_refresh_rate
        self.client = SourceClient(source, self.selection, notify, gizmo=self.gizmos.set, **local_commands)
        self.intents = IntentHandler(self.client, self.navigation, self.selection, notify, self._pulse)
        self.grip_forces = Snapshot(self.client.status).grip_forces
        self.review_state = ReviewState()
        self.controller_models: ControllerModels = (None, None)
        self.gaze: Vector | None = None
        """With `controller_models`, as in the newest `Frame`."""
        self.keys: tuple[str, ...] = ()
        """The keys that are down in the mirror window."""
        self.is_scripted, self._worker = scripted, Worker(is_inline=scripted)
        self._unsent: Input | None = None

    @property
    def scene_view(self) -> SceneView:
        """The current scene, as the user sees it."""
        return self.navigation.scene_view

    @property
    def headset(self) -> Headset:
        """The headset in use."""
        return self.navigation.headset

    def clock(self) -> float:
        """The time of the newest input sample [s]."""
        return self.interactor.time

    def report(self, status: Status | None = None) -> dict[str, Any]:
        """A status, by default the newest, as plain data with what the display knows: the selection and the like."""
        status = status or self.client.status
        return asdict(status) | {
            "phase": status.phase.value,
            "controls": [asdict(control) for control in (*status.controls, *self.client.renderer_controls.declared)],
            "telemetry": [asdict(metric) for metric in status.telemetry],
            "partition": self.scene_view.partition_name,
            "passthrough": self.surroundings.is_passthrough,
            "selection": self.selection.path,
            "ranking": self.ranker.names,
            "warnings": list(self.notifications.warnings),
        }

    def receive(self, seconds: float) -> None:
        """Take in what the source has sent, for about this long at most, and pose the scene for now.

        While the worker is busy with one message, the later ones wait, so that all take effect in order.
        """
        connection, deadline = self.client.connection, time.perf_counter() + seconds
        for message in connection.receive() if self._worker.finish(0) else ():
            self._route(message)
            left = deadline - time.perf_counter()
            # Snapshots come all the time, so no frame waits for one.
            if not self._worker.finish(0 if isinstance(message, Snapshot) else left) or left < 0:
                break
        self.scene_view.replica.pose_at(None if self.is_scripted else connection.now())
        self.ranker.update(self.clock())
        self.others.update(connection.now())

    def follow(self, frame: Frame) -> None:
        """Take what the headset reports besides its input."""
        self.navigation.follow(frame)
        self.controller_models, self.gaze = frame.controller_models, frame.gaze

    def send(self, sample: InputSample) -> None:
        """Make this frame's `Input`. It goes at once if physics is on the CPU, and otherwise in `finish_sending`."""
        client, commands = self.client, self.client.take_commands()
        holds = tuple(hold and self._without_offset(hold) for hold in self.interactor.holds)
        user = sample, self.interactor.rig, self.scene_view.partition_name, self.gizmos.need_physics_state, self.keys
        generation, now = client.status.stage_generation, client.connection.now()
        place = self.selection.path, self.scene_view.layout.is_overview, self.interactor.ray_lengths
        self._unsent = Input(
            generation, now, holds, commands, *user, *place, self.interactor.drags, self._solid_hands()
        )
        # The source steps when the input comes. If that takes the GPU, it had better be once the eyes are drawn.
        if client.status.device in (None, "cpu"):
            self.finish_sending()

    def finish_sending(self) -> None:
        """Send this frame's `Input`, unless it has already gone."""
        if message := self._unsent:
            self._unsent = None
            self.client.connection.send(message)

    def _solid_hands(self) -> tuple[SolidHand, ...]:
        if not any(control.name == "solid_hands" and control.value for control in self.client.status.controls):
            return ()
        layout, interactor = self.scene_view.layout, self.interactor
        partition = SHARED if layout.partition is None else layout.partition
        place = interactor.rig, layout.offsets[partition], partition
        return tuple(filter(None, (solid_hand(interactor.hands[side], side, *place) for side in Side)))

    def _set_refresh_rate(self, hertz: object) -> None:
        rates = self.headset.extras.refresh_rates
        if hertz not in rates:
            offered = (
                f"It has: {', '.join(f'{rate:g}' for rate in rates)}." if rates else "Its runtime offers no choice."
            )
            raise Rejected(f"The headset cannot run at {hertz!r} Hz. {offered}")
        self.interactor.comfort = dataclasses.replace(self.interactor.comfort, refresh_rate=float(hertz))

    def _without_offset(self, hold: Hold) -> Hold:
        pose = hold.target.pose.moved(-self.scene_view.offset_of(hold.body))
        return replace(hold, target=replace(hold.target, pose=pose))

    def _pulse(self, pulse: Pulse) -> None:
        if self.interactor.comfort.haptics:
            self.headset.pulse(pulse)

    def _route(self, message: Message) -> None:
        replica = self.scene_view.replica
        match message:
            case Snapshot():
                self._set_status(message.status)
                self.grip_forces = message.grip_forces
                if message.poses is not None:
                    self.scene_view.script_ui = message.script_ui
                if replica.is_complete:
                    self.ranker.take(message)
                    self._take(message)
            case Scene():
                self.notifications.warnings.clear()
                self.ranker.forget()
                for side in Side:
                    self.interactor.teleoperate(side, None)
                self._worker.start(lambda: SceneView(SceneReplica(message)), self.navigation.begin)
            case SceneComplete() if replica.is_complete:  # Only some pieces have changed, so the user stays put.
                self._worker.start(lambda: SceneView(replica, replica.assemble()), self._revise)
            case SceneComplete():
                self._worker.start(self.navigation.plan_arrival, self.navigation.arrive)
            case Mesh() if len(message.triangles) > _MANY_TRIANGLES:
                self._worker.start(partial(replica.apply, message))
            case messages.Reply():
                self._set_status(message.status)
                if isinstance(message.result, messages.Teleoperated):
                    self._teleoperate(message.result)
                self.client.deliver(message)
            case ReviewState():
                self.review_state, self.scene_view.has_moves = message, message.has_moves
            case DebugGeometry():
                replica.debug_geometry = message
            case messages.Notice():
                self.notifications.take(message)
                if not message.is_withdrawn:
                    log.warning("%s", message.text)
            case messages.People():
                self.others.take(message)
            case messages.Announcement(text):
                self.notifications.notify(text)
                status_log.info("%s", text)
            case messages.OpenFailed(reason):
                raise SceneError(reason)
            case messages.Impact(grip, speed):
                if grip < len(Side):
                    self._pulse(Pulse(Side(grip), min(0.3 + speed / 3, 1.0), 0.04))
            case Pulse():
                self._pulse(message)
            case messages.Viewpoint(camera, goes_there):
                replica.cameras = [camera] if camera else []
                if goes_there:
                    self.navigation.recentre()
            case messages.LetGo(serial, reason):
                self.interactor.let_go(serial)
                self.notifications.notify(reason)
            case _:
                replica.apply(message)
        self.scene_view.status = self.client.status

    def _take(self, snapshot: Snapshot) -> None:
        replica, broad_phase = self.scene_view.replica, self.scene_view.rays.broad_phase
        if self.is_scripted or snapshot.poses is None or broad_phase.carried_count < _MANY_CARRIED:
            replica.take(snapshot)
        else:
            self._worker.start(partial(broad_phase.fit, snapshot.poses), lambda _: replica.take(snapshot))

    def _teleoperate(self, link: messages.Teleoperated) -> None:
        if link.body is None or 0 <= link.body < len(self.scene_view.replica.scene.bodies.paths):
            self.interactor.teleoperate(Side.LEFT if link.hand == "left" else Side.RIGHT, link.body, link.scale)
            self.notifications.notify(link.summary)

    def _revise(self, prepared: SceneView) -> None:
        prepared.replica.complete(prepared.extents.revision)
        self.scene_view.refresh(prepared)

    def _set_status(self, status: Status) -> None:
        before, self.client.status = self.client.status, status
        self.interactor.is_in_episode = status.episode_time is not None
        if status.stage_generation != before.stage_generation:
            self.interactor.cancel()
            self.selection.path = None
        if status.phase in (Phase.DIVERGED, Phase.BLOCKED):
            self.interactor.let_go()
            if status.reason != before.reason:
                status_log.warning("%s", status.reason)
        elif status.reason != before.reason and status.phase is not Phase.READY and not self.is_scripted:
            status_log.info("%s", status.summary)
