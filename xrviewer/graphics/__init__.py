"""OpenGL 4.5: contexts, the few kinds of object that we use, and views."""
