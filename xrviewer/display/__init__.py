"""The display half: its copy of the scene, the frame loop, and what the person sees of their own actions."""
