"""The forces with which solid hands push bodies. They are added to `body_f`, so they suit every solver."""

# mypy: disallow-untyped-decorators=False, warn-return-any=False

from typing import Any

import numpy as np

from xrviewer.shared.geometry.spatial import Array

from .runtime import wp

wp.set_module_options({"enable_backward": False})

MOST_CONTACTS = 64
MOST_FORCE = wp.constant(100.0)
"""The hardest that the hands push on one body [N]."""
_FRICTION = wp.constant(0.9)
_RECOVERY, _RECOVERY_SPEED = wp.constant(0.2), wp.constant(0.25)
"""The share of an overlap that a substep undoes, and the fastest that it does so [m/s]."""


@wp.struct
class HandContact:
    """A ball of a hand, and the plane of a body's surface that it is near. The kernel moves the ball on."""

    link: float
    point: wp.vec3
    normal: wp.vec3
    """With `point`, the plane in the body's frame."""
    centre: wp.vec3
    radius: float
    velocity: wp.vec3


@wp.func
def _overlap(contact: HandContact, pose: wp.transform) -> float:
    centre = wp.transform_point(wp.transform_inverse(pose), contact.centre)
    return contact.radius - wp.dot(centre - contact.point, contact.normal)


@wp.func
def _mass_along(direction: wp.vec3, lever: wp.vec3, turn: wp.quat, inv_mass: float, inv_inertia: wp.mat33) -> float:
    """The mass that a push at `lever` meets. A link's joints only add to it, so no force below overshoots."""
    moment = wp.quat_rotate_inv(turn, wp.cross(lever, direction))
    return 1.0 / wp.max(inv_mass + wp.dot(moment, inv_inertia * moment), 1e-9)


@wp.kernel
def _push(
    contacts: wp.array[HandContact],
    count_and_step: wp.array[float],
    body_q: wp.array[wp.transform],
    body_qd: wp.array[wp.spatial_vector],
    body_com: wp.array[wp.vec3],
    inv_mass: wp.array[float],
    inv_inertia: wp.array[wp.mat33],
    body_f: wp.array[wp.spatial_vector],
) -> None:
    """Applies the forces that would stop each contact from closing or sliding within one substep. It has one thread."""
    count, h = int(count_and_step[0]), count_and_step[1]
    for i in range(count):
        contact = contacts[i]
        link = int(contact.link)
        pose, twist = body_q[link], body_qd[link]
        body_f[link] += wp.spatial_vector(0.0, 0.0, 1e-12, 0.0, 0.0, 0.0)  # MuJoCo asks again only if there is some.
        if _overlap(contact, pose) <= 0.0:
            continue
        sharing = float(0.0)  # noqa: UP018  Warp needs the call to make it a variable.
        for j in range(count):
            if contacts[j].link == contact.link and _overlap(contacts[j], pose) > 0.0:
                sharing += 1.0
        turn = wp.transform_get_rotation(pose)
        inward = -wp.quat_rotate(turn, contact.normal)
        lever = contact.centre + contact.radius * inward - wp.transform_point(pose, body_com[link])
        closing = contact.velocity - wp.spatial_top(twist) - wp.cross(wp.spatial_bottom(twist), lever)
        speed = wp.dot(closing, inward) + wp.min(_RECOVERY * _overlap(contact, pose) / h, _RECOVERY_SPEED)
        pressure = _mass_along(inward, lever, turn, inv_mass[link], inv_inertia[link]) * wp.max(speed, 0.0) / h
        sliding = closing - inward * wp.dot(closing, inward)
        grip = (
            _mass_along(wp.normalize(sliding), lever, turn, inv_mass[link], inv_inertia[link]) * wp.length(sliding) / h
        )
        force = inward * pressure + wp.normalize(sliding) * wp.min(grip, _FRICTION * pressure)
        force *= MOST_FORCE / wp.max(wp.length(force), MOST_FORCE) / sharing
        body_f[link] += wp.spatial_vector(force, wp.cross(lever, force))
    for i in range(count):
        contact = contacts[i]
        contact.centre += contact.velocity * h
        contacts[i] = contact


class HandContacts:
    """The hands' contacts for one frame, on a model's device."""

    def __init__(self, model: Any) -> None:
        self._model, self._count = model, 0
        self._contacts = wp.zeros(MOST_CONTACTS, dtype=HandContact, device=model.device)
        self._count_and_step = wp.zeros(2, dtype=float, device=model.device)

    def set(self, rows: Array, h: float) -> None:
        """Take the contacts, with the fields of a `HandContact` in each row, for substeps of `h` [s]."""
        if len(rows) or self._count:
            self._count, contacts = min(len(rows), MOST_CONTACTS), self._contacts.numpy()
            contacts.view(np.float32)[: rows[: self._count].size] = rows[: self._count].ravel()
            self._contacts.assign(contacts)
            self._count_and_step.assign(np.array([self._count, h], np.float32))

    def apply(self, state: Any) -> None:
        """Add this substep's forces to `state.body_f`. It only launches a kernel, so it can be captured."""
        model = self._model
        bodies = state.body_q, state.body_qd, model.body_com, model.body_inv_mass, model.body_inv_inertia
        wp.launch(_push, 1, [self._contacts, self._count_and_step, *bodies, state.body_f], device=model.device)
