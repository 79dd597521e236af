"""Describes the public Python and command-line interface as plain data.

`python -m tests.release.interface` prints it. interface.json is that output for the latest release.
"""

import dataclasses
import inspect
import json
from typing import Literal, get_args, get_origin

import typer

import xrviewer
from xrviewer.cli.app import app

# Users are handed these objects, and never make them.
_NOT_CONSTRUCTED = ("Attachment", "Hand", "Head", "RecordedFrame", "Simulation", "Wearer")


def parameters(function):
    """Each one's name, kind and default, in order."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def members(cls):
    """What xrviewer itself defines on a class: each method's parameters, and None for any other attribute."""
    names = {name for base in cls.__mro__ if base.__module__.startswith("xrviewer") for name in vars(base)}
    wanted = {"__enter__", "__exit__", "__getitem__", "__iter__", "__len__"}
    wanted |= set() if cls.__name__ in _NOT_CONSTRUCTED else {"__init__"}
    found = {field.name: None for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
    for name in sorted(name for name in names if not name.startswith("_") or name in wanted):
        found[name] = parameters(member) if inspect.isroutine(member := getattr(cls, name)) else None
    return found


def _is_public(base):
    return base.__name__ in xrviewer.__all__ or base is Exception or base.__module__.startswith("newton")


def python_interface():
    found = {}
    for name in xrviewer.__all__:
        if inspect.isclass(value := getattr(xrviewer, name)):
            found |= {f"{name}.{member}": signature for member, signature in members(value).items()}
            found |= {f"{name}({base.__name__})": None for base in value.__mro__[1:] if _is_public(base)}
        else:
            found[name] = parameters(value)
    return found


def command_line():
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        found[name] = {"default": None, "choices": []}
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            for flag in [f"argument {arguments.index(each)}"] if each in arguments else each.opts:
                default = "required" if each.required else repr(each.default)
                kind = each.type_descriptor.annotation
                choices = list(get_args(kind)) if get_origin(kind) is Literal else []
                found[f"{name} {flag}"] = {"default": default, "choices": choices}
    return found


def one_entry_a_line(entries):
    return "{\n" + ",\n".join(f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in entries.items()) + "\n}"


if __name__ == "__main__":
    python, commands = (one_entry_a_line(part) for part in (python_interface(), command_line()))
    print(f'{{\n"python": {python},\n"command_line": {commands}\n}}')  # noqa: T201
