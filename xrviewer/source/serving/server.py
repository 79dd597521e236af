"""The server, which makes all the attached people look like one display to the source."""

from __future__ import annotations

import itertools
import logging
import socket
import threading
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from xrviewer.shared.link.remote.limits import MOST_PEOPLE
from xrviewer.shared.protocol.input import Pulse
from xrviewer.shared.protocol.messages import (
    Access,
    Announcement,
    Command,
    Impact,
    Input,
    LetGo,
    Message,
    Phase,
    Reply,
    Snapshot,
    Status,
)
from xrviewer.shared.protocol.remote import Goodbye, Hello
from xrviewer.shared.protocol.scene import Scene
from xrviewer.source.core.source import Source

from .acceptor import Acceptor
from .client import Client
from .grips import GripPool
from .retained import RetainedScene

log = logging.getLogger("xrviewer.status")

_LONGEST_NAME = 32
_DEEDS = {"reset": "reset the simulation", "reload": "reloaded the scene", "open": "opened another scene"}


class Server:
    """A served simulation's name, and the people who are attached to it. Raises `XRViewerError` if the name is taken.

    The source sends through `send`, and takes its input from `exchange`. Neither ever waits for a person.
    """

    def __init__(self, name: str, *, allows_files: bool) -> None:
        self.name = name
        self.clients: tuple[Client, ...] = ()
        """Those who are attached, the earliest first. It is replaced and never changed, so any thread may read it."""
        self.snapshot = Snapshot(Status())
        """The source's last."""
        self._access: Access = "files" if allows_files else "change"
        self._lock = threading.RLock()
        self._retained, self._grips = RetainedScene(), GripPool()
        self._requests, self._numbers = dict[int, tuple[Client, Command]](), itertools.count(1)
        self._refusals: dict[Access, dict[str, str]] = {}
        self._pauser: str | None = None
        self._acceptor = Acceptor(name, self)

    @property
    def players(self) -> list[Client]:
        """Those who take part and whose input is coming. A script reads the first one's head and hands."""
        return [client for client in self.clients if client.takes_part and client.is_live]

    @property
    def invitation(self) -> str:
        """A line that says how to attach."""
        return f"Serving {self.name}. From another machine, run: xrviewer attach {socket.gethostname()}:{self.name}"

    def send(self, message: Message) -> None:
        """Pass one of the source's messages on to those whom it concerns."""
        with self._lock:
            match message:
                case Snapshot():
                    self._publish(message)
                case Reply():
                    self._reply(message)
                case LetGo(serial, reason):
                    if holder := self._grips.holder_of(serial):
                        holder.client.let_go(holder.serial, reason)
                case Impact(grip):
                    if holder := self._grips.holders[grip]:
                        holder.client.outbox.post(replace(message, grip=holder.hand))
                case Pulse():
                    for client in self.players[:1]:
                        client.outbox.post(message)
                case _:
                    self._broadcast(*self._retained.take(message))

    def exchange(self, source: Source, now: float) -> Input:
        """Return everyone's holds and commands as one input for `now` [s]. Call it on the source's thread."""
        clients, players, scene = self.clients, self.players, self._retained.scene
        source.record_into([client.outbox for client in clients if client.hello.records])
        self._refusals = {access: source.refusals(access) for access in {client.access for client in clients}}
        source.peer.people = inputs = tuple(client.input for client in clients)
        return replace(
            players[0].input if players else Input(0, now),
            generation=source.generation,
            time=now,
            holds=self._grips.holds(players, source.generation, scene.bodies, now) if scene else (),
            drags=tuple(
                replace(drag, serial=hash((id(client), drag.serial)))
                for client in players
                for drag in (client.input.drags if client.input.generation == source.generation else ())
            ),
            solid_hands=tuple(
                replace(hand, number=hash((id(client), hand.number)))
                for client in players
                for hand in client.input.solid_hands
            ),
            commands=tuple(itertools.chain.from_iterable(map(self._commands_of, clients))),
            wants_physics_state=any(each.wants_physics_state for each in inputs),
        )

    def close(self) -> None:
        """Say goodbye to everyone, and give up the name."""
        self._broadcast(Goodbye("It has ended."))
        self._acceptor.close()

    # What the connections' threads call

    def admit(self, hello: Hello, hang_up: Callable[[], None]) -> tuple[Client, Scene | None] | None:
        """Add a person, and return them with the present scene, or None if there is no room."""
        with self._lock:
            others = tuple(client for client in self.clients if client.hello.token != hello.token)
            if len(others) >= MOST_PEOPLE:
                return None
            for earlier in set(self.clients) - set(others):
                earlier.hang_up()
            name = _unique_name(hello.person, {client.name for client in others})
            client = Client(hello, name, "watch" if hello.watches else self._access, hang_up)
            client.outbox.post(*self._retained.for_newcomer(hello.scene_version))
            self.clients = (*others, client)
            self._announce(client, "is watching" if hello.watches else "has joined")
            return client, self._retained.scene

    def dismiss(self, client: Client) -> None:
        """Remove a person whose connection has ended."""
        with self._lock:
            if client in self.clients:
                self.clients = tuple(each for each in self.clients if each is not client)
                self._announce(client, "has left")

    def status_for(self, client: Client, status: Status) -> Status:
        """Return a status with the number of people, who paused, and what this person may not do."""
        is_paused = self._pauser and status.paused and status.phase is Phase.PAUSED
        reason = f"{self._pauser} paused the simulation." if is_paused else status.reason
        unavailable = self._refusals.get(client.access, {}) | status.unavailable
        return replace(status, reason=reason, unavailable=unavailable, people=len(self.clients))

    def _broadcast(self, *messages: Any) -> None:
        for client in self.clients:
            client.outbox.post(*messages)

    def _announce(self, client: Client, deed: str) -> None:
        log.info("%s", text := f"{client.name} {deed}.")
        for other in (each for each in self.clients if each is not client):
            other.outbox.post(Announcement(text))

    def _publish(self, snapshot: Snapshot) -> None:
        self.snapshot, self._pauser = snapshot, self._pauser if snapshot.status.paused else None
        for client in self.clients:
            client.outbox.post(replace(snapshot, grip_forces=self._grips.forces_of(client, snapshot.grip_forces)))

    def _commands_of(self, client: Client) -> list[Command]:
        """Take a person's commands, with numbers that no other person's have."""
        commands = []
        for _ in range(len(client.commands)):
            self._requests[number := next(self._numbers)] = client, (command := client.commands.popleft())
            commands.append(replace(command, request=number))
        return commands

    def _reply(self, reply: Reply) -> None:
        client, command = self._requests.pop(reply.request)
        if reply.accepted and command.name in ("pause", "step", "seek") and reply.status.paused and not self._pauser:
            self._pauser = client.name
            self._announce(client, "paused the simulation")
        elif reply.accepted and command.name == "resume" and self._pauser:
            self._pauser = None
            self._announce(client, "resumed the simulation")
        elif reply.accepted and command.name in _DEEDS:
            self._announce(client, _DEEDS[command.name])
        client.outbox.post(replace(reply, request=command.request))


def _unique_name(wanted: str, taken: set[str]) -> str:
    name = "".join(filter(str.isprintable, wanted)).strip()[:_LONGEST_NAME] or "Someone"
    numbered = (f"{name} {number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
