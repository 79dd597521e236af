"""What of a scene is shown, and how: a section, hidden prims, an X-ray and the view mode."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xrviewer.shared.geometry.spatial import Array, Vector
from xrviewer.shared.protocol.scene import SHARED

from .extents import Extents
from .layout import Layout
from .solids import Solids

VIEW_MODES = ("shaded", "depth", "normals", "wireframe", "bodies")
"""In the order of view_filter.glsl."""
_MOST_EXAMINED = 5000  # Instances.
_NONE = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Plane:
    """A plane through a point of the world, with a unit normal."""

    point: Vector
    normal: Vector


@dataclass(frozen=True)
class ViewFilter:
    """One user's choices of what to see. The floor that is added under a scene always stays."""

    section: Plane | None = None
    """What is on the side that its normal points to is cut away."""
    hidden: tuple[str, ...] = ()
    isolated: str | None = None
    """The path of the only prim that is shown."""
    x_ray: str | None = None
    """While all else is see-through, the path of the prim that is not, or "" for none."""
    mode: str = "shaded"

    @property
    def is_active(self) -> bool:
        """Whether it changes anything."""
        return self != _EVERYTHING


_EVERYTHING = ViewFilter()


class FilteredScene:
    """The instances that a `ViewFilter` acts on, in one revision of a scene and one layout."""

    def __init__(self, extents: Extents, layout: Layout, view_filter: ViewFilter, solids: Solids | None = None) -> None:
        self._extents, self._layout, self.filter = extents, layout, view_filter
        self._instances = extents.revision.instances
        self.solids = solids or Solids(extents.revision)

    def following(self, layout: Layout, view_filter: ViewFilter) -> FilteredScene:
        """Return the same revision in another layout or through another filter, with all that still holds."""
        result, own = FilteredScene(self._extents, layout, view_filter, self.solids), self.filter
        if layout is self._layout and replace(view_filter, section=own.section, mode=own.mode) == own:
            vars(result).update({name: value for name, value in vars(self).items() if name not in vars(result)})
        return result

    def is_floor(self, instances: Array | int) -> Array:
        """Say which of some instances are the added floor."""
        return np.asarray(self._floor_materials[self._instances.material[instances]])

    @cached_property
    def hidden(self) -> Array | None:
        """Which instances are hidden from eyes and rays, or None if no prim is."""
        if not (self.filter.hidden or self.filter.isolated):
            return None
        hidden = (
            np.zeros(len(self._instances.mesh), bool)
            if self.filter.isolated is None
            else self._all_but(self.filter.isolated)
        )
        for path in self.filter.hidden:
            hidden[self._extents.replica.instances_of(path)] = True
        return hidden

    @cached_property
    def examined(self) -> Array:
        """The indices of the shown instances that get wires, cut faces and the like, which are drawn in full detail.

        Of a fleet, they are only those of the user's own partition and of what is shared.
        """
        partitions = self._instances.partition
        shown = self._layout.visible[partitions] & (True if self.hidden is None else ~self.hidden)
        if shown.sum() > _MOST_EXAMINED and self._layout.is_overview:
            shown &= (partitions == self._layout.partition) | (partitions == SHARED)
        return np.flatnonzero(shown)

    @cached_property
    def ghosts(self) -> Array:
        """The indices of the instances that an X-ray makes see-through."""
        return _NONE if self.filter.x_ray is None else self.examined[self._all_but(self.filter.x_ray)[self.examined]]

    @cached_property
    def examined_solid(self) -> Array:
        """The indices of the examined instances that are neither see-through nor the floor."""
        return np.setdiff1d(self.examined[~self.is_floor(self.examined)], self.ghosts)

    @cached_property
    def left_out(self) -> Array | None:
        """Which instances are not drawn in the usual way, or None if all are."""
        if not len(self.ghosts):
            return self.hidden
        left_out = np.zeros(len(self._instances.mesh), bool) if self.hidden is None else self.hidden.copy()
        left_out[self.ghosts] = True
        return left_out

    def cut_solids(self) -> Array:
        """The indices of the instances that make up the closed surfaces which the section plane passes through now."""
        if (plane := self.filter.section) is None:
            return _NONE
        which = self.examined_solid
        centres, halves = self._extents.centres_and_halves(which)
        centres = centres + self._layout.offsets[self._instances.partition[which]]
        is_cut = np.abs((centres - plane.point) @ plane.normal) < halves @ np.abs(plane.normal)
        which = which[np.isin(self.solids.owners[which], self.solids.owners[which[is_cut]])]
        return np.asarray(which[self.solids.are_closed(which)])

    @cached_property
    def _floor_materials(self) -> Array:
        materials = self._extents.revision.materials
        return np.isin(np.arange(max(materials, default=0) + 1), [key for key, m in materials.items() if m.is_floor])

    def _all_but(self, path: str) -> Array:
        others = ~self.is_floor(np.arange(len(self._instances.mesh)))
        others[self._extents.replica.instances_of(path)] = False
        return others
