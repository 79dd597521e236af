"""The user's comfort preferences."""

from dataclasses import dataclass

from xrviewer.shared.protocol.input import Side

TURN_DEGREES = (10.0, 90.0)


@dataclass(frozen=True)
class Comfort:
    """How the user likes to move, and which hand they lead with."""

    locomotion: bool = True
    """Whether teleporting, turning and moving the world are allowed."""
    turn_degrees: float = 30.0
    fade: bool = True
    haptics: bool = True
    left_handed: bool = False
    seated: bool = False
    foveation: bool = True
    """Whether what the eyes are not looking at is shaded coarsely, where the headset tracks them."""
    refresh_rate: float = 0.0
    """The rate to ask the headset for [Hz], or 0 to leave that to it."""

    @property
    def main_hand(self) -> Side:
        """The side of the user's dominant hand."""
        return Side.LEFT if self.left_handed else Side.RIGHT

    @property
    def off_hand(self) -> Side:
        """The side of the user's other hand, which wears the wrist button."""
        return Side(1 - self.main_hand)
