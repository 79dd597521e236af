"""The tools of a design review. Each is one file, with input in, and commands and overlay out."""
