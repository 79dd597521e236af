"""Asks the driver which objects exist in the current context."""

from OpenGL import GL

_KINDS = ("Buffer", "Texture", "Framebuffer", "VertexArray", "Program", "Shader", "Sampler", "Query")


def count_gl_objects(highest_name=20_000):
    return {kind: sum(map(bool, map(getattr(GL, f"glIs{kind}"), range(1, highest_name)))) for kind in _KINDS}
