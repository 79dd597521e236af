"""Imports Warp and Newton, set up for a viewer. Other modules take them from here."""

import warp as wp

# Gradients are never needed, and their kernels would add a third to the first run's compile.
wp.config.enable_backward = False
wp.config.log_level = wp.LOG_WARNING

import newton  # noqa: E402

__all__ = ["newton", "wp"]
