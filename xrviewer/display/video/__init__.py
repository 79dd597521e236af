"""Videos of the spectator's view."""
