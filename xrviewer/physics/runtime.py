"""Imports Warp and Newton, set up for a viewer. Other modules take them from here."""

import sys

import warp as wp

if "newton" not in sys.modules:  # A user's script keeps its own settings.
    # Gradients are never needed, and their kernels would add a third to the first run's compile.
    wp.config.enable_backward = False
    wp.config.log_level = wp.LOG_WARNING

import newton

__all__ = ["newton", "wp"]
