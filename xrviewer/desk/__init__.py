"""The person at the desk: what their window shows, and what their keyboard and mouse do. It runs on the frame thread."""
