"""A scene as plain arrays, in world metres with Z up.

It crosses the link as a `Scene`, then pieces small enough to upload between frames, then `SceneComplete`. Later, pieces
can be added, replaced and removed, and the next `SceneComplete` shows those changes together. What changes from frame
to frame comes in snapshots.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, IntEnum
from typing import Literal

from msgspec import Struct, field

from xrviewer.shared.geometry.spatial import Array, Pose, Vector

from .options import SceneOptions

SHARED = -1
"""The partition index of what belongs to no partition."""
STATIC = 0
"""The node of what never moves. Body i is node 1 + i, and animated nodes follow the bodies."""

Colour = tuple[float, float, float]
"""Linear RGB."""


class Mesh(Struct, frozen=True, eq=False, tag="Mesh"):
    """A triangle mesh, which instances put in place."""

    key: int
    vertices: Array
    """Position, normal, UV and linear RGBA: float32 [n, 12]. A zero normal asks for flat shading."""
    triangles: Array
    """Anticlockwise from the front, uint32 [m, 3]."""
    one_sided: bool = False


class Texture(Struct, frozen=True, eq=False, tag="Texture"):
    """An image that materials sample."""

    key: int
    pixels: Array
    """RGBA, bottom row first: uint8 or float16 [height, width, 4]."""
    srgb: bool


Wrap = Literal["repeat", "mirror", "clamp", "black"]
SLOTS = ("colour", "emission", "normal", "opacity", "roughness", "metallic", "occlusion", "specular")
"""The inputs of a material that a texture can drive."""


class TextureMap(Struct, frozen=True, tag="TextureMap"):
    """How one input of a material reads a texture."""

    texture: int
    channel: int | None = None
    """The one channel to read, or None for RGB."""
    scale: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    bias: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    uv_transform: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
    """The rows of a 2x3 matrix."""
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")


class Material(Struct, frozen=True, eq=False, tag="Material"):
    """A surface in UsdPreviewSurface's model. Its colour and opacity multiply the instance's and the vertices'."""

    key: int
    colour: Colour = (1.0, 1.0, 1.0)
    opacity: float = 1.0
    emission: Colour = (0.0, 0.0, 0.0)
    roughness: float = 0.5
    metallic: float = 0.0
    specular: Colour = (0.04, 0.04, 0.04)
    """Reflectance at normal incidence, where it is not metal."""
    clearcoat: float = 0.0
    clearcoat_roughness: float = 0.01
    occlusion: float = 1.0
    cutout: float = 0.0
    """Above 0, opacity below this cuts a hole and the rest is solid."""
    maps: dict[str, TextureMap] = field(default_factory=dict)
    """By slot. A map replaces the constant."""
    is_floor: bool = False
    """Whether it is the grid floor that is added under a stage, which loses any tie in depth and casts no shadow."""


class Instances(Struct, frozen=True, eq=False, tag="Instances"):
    """A batch of meshes put in place. Every array has a row for each instance."""

    key: int
    mesh: Array
    material: Array
    node: Array
    partition: Array
    prim: Array
    """Index into the prim tree, or -1."""
    matrix: Array
    """From the mesh's space to the node's, float32 [n, 3, 4]."""
    colour: Array
    """Linear RGBA, [n, 4]."""


class PrimTreeChunk(Struct, frozen=True, eq=False, tag="Outline"):
    """Consecutive prims of the prim tree, depth first. The chunks follow one another in the order of their keys."""

    key: int
    paths: list[str]
    types: list[str]
    ends: Array
    """For each prim, the index just after its last descendant."""


Piece = Mesh | Texture | Material | Instances | PrimTreeChunk
"""A part of a scene. A piece replaces any earlier one of the same kind and key."""


class RemovePiece(Struct, frozen=True, tag="RemovePiece"):
    """A message that takes one piece out of the scene. Nothing that stays may refer to it."""

    kind: Literal["Mesh", "Texture", "Material", "Instances", "PrimTreeChunk"]
    key: int


class LightKind(Enum):
    """The shape of a light."""

    DISTANT = 0
    SPHERE = 1
    PANEL = 2
    """A rectangle or a disk, which lights one side."""


class Light(Struct, frozen=True, eq=False, tag="Light"):
    """One light, in world space."""

    kind: LightKind
    position: Vector
    direction: Vector
    """The way the light travels."""
    colour: Vector
    """What a white surface that faces the light would reflect, from 1 m away unless the light is distant."""
    radius: float = 0.0
    cone: float = -1.0
    """The cosine of the half angle that it lights."""
    partition: int = SHARED
    path: str = ""
    """The path of its prim, if it has one."""


