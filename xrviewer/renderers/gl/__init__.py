"""The built-in rasteriser. Both eyes are drawn in one pass, and the number of draw calls ignores the number of bodies."""
