"""The settings that a simulation declares. Values are clamped here, where they are applied."""

from __future__ import annotations

from dataclasses import replace

from xrviewer.link.commands import Rejected, number
from xrviewer.link.messages import Control

_ALWAYS = (
    Control("gravity_scale", "Gravity", "float", 0.0, 2.0, 0.05, 1.0, "x"),
    Control("time_scale", "Time scale", "float", 0.01, 2.0, 0.01, 1.0, "x"),
    Control("grip_strength", "Grip strength", "float", 1.0, 60.0, 1.0, 30.0, "g"),
    Control("substeps", "Substeps", "int", 2, 32, 2, 4),
)
STEPPING = ("substeps", "solver", "graph")
"""Changing one of these means capturing the step again."""


class Controls:
    def __init__(self) -> None:
        self._controls = {control.name: control for control in _ALWAYS}

    def __getitem__(self, name: str) -> float:
        return self._controls[name].value

    @property
    def declared(self) -> tuple[Control, ...]:
        return tuple(self._controls.values())

    def offer(self, solvers: tuple[str, ...], substeps: int) -> None:
        self._controls["solver"] = Control("solver", "Solver", "choice", 0, len(solvers) - 1, 1, 0, choices=solvers)
        self._controls["graph"] = Control("graph", "Captured graph", "bool", 0, 1, 1, 1)
        self.set("substeps", substeps)

    def set(self, name: str, value: object) -> float:
        """Returns the value that was adopted."""
        if not isinstance(name, str) or name not in self._controls:
            raise Rejected(f"There is no control {name!r}. There are: {', '.join(self._controls)}.")
        control = self._controls[name]
        if control.choices and isinstance(value, str):
            choices = [choice.lower() for choice in control.choices]
            if value.lower() not in choices:
                raise Rejected(f"This scene has no {name} {value!r}. It has: {', '.join(control.choices)}.")
            value = choices.index(value.lower())
        adopted = min(max(number(value, name), control.min), control.max)
        if control.kind != "float":
            adopted = int(adopted / control.step + 0.5) * int(control.step)
        self._controls[name] = replace(control, value=adopted)
        return adopted