class Sky(Struct, frozen=True, eq=False, tag="Sky"):
    """The sum of all the dome lights that one partition sees."""

    image: Array
    """Latitude and longitude, bottom row first, with +X at the centre: float16 [height, width, 4]."""
    harmonics: Array
    """What a white surface reflects, as coefficients of 1, x, y, z, xy, yz, xz, 3z²-1 and x²-y². [9, 3]."""


class Camera(Struct, frozen=True, eq=False, tag="Camera"):
    """An authored camera, which the user can start at and the mirror can show."""

    path: str
    pose: Pose
    vertical_fov: float
    partition: int | None
    body: int | None = None
    """If it is mounted on a body, `pose` is in that body's frame."""
    is_sensor: bool = False
    """Whether it is there to watch a task, and so is no place for the user to start."""


class Mobility(IntEnum):
    """How a hand can move a body."""

    FREE = 0
    """It can be carried away, along with whatever is jointed to it."""
    ANCHORED = 1
    """Its joints lead to the world: a door, a drawer, a link of a bolted-down arm."""
    KINEMATIC = 2
    """Forces do not move it, and nor does a hand: it follows an animation or a script."""
    DRAGGABLE = 3
    """It is kinematic and follows nothing else, so it goes where a hand puts it. A mocap body is one."""

    @staticmethod
    def is_dynamic(mobility: Array) -> Array:
        """Return whether forces move each body, given an array of their mobilities."""
        return mobility <= Mobility.ANCHORED


class Bodies(Struct, frozen=True, eq=False, tag="Bodies"):
    """The scene's rigid bodies. Every array has a row for each."""

    paths: list[str]
    poses: Array
    """The starting poses, [n, 7]."""
    mobility: Array
    partition: Array


class VariantSet(Struct, frozen=True, tag="VariantSet"):
    """One variant set of a prim, and its present selection."""

    prim: str
    name: str
    choices: tuple[str, ...]
    chosen: str


class StageFile(Struct, frozen=True, eq=False):
    """What a renderer that reads USD for itself needs in order to show the same scene."""

    path: str
    root_layer: str
    """Our override layer as usda. It has `path` as a sublayer, and holds the variants, floor, light and partitions."""
    to_world: Array
    """From the stage's units and axes, for column vectors, [4, 4]."""
    stretches: Array
    """From each body prim's own space to the frame of its pose: its authored scale, in metres. [bodies, 3, 3]."""
    start: float = 0.0
    """The USD time at which the animation's loop begins [s]."""
    duration: float = 0.0
    """The length of that loop [s]."""
    witness: str | None = None
    """A gprim that exists only if the file was read. USD raises nothing for a sublayer that it cannot read."""
    obstacle: str | None = None
    """Why moving prims by their paths cannot show this scene."""


class Scene(Struct, frozen=True, eq=False, tag="Scene"):
    """The first message of a scene: its bodies, lights, cameras and partitions, and how many pieces follow."""

    generation: int
    name: str
    options: SceneOptions
    bodies: Bodies
    animated: Array
    """The animated nodes' starting matrices, [n, 3, 4]."""
    partitions: list[str]
    shows_all_by_default: bool
    lights: list[Light]
    skies: dict[int, Sky]
    """By partition. `SHARED` is always there, and serves those that have none."""
    cameras: list[Camera]
    variants: list[VariantSet]
    piece_count: int
    stage: StageFile | None = None
    """None where there is no USD behind the scene, as in a replay."""
    offsets: Array | None = None
    """Where a script wants each partition shown, [partitions, 3]. With these, the user starts in the overview."""
    mesh_bytes: tuple[int, int] = (0, 0)
    """The size of all its vertices and of all its triangles, so that room can be made for them once."""


def mesh_bytes(pieces: Iterable[Piece]) -> tuple[int, int]:
    """The value of `Scene.mesh_bytes` for some pieces."""
    meshes = [piece for piece in pieces if isinstance(piece, Mesh)]
    return sum(mesh.vertices.nbytes for mesh in meshes), sum(mesh.triangles.nbytes for mesh in meshes)


class SceneComplete(Struct, frozen=True, tag="SceneComplete"):
    """A message that all the pieces of a scene, or of a change to it, have been sent."""
