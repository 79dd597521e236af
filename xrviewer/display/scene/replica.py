"""The display's copy of a scene, and where its moving parts are now."""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import fields

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.debug import DebugGeometry, PhysicsState
from xrviewer.shared.protocol.dynamic_geometry import ColourOverride, DynamicGeometry, blended
from xrviewer.shared.protocol.messages import Input, Snapshot
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.shared.protocol.scene import (
    Bodies,
    Instances,
    Material,
    Mesh,
    Piece,
    PrimTreeChunk,
    RemovePiece,
    Scene,
    Texture,
)

from .ground import find_ground
from .interpolation import InterpolatedPoses, lerp
from .mesh_tree import MeshTree
from .prims import PackedChunk, PathIndex, Prims, hashes_of

_LONGEST_DELAY = 1.5  # [s]
_LARGEST_BLEND = 0.97  # Beyond this a blend is not worth its cost.
_DELAY_DECAY = 0.98  # For each snapshot.


@dataclass(frozen=True, eq=False)
class SceneRevision:
    """A scene's pieces at one `SceneComplete`, put together. Instances are in the order of their batches' keys."""

    meshes: dict[int, Mesh] = field(default_factory=dict)
    textures: dict[int, Texture] = field(default_factory=dict)
    materials: dict[int, Material] = field(default_factory=dict)
    trees: dict[int, MeshTree] = field(default_factory=dict)
    """A tree for rays at each mesh, undeformed."""
    instances: Instances = field(default_factory=lambda: _joined([]))
    prims: Prims = field(default_factory=lambda: Prims([]))
    by_node: tuple[Array, Array] = (np.empty(0, np.intp), np.empty(0, np.int32))
    """The instances' indices in the order of their nodes, and those nodes."""
    is_ground: Array = field(default_factory=lambda: np.empty(0, bool))
    """Whether each instance is the added floor, or a wide and level slab that the scene has in its place."""


