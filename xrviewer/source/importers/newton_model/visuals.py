"""A model's shapes as the meshes and instances that cross the link."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from xrviewer.shared.geometry import shapes
from xrviewer.shared.geometry.spatial import Array, pose_matrices
from xrviewer.shared.protocol.scene import SHARED, Material, Mesh, Piece, TextureMap
from xrviewer.source.importers.loaded_scene import instance_pieces
from xrviewer.source.physics.runtime import newton

from . import surfaces
from .axes import Axes
from .paths import ModelPaths
from .textures import ModelTextures

_Type = newton.GeoType
_MESHES = _Type.MESH, _Type.CONVEX_MESH
_PLAIN, _FLOOR = 0, 1
_ENDLESS = 500.0  # Half the side of an endless plane that is not level [m].
_UNIT = (1.0, 1.0, 1.0)
_Parts = list[tuple[int, int]]
"""The mesh and the material of each of the instances that draw one shape."""
_Form = tuple[_Parts, tuple[float, ...]]
"""The parts of a shape, and the scale to draw them at."""


@dataclass(frozen=True, eq=False)
class Look:
    """The triangles and the surface with which to draw a shape, in place of its own geometry."""

    shape: shapes.Shape
    """At its true size, in the shape's frame."""
    pixels: Array | None
    """An sRGB texture, laid out as `Texture.pixels`. """
    roughness: float
    metallic: float


