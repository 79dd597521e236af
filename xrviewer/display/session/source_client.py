"""Commands to the source, their replies, and the source's status."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from xrviewer.shared.link.connection import SourceConnection
from xrviewer.shared.protocol.commands import Rejected, as_argument, dispatch
from xrviewer.shared.protocol.controls import Controls
from xrviewer.shared.protocol.messages import Command, Reply, Status

from .selection import Selection
from .sliders import SliderRequests

MOST_UNANSWERED = 256

OnReply = Callable[[Reply], None] | None
Request = Callable[..., None]
"""`SourceClient.request` or `SourceClient.request_from_hands`."""


@dataclass(frozen=True)
class Forward:
    """What a local command's handler returns to have the source answer another command in its place."""

    name: str
    arguments: dict[str, Any]


class SourceClient:
    """The display's end of the command protocol. It queues commands for the source and hands out the replies.

    Selecting, setting one of the `renderer_controls`, and `local_commands` are answered at once, without the source.
    """

    def __init__(
        self,
        connection: SourceConnection,
        selection: Selection,
        notify: Callable[[str], None],
        **local_commands: Callable[..., Forward | None],
    ) -> None:
        self.connection, self._selection, self._notify = connection, selection, notify
        self.status = Status()
        self.renderer_controls = Controls()
        self.sliders = SliderRequests(self.request, notify)
        self._local = local_commands
        self._local.update(select=selection.select, set=self._set_renderer_control)
        self._numbers = itertools.count(1)
        self._outbox: list[Command] = []
        self._unanswered: dict[int, Callable[[Reply], None]] = {}

    def command(self, name: str, /, on_reply: OnReply = None, generation: int | None = None, **arguments: Any) -> None:
        """Queue a command. Every one is answered, and with no `on_reply` a rejection is shown to the user."""
        self._submit(name, arguments, on_reply, generation)

    def request(self, name: str, /, on_reply: OnReply = None, **arguments: Any) -> None:
        """Queue a command for the stage that the user sees now. It is rejected if the stage changes first."""
        self._submit(name, arguments, on_reply, self.status.stage_generation)

    def request_from_hands(self, name: str, /, on_reply: OnReply = None, **arguments: Any) -> None:
        """Queue a request that this frame's input caused. A rerun skips it, as the input will cause it again."""
        self._submit(name, arguments, on_reply, self.status.stage_generation, from_hands=True)

    def answer_locally(self, handlers: Mapping[str, Callable[..., Forward | None]]) -> None:
        """Add to the commands that the display answers."""
        self._local.update(handlers)

    def take_commands(self) -> tuple[Command, ...]:
        """Empty the queue of commands, with the sliders' newest values, for this frame's `Input`."""
        if not self.status.phase.is_pending:
            self.sliders.send()
        commands, self._outbox = tuple(self._outbox), []
        return commands

    def deliver(self, reply: Reply) -> None:
        """Hand a reply from the source to the sender of its command."""
        self._unanswered.pop(reply.request)(reply)

    def _set_renderer_control(self, control: str, value: object) -> None:
        self.renderer_controls.set(control, value)

    def _submit(
        self, name: str, arguments: dict[str, Any], on_reply: OnReply, generation: int | None, from_hands: bool = False
    ) -> None:
        on_reply = on_reply or (lambda reply: self._notify(reply.reason) if reply.reason else None)
        if name == "flick":
            arguments.setdefault("path", self._selection.path)
        arguments = {key: as_argument(value) for key, value in arguments.items()}
        command = Command(name, arguments, generation, next(self._numbers), from_hands)
        try:
            if name in self._local and (name != "set" or arguments.get("control") in self.renderer_controls):
                if forward := dispatch(self._local, command, self.status.stage_generation):
                    self._submit(forward.name, forward.arguments, on_reply, generation, from_hands)
                else:
                    on_reply(Reply(command.request, None, self.status))
            elif len(self._unanswered) < MOST_UNANSWERED or name not in ("flick", "shake", "describe"):
                self._outbox.append(command)
                self._unanswered[command.request] = on_reply
            else:
                raise Rejected("The simulation is not answering.")
        except Rejected as error:
            on_reply(Reply(command.request, str(error), self.status))
