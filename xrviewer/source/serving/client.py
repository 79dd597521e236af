"""The server's view of one attached person, which the thread that reads their connection keeps up to date."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import Pose
from xrviewer.shared.link.remote import checks, limits
from xrviewer.shared.link.remote.channel import Channel, LinkError
from xrviewer.shared.protocol.input import Hold
from xrviewer.shared.protocol.messages import GRIP_COUNT, Access, Command, Input, LetGo, Person, Reply, Status
from xrviewer.shared.protocol.remote import Ack, Hello, ToServer

from .outbox import Outbox
from .rate import RateControl

_DELAYS_KEPT = 270  # Three seconds of input, over which two clocks drift by far less than a millisecond.
_DEEPEST_ARGUMENT = 4
_LONGEST_TEXT = 1024
_STALLED = "Your link or your display stalled, so it was let go."
_NOT_PLAIN = "A command's arguments are numbers, text, valid poses and short lists of the first two."
_TOO_MANY = f"The server takes at most {limits.COMMANDS_A_SECOND} commands a second from one person."


class _Quota:
    """A token bucket that holds one second's worth."""

    def __init__(self, rate: float) -> None:
        self._rate, self._left, self._filled_at = rate, rate, time.perf_counter()

    def overdraft(self, amount: float) -> float:
        """Spend an amount, and return how long it will take to make up what was lacking [s]."""
        before, self._filled_at = self._filled_at, time.perf_counter()
        self._left = max(min(self._left + self._rate * (self._filled_at - before), self._rate) - amount, -self._rate)
        return max(-self._left / self._rate, 0.0)


class Client:
    """One attached person: their name and access, their checked input, and the commands that they have sent."""

    def __init__(self, hello: Hello, name: str, access: Access, hang_up: Callable[[], None]) -> None:
        self.hello, self.name, self.access, self.hang_up = hello, name, access, hang_up
        self.outbox, self.rate = Outbox(), RateControl(time.perf_counter())
        self.input = Input(0, 0.0)
        """Their last input, without its commands. Its time is on this machine's clock."""
        self.commands: deque[Command] = deque()
        self.is_live = False
        """Whether their input is coming."""
        self.replies_sent = 0
        self._commands_received = 0
        self._their_time = -math.inf
        self._delays: deque[float] = deque(maxlen=_DELAYS_KEPT)
        self._refused: deque[int] = deque(maxlen=4 * GRIP_COUNT)
        self._command_quota = _Quota(limits.COMMANDS_A_SECOND)

    @property
    def takes_part(self) -> bool:
        """Whether they may change the simulation."""
        return self.access != "watch"

    @property
    def holds(self) -> list[tuple[int, Hold]]:
        """The holds that count, each with the number of its hand."""
        holds = self.input.holds if self.takes_part else ()
        return [(hand, hold) for hand, hold in enumerate(holds) if hold and hold.serial not in self._refused]

    @property
    def person(self) -> Person:
        """What the others see of them."""
        now = self.input
        return Person(self.name, not self.takes_part, now.sample, now.rig, now.partition, now.is_in_overview, now.rays)

    def let_go(self, serial: int, reason: str) -> None:
        """End one of their holds, and tell them why."""
        self._refused.append(serial)
        self.outbox.post(LetGo(serial, reason))

    def stall(self) -> None:
        """End their holds, because their input has stopped."""
        self.is_live = False
        for _, hold in self.holds:
            self.let_go(hold.serial, _STALLED)

    def read(self, channel: Channel, status: Callable[[], Status]) -> None:
        """Take in their messages until the link ends, with `LinkError`, EOFError or OSError."""
        messages, size_quota = _Quota(limits.MESSAGES_A_SECOND), _Quota(limits.BYTES_A_SECOND)
        while True:
            message, size = channel.receive(ToServer, limits.LARGEST_INPUT)
            checks.require(abs(message.time) < 1e12, "a time")
            if isinstance(message, Ack):
                self.rate.acknowledge(message.number, time.perf_counter())
                if not self.hello.is_scripted and message.time - self._their_time > limits.STALL:
                    self.stall()
            else:
                self._take_input(message)
                for command in message.commands:
                    self._take_command(command, status)
            if wait := max(messages.overdraft(1), size_quota.overdraft(size)):
                time.sleep(wait)

    def _take_input(self, message: Input) -> None:
        """Keep an input. Its time becomes that at which it would have come by the quickest of the recent trips."""
        checks.require(len(message.holds) == GRIP_COUNT >= len(message.drags) and len(message.keys) <= 64, "an input")
        texts = message.partition or "", message.selection or "", *message.keys, *(d.name for d in message.drags)
        checks.require(max(map(len, texts)) <= _LONGEST_TEXT, "an input")
        self._delays.append(time.perf_counter() - message.time)
        self._their_time, self.is_live = message.time, True
        self.input = replace(
            checks.sound_person(message),
            time=message.time + min(self._delays),
            holds=tuple(hold if hold and checks.is_hold(hold) else None for hold in message.holds),
            drags=tuple(filter(checks.is_drag, message.drags)),
            solid_hands=tuple(filter(checks.is_solid_hand, message.solid_hands[:2])),
            commands=(),
        )

    def _take_command(self, command: Command, status: Callable[[], Status]) -> None:
        self._commands_received += 1
        if self._commands_received - self.replies_sent > limits.MOST_UNANSWERED:
            raise LinkError(f"It sent over {limits.MOST_UNANSWERED:,} commands without waiting for their replies")
        if self._command_quota.overdraft(1):
            self.outbox.post(Reply(command.request, _TOO_MANY, status()))
        elif not all(_is_plain(value, 0) for value in command.arguments.values()):
            self.outbox.post(Reply(command.request, _NOT_PLAIN, status()))
        else:
            self.commands.append(replace(command, person=self.name, access=self.access))


def _is_plain(value: Any, depth: int) -> bool:
    """Whether an argument is one that handlers expect and a recording can hold."""
    if isinstance(value, tuple | list):
        return depth < _DEEPEST_ARGUMENT and all(_is_plain(item, depth + 1) for item in value)
    return checks.is_pose(value) if isinstance(value, Pose) else isinstance(value, bool | int | float | str | None)
