"""The table of a scene's instances in GPU memory, and how each instance is drawn."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from xrviewer.display.graphics.objects import Buffer
from xrviewer.display.scene.replica import SceneReplica
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import Material

_ROW_WORDS = 20
_ROWS_A_STEP = 4096
_IS_FLOOR, _CULLS_BACK, _IS_DEFERRED, _IS_GROUND = 1, 2, 4, 8  # As in instances.glsl.


class GpuInstances:
    """The table in instances.glsl for one revision of a scene. It is whole once `upload` has been run to its end."""

    def __init__(self, replica: SceneReplica) -> None:
        self._replica, self._instances, self.materials = replica, replica.instances, replica.materials
        self._is_ground, count = replica.is_ground, len(self._instances.mesh)
        self.table = Buffer()
        self.table.reserve(4 * _ROW_WORDS * count)
        self.blends: Array = np.empty(count, bool)
        """Whether each instance is see-through."""
        self.is_deferred: Array = np.empty(count, bool)
        """Whether the visibility buffer can draw each instance."""
        self.keys: Array = np.empty(count, np.int64)
        """Instances with equal keys can share a forward draw call."""
        self.triangle_count = 0
        """The number of triangles in all the instances together, at full detail."""

    def upload(
        self, mesh_table: Array, opaque_textures: Collection[int], deferred_materials: Collection[int]
    ) -> Iterator[bool]:
        """Fill the table in steps that each fit in a frame. `mesh_table` is a `GpuScene`'s."""
        styles = np.zeros((max(self.materials, default=0) + 1, 5), np.int64)
        for key, material in self.materials.items():
            is_special = material.maps or material.is_floor or material.cutout or material.clearcoat
            blends, is_deferred = _is_see_through(material, opaque_textures), key in deferred_materials
            styles[key] = key + 1 if is_special else 0, blends, not material.cutout, material.is_floor, is_deferred
        animated = self._replica.interpolated.animated
        node_signs = np.concatenate([np.ones(1 + len(self._replica.scene.bodies.paths)), _determinants(animated)])
        for start in range(0, len(self.keys), _ROWS_A_STEP):
            self._upload_rows(slice(start, start + _ROWS_A_STEP), mesh_table, styles, node_signs)
            yield True

    def _upload_rows(self, part: slice, mesh_table: Array, styles: Array, node_signs: Array) -> None:
        each = self._instances
        matrix, node, material, mesh = each.matrix[part], each.node[part], each.material[part], each.mesh[part]
        special, see_through, is_whole, is_floor, is_deferred = styles[material].T
        index_count, first_index, first_vertex, one_sided, has_alpha = mesh_table[mesh].T
        blends = self.blends[part] = is_whole & (see_through | has_alpha | (each.colour[part, 3] < 1)) != 0
        # A mirror image winds the other way, so it is simply drawn from both sides.
        culls = one_sided & is_whole & (_determinants(matrix) * node_signs[node] > 0)
        self.keys[part], self.is_deferred[part] = 2 * special + culls, is_deferred & ~blends
        flags = _IS_FLOOR * is_floor + _CULLS_BACK * culls + _IS_DEFERRED * self.is_deferred[part]
        flags += _IS_GROUND * self._is_ground[part]
        ends = self.triangle_count + (index_count // 3).cumsum()
        first_id, self.triangle_count = ends - index_count // 3, int(ends[-1])
        rows = np.empty((len(mesh), _ROW_WORDS), np.float32)
        rows[:, :12] = matrix.reshape(-1, 12)
        words = node, material, each.partition[part], mesh, first_index, first_vertex, first_id, flags
        rows.view(np.int32)[:, 12:] = np.stack(words, axis=1)
        self.table.append(rows)


def _determinants(matrices: Array) -> Array:
    """The determinants of some transforms, [n, 3, 4], several times sooner than LAPACK gives them."""
    return np.asarray(np.vecdot(np.cross(matrices[:, 0, :3], matrices[:, 1, :3]), matrices[:, 2, :3]))


def _is_see_through(material: Material, opaque_textures: Collection[int]) -> bool:
    if (image := material.maps.get("opacity")) is None:
        return material.opacity < 1
    # Exporters wire up the alpha of images that have none.
    return not (image.channel == 3 and image.texture in opaque_textures and image.scale[3] + image.bias[3] >= 1)
