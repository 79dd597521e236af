"""Progress goes to standard output, and warnings to standard error."""

from __future__ import annotations

import logging

import typer


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        typer.echo("Warning: " * is_warning + self.format(record), err=is_warning)


def log_to_terminal() -> None:
    log = logging.getLogger("xrviewer")
    log.setLevel(logging.INFO)
    log.addHandler(_Terminal())
    log.propagate = False
