import numpy as np
from scipy import ndimage

from tests.person import pixel_at
from tests.stages import FLOOR, GREEN, glowing, poster
from xrviewer.shared.protocol.input import FINGERS


def labels(xr):
    return {label.text for label in xr._loop.drawer.overlay(in_headset=True).labels}


def test_a_controllers_buttons_are_named_while_it_is_looked_at(stand_in):
    xr = stand_in(FLOOR)
    xr.right.position = (0, -1.75, 1.35)
    xr.right.point_at((0, -1.25, 1.6))
    xr.head.look_at(xr.right.position)
    assert not (xr.run(0.1) or labels(xr) & {"Grab"})
    xr.run(0.5)
    assert labels(xr) >= {"Grab", "Select", "Flick", "Panel", "Teleport, turn"}
    xr.head.look_at((0, 0, 1.6))
    xr.run(0.05)
    assert "Grab" not in labels(xr)


def test_a_bare_hand_is_one_skin_with_a_filled_palm_and_no_creases(stand_in):
    xr = stand_in(poster("Screen", glowing(GREEN, "/Screen"), y=-1), hands=True, eye_size=(640, 640))
    xr.left.tracked, xr.right.position = False, (-0.06, -1.75, 1.68)
    xr.right.orientation = (1, 0, 0, 0)  # Fingers up, and its back to the eye.
    xr.run(0.1)
    image, interactor = xr.eyes()[0], xr._session.interactor
    joints = interactor.rig.points(interactor.hands[1].hand.device.joints[:, :3])
    back = np.array(
        [pixel_at(xr, image, at) for at in np.linspace(*(joints[FINGERS[n][:2]].mean(axis=0) for n in (1, 3)), 40)]
    )
    assert back[:, 0].min() > 120 and np.abs(np.diff(back[:, 0])).max() <= 5
    hand = ndimage.binary_opening(image[100:, 100:, 0] > 60, iterations=3)  # This leaves out the sky and the ray.
    assert (ndimage.label(hand)[1], ndimage.label(~hand)[1]) == (1, 1)