class ModelVisuals:
    """The meshes, materials and instances that draw a model's shapes. A piece keeps its key as `show` changes them.

    Meshes, textures and materials with equal content are one piece, however many objects the model has of them.
    """

    def __init__(
        self,
        model: Any,
        names: ModelPaths,
        axes: Axes,
        shown: Array,
        partitions: Array,
        looks: dict[int, Look] | None = None,
    ) -> None:
        """`shown` says which shapes to draw, and `partitions` which each belongs to. Both are [shape_count].

        `looks` has another way to draw some shapes, by their index.
        """
        self._looks = looks or {}
        self._model, self._names, self._axes, self._partitions = model, names, axes, partitions
        self._meshes: list[Mesh] = []
        self._textures = ModelTextures()
        self._materials = [Material(_PLAIN), Material(_FLOOR, roughness=0.9, is_floor=True)]
        self._keys: dict[Hashable, Any] = {}  # By content: a mesh's range of keys, or a material's key.
        self._parts: dict[int, _Parts] = {}  # By the `id` of a `newton.Mesh` or a `Look`.
        self._first_colours = self.colours()  # A frame with no `ColourOverride` has these, whenever it is shown.
        self.show(shown)

    @property
    def pieces(self) -> list[Piece]:
        """The instances, after the textures, materials and meshes that they use."""
        materials = [self._materials[key] for key in np.union1d(self._ids[:, 1], (_PLAIN, _FLOOR))]
        used = dict.fromkeys(each.texture for material in materials for each in material.maps.values())
        textures = [self._textures.pieces[key] for key in used]
        return [*textures, *materials, *(self._meshes[key] for key in np.unique(self._ids[:, 0])), *self._instances]

    def show(self, shown: Array) -> None:
        """Make `pieces` draw the shapes that `shown` selects, and `shapes` the index of each instance's shape."""
        model, chosen = self._model, np.flatnonzero(shown)
        columns = model.shape_body, model.shape_transform, model.shape_type, model.shape_scale
        bodies, poses, kinds, sizes = (column.numpy()[chosen] for column in columns)
        poses[bodies < 0] = self._axes.poses(poses[bodies < 0])
        matrices, partitions = pose_matrices(poses), self._partitions[chosen]
        is_endless = (kinds == _Type.PLANE) & (sizes[:, :2].min(axis=1) <= 0)
        is_floor = is_endless & (bodies < 0) & (matrices[:, 2, 2] > 0.9999) & ~np.isin(chosen, list(self._looks))
        kinds[is_floor], partitions[is_floor] = _Type.NONE, SHARED
        forms, form_of = self._forms(chosen, kinds, sizes)
        # Each world may have a ground of its own, and one drawing of it serves them all.
        if len(floors := np.flatnonzero(is_floor)):
            form_of[floors[np.unique(matrices[floors, 2, 3], return_index=True)[1]]] = len(forms)
            forms.append((self._cut("floor", shapes.floor, _FLOOR), _UNIT))
        matrices[:, :, :3] *= np.array([scale for _, scale in forms], np.float32).reshape(-1, 1, 3)[form_of]
        counts = np.array([len(parts) for parts, _ in forms], int)
        rows = np.arange(len(chosen)).repeat(counts[form_of])
        parts = np.array([part for parts, _ in forms for part in parts], int).reshape(-1, 2)
        parts = parts[(counts.cumsum() - counts)[form_of[rows]] + np.arange(len(rows)) - rows.searchsorted(rows)]
        prims = np.where(is_endless, -1, self._names.shape_prims[chosen])
        self._ids = np.column_stack([parts, 1 + bodies[rows], partitions[rows], prims[rows]]).astype(np.int32)
        self.shapes, self._matrices = chosen[rows], matrices[rows]
        self._instances = instance_pieces(self._ids, self._matrices, self._first_colours[self.shapes])

    def colours(self) -> Array:
        """Return the colours that the model's shapes have now: linear RGBA, [shape_count, 4]."""
        return surfaces.linear(self._model.shape_color.numpy(), self._model.shape_opacity.numpy())

    def corners(self, poses: Array) -> Array:
        """Return the corners of the box around each finite instance, with the bodies at `poses`: [n x 8, 3]."""
        mesh, _, node, _, prim = self._ids.T
        nodes = np.concatenate([np.eye(4)[None, :3], pose_matrices(poses)])
        points = (each.vertices[:, :3] for each in self._meshes)
        boxes = np.reshape([shapes.box_corners(each.min(axis=0), each.max(axis=0)) for each in points], (-1, 8, 3))
        corners = boxes[mesh]
        for matrices in (self._matrices, nodes[node]):
            corners = corners @ matrices[:, :, :3].transpose(0, 2, 1) + matrices[:, None, :, 3]
        return np.reshape(corners[prim >= 0], (-1, 3))

    def _forms(self, chosen: Array, kinds: Array, sizes: Array) -> tuple[list[_Form], Array]:
        """Return the different forms that some shapes have, and the index of each shape's form."""
        sources, looks = self._model.shape_source, self._looks
        distinct, numbers, form_of = list[Any](), dict[Hashable, int](), []
        for shape, kind, size in zip(chosen.tolist(), kinds.tolist(), zip(*sizes.T.tolist(), strict=True), strict=True):
            look = looks.get(shape)
            if (key := (kind, size, id(look or sources[shape]))) not in numbers:
                numbers[key] = len(distinct)
                distinct.append((look, kind, size, sources[shape]))
            form_of.append(numbers[key])
        meshes = (mesh for look, kind, _, mesh in distinct if kind in _MESHES and mesh is not None and not look)
        self._textures.read_files(mesh.texture for mesh in meshes if mesh.uvs is not None)
        forms = [(self._parts_of_look(look), _UNIT) if look else self._geometry(*own) for look, *own in distinct]
        return forms, np.array(form_of, int)

    def _geometry(self, kind: int, size: tuple[float, ...], source: Any) -> _Form:
        """Return the form of a shape that is drawn as its own geometry."""
        x, y, z = size
        match kind:
            case _Type.BOX:
                return self._cut("box", shapes.cube), (x, y, z)
            case _Type.SPHERE | _Type.ELLIPSOID:
                return self._cut("sphere", shapes.sphere), (x, x, x) if kind == _Type.SPHERE else (x, y, z)
            case _Type.PLANE:
                return self._cut("plane", shapes.square, is_solid=False), (x / 2 or _ENDLESS, y / 2 or _ENDLESS, 1.0)
            case _Type.CAPSULE:
                return self._cut(("capsule", x, y), partial(shapes.capsule, x, x, 2 * y, sides=20)), _UNIT
            case _Type.CYLINDER if z:
                barrel = partial(newton.Mesh.create_cylinder, x, y, up_axis=newton.Axis.Z, barrel_radius=z)
                return self._cut(("barrel", x, y, z), lambda: surfaces.shape_of(barrel())), _UNIT
            case _Type.CYLINDER | _Type.CONE:
                frustum = partial(shapes.frustum, 1.0, float(kind == _Type.CYLINDER), 2.0)
                return self._cut(("frustum", kind), frustum), (x, x, y)
            case _Type.HFIELD:
                key = surfaces.digest(source.data), source.hx, source.hy, source.min_z, source.max_z
                return self._cut(key, lambda: surfaces.shape_of(surfaces.terrain(source)), is_solid=False), _UNIT
            case _ if kind in _MESHES and source is not None:
                return self._parts_of_mesh(source), (x, y, z)
        return [], _UNIT

    def _parts_of_mesh(self, mesh: Any) -> _Parts:
        if id(mesh) not in self._parts:
            texture = None if mesh.uvs is None else self._textures.key_of(mesh.texture)
            transform = tuple(np.ravel(mesh.texture_transform).tolist())
            colour = None if texture is None else TextureMap(texture, uv_transform=transform)
            material = self._material(0.5 if mesh.roughness is None else mesh.roughness, mesh.metallic or 0, colour)
            key = tuple(map(surfaces.digest, (mesh.vertices, mesh.indices, mesh.normals, mesh.uvs)))
            self._parts[id(mesh)] = self._cut(key, partial(surfaces.shape_of, mesh), material, is_solid=False)
        return self._parts[id(mesh)]

    def _parts_of_look(self, look: Look) -> _Parts:
        if id(look) not in self._parts:
            texture = self._textures.key_of_pixels(look.pixels)
            material = self._material(look.roughness, look.metallic, None if texture is None else TextureMap(texture))
            key = tuple(map(surfaces.digest, look.shape))
            self._parts[id(look)] = self._cut(key, lambda: look.shape, material, is_solid=False)
        return self._parts[id(look)]

    def _cut(
        self, key: Hashable, make: Callable[[], shapes.Shape], material: int = _PLAIN, *, is_solid: bool = True
    ) -> _Parts:
        if key not in self._keys:
            (vertices, triangles), first = make(), len(self._meshes)
            for used, local in shapes.cut_up(vertices, triangles):
                self._meshes.append(Mesh(len(self._meshes), vertices[used], local, one_sided=is_solid))
            self._keys[key] = range(first, len(self._meshes))
        return [(mesh, material) for mesh in self._keys[key]]

    def _material(self, roughness: float, metallic: float, colour: TextureMap | None) -> int:
        key: int = self._keys.setdefault((roughness, metallic, colour), len(self._materials))
        if key == len(self._materials):
            maps = {"colour": colour} if colour else {}
            self._materials.append(Material(key, roughness=roughness, metallic=metallic, maps=maps))
        return key