class SceneReplica:
    """The display's copy of one scene: its pieces, and its state as interpolated between the latest snapshots.

    The meshes, textures, materials, instances and prim tree are those of the last `complete`.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.arrivals: list[Piece] = []
        """The meshes and textures that have come since the last `complete`, which a renderer can upload early."""
        self.revision = 0
        """How many times the scene has been completed."""
        self._adopt(SceneRevision())
        self.body_index = PathIndex(scene.bodies.paths, hashes_of(scene.bodies.paths))
        self.at_start = InterpolatedPoses(scene.bodies.poses, scene.bodies.poses, 1.0, scene.animated)
        self.interpolated = self.at_start
        self.deformed: dict[int, Array] = {}
        self.dynamic_geometry: DynamicGeometry = {}
        self.cameras = scene.cameras
        self.debug_geometry: DebugGeometry | None = None
        self.physics_state: PhysicsState | None = None
        self.recorded_person: Input | None = None
        self.moves = 0
        """The number of changes so far to `interpolated`, `deformed` and `dynamic_geometry`."""
        self._pieces: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        """The newest of each piece, by kind and key, including those of a change that is still arriving."""
        self._trees: dict[int, MeshTree] = {}
        self._recent: deque[Snapshot] = deque(maxlen=4)
        self._shown: tuple[Snapshot, float] | None = None
        self._delay = self._waited = 0.0
        self._was_halted = False

    @property
    def poses(self) -> Array:
        """Every body's present pose, without display offsets, [n, 7]."""
        return self.interpolated.poses

    @property
    def nodes(self) -> Array:
        """Every node's present matrix to the world, without display offsets, [n, 3, 4]."""
        return self.interpolated.nodes

    @property
    def is_complete(self) -> bool:
        """Whether the scene has arrived. It stays true while a later change is arriving."""
        return self.revision > 0

    @property
    def has_poses(self) -> bool:
        """Whether a snapshot with poses has come."""
        return bool(self._recent)

    @property
    def piece_count(self) -> int:
        """How many pieces have arrived and not been removed."""
        return sum(map(len, list(self._pieces.values())))

    @property
    def colours(self) -> Array:
        """The instances' linear RGBA colours, [n, 4]. A `ColourOverride` for other instances than these is ignored."""
        own = self.instances.colour
        overrides = (each.colours for each in self.dynamic_geometry.values() if isinstance(each, ColourOverride))
        return next((colours for colours in overrides if len(colours) == len(own)), own)

    def apply(self, piece: Piece | RemovePiece) -> None:
        """Add, replace or remove a piece. What is drawn and what rays hit stay as they are until `complete`."""
        if isinstance(piece, RemovePiece):
            self._pieces[piece.kind].pop(piece.key, None)
            if piece.kind == "Mesh":
                self._trees.pop(piece.key, None)
            return
        # Doing this piece by piece spreads the work over many frames.
        kept = PackedChunk(piece) if isinstance(piece, PrimTreeChunk) else piece
        self._pieces[type(piece).__name__][piece.key] = kept
        if isinstance(piece, Mesh):
            self._trees[piece.key] = MeshTree(piece.vertices, piece.triangles)
        if isinstance(piece, Mesh | Texture):
            self.arrivals.append(piece)

    def assemble(self) -> SceneRevision:
        """Put the pieces together. It changes nothing that is shown, so another thread may do it between `apply`s."""
        meshes, textures, materials = (self._pieces[kind].copy() for kind in ("Mesh", "Texture", "Material"))
        batches, chunks = (
            [v for _, v in sorted(self._pieces[kind].items())] for kind in ("Instances", "PrimTreeChunk")
        )
        prims = self.contents.prims if chunks == self.contents.prims.chunks else Prims(chunks)
        instances = _joined(batches)
        order = instances.node.argsort(kind="stable")
        by_node = order, instances.node[order]
        return SceneRevision(
            meshes,
            textures,
            materials,
            self._trees.copy(),
            instances,
            prims,
            by_node,
            find_ground(instances, materials, self._trees),
        )

    def complete(self, assembled: SceneRevision | None = None) -> None:
        """Show all the changes since the last call together. A `SceneView` of this replica must then be refreshed."""
        self._adopt(assembled or self.assemble())
        self._deform(self._shown[0].deformed if self._shown else {})
        self.arrivals, self.revision = [], self.revision + 1

    def take(self, snapshot: Snapshot) -> None:
        """Keep a snapshot for interpolation. Nothing moves until `pose_at`."""
        self._was_halted |= snapshot.status.reason is not None
        if snapshot.poses is None:
            return
        self.physics_state, self.recorded_person = snapshot.physics_state, snapshot.person
        newest = self._recent[-1] if self._recent else None
        if newest and _frame_id(newest) == _frame_id(snapshot):
            return
        if newest and (newest.jumps, _frame_id(newest)[0]) != (snapshot.jumps, _frame_id(snapshot)[0]):
            self._recent.clear()
        # A delay as long as the gap between snapshots means that there is always a later one to move towards.
        waited = 0.0 if self._was_halted else min(self._waited, _LONGEST_DELAY)
        self._delay, self._waited, self._was_halted = max(self._delay * _DELAY_DECAY, waited), 0.0, False
        self._recent.append(snapshot)

    def pose_at(self, now: float | None) -> None:
        """Move the nodes to where they are shown at `now` [s], or with None to the newest snapshot."""
        if not self._recent:
            return
        before = after = self._recent[-1]
        blend = 1.0
        if now is not None:
            self._waited, shown = now - after.stamp, now - self._delay
            for earlier in reversed(list(self._recent)[:-1]):
                if before.stamp > shown:
                    before, after = earlier, before
            if after.stamp > before.stamp:
                blend = min(max((shown - before.stamp) / (after.stamp - before.stamp), 0.0), 1.0)
        blend = 1.0 if blend > _LARGEST_BLEND else blend
        if self._shown != (after, blend):
            self._shown = (after, blend)
            self._move(before, after, blend)

    def carried_by(self, body: int) -> Array:
        """The indices of the instances that a body moves."""
        order, nodes = self.contents.by_node
        first, end = nodes.searchsorted(np.array([1 + body, 2 + body], nodes.dtype))
        return order[first:end]

    def instances_of(self, path: str) -> Array:
        """The indices of the instances that draw a prim or anything under it."""
        if path not in self.prim_index:
            return self.carried_by(self.body_index.get(path, -2))
        first = self.prim_index[path]
        return np.flatnonzero((self.instances.prim >= first) & (self.instances.prim < self.ends[first]))

    def _move(self, before: Snapshot, after: Snapshot, blend: float) -> None:
        assert before.poses is not None and after.poses is not None
        animated = self.interpolated.animated
        if len(animated) and before.animated is not None and after.animated is not None:
            # Something that appears or vanishes does so at once.
            steady = before.animated.any(axis=(1, 2), keepdims=True) & after.animated.any(axis=(1, 2), keepdims=True)
            animated = np.where(steady, lerp(before.animated, after.animated, blend), after.animated)
        self.interpolated = InterpolatedPoses(after.poses if blend == 1 else before.poses, after.poses, blend, animated)
        self.dynamic_geometry = blended(before.dynamic_geometry, after.dynamic_geometry, blend)
        self._deform(after.deformed)

    def _deform(self, deformed: dict[int, Array]) -> None:
        """Take a snapshot's deformed meshes, but not any that it has for a mesh from before or after a change."""
        meshes = self.meshes
        self.deformed = {k: v for k, v in deformed.items() if k in meshes and len(v) == len(meshes[k].vertices)}
        self.moves += 1

    def _adopt(self, contents: SceneRevision) -> None:
        self.contents, self.instances, self.trees = contents, contents.instances, contents.trees
        self.meshes, self.textures, self.materials = contents.meshes, contents.textures, contents.materials
        self.paths, self.types, self.prim_index = contents.prims.paths, contents.prims.types, contents.prims.index
        self.is_ground = contents.is_ground
        self.ends = contents.prims.ends
        """For each prim, the index just after its last descendant. It is another array whenever the tree changes."""


def _frame_id(snapshot: Snapshot) -> tuple[int, int, int]:
    return snapshot.status.stage_generation, snapshot.status.last_accepted_ordinal, snapshot.refinement


def _joined(batches: list[Instances]) -> Instances:
    ids = np.empty(0, np.int32)
    none = Instances(0, ids, ids, ids, ids, ids, np.empty((0, 3, 4), np.float32), np.empty((0, 4), np.float32))
    batches = [none, *batches]
    return Instances(0, *(np.concatenate([getattr(each, f.name) for each in batches]) for f in fields(Instances)[1:]))


def empty_scene() -> Scene:
    """A scene with nothing in it, which stands in until the first one arrives."""
    nobody = Bodies([], np.empty((0, 7), np.float32), np.empty(0, np.int8), np.empty(0, np.int32))
    return Scene(0, "", SceneOptions(""), nobody, np.empty((0, 3, 4), np.float32), [], False, [], {}, [], [], 0)
