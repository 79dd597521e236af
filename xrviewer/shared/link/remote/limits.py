"""The limits that each end of a remote link sets on the other. docs/remote.md states them."""

MOST_PEOPLE = 16
SHARED_GRIPS = 8
"""How many hands can hold bodies at once, among all the people."""

LARGEST_HELLO = 2**20
LARGEST_INPUT = 2**18
LARGEST_COMMAND = 2**16
"""These three are sizes before compression [bytes]."""
MESSAGES_A_SECOND, BYTES_A_SECOND = 1000, 2**21
"""The server reads no faster than this from one display."""
COMMANDS_A_SECOND = 400
"""The server rejects any more from one display."""
MOST_UNANSWERED = 2048
"""The server ends a connection that has this many commands whose replies have not been taken."""
MOST_WAITING = 200_000
"""A display reads no further while it has this many messages still to take in."""

HEARTBEAT = 0.1
"""Each end sends something at least this often [s]."""
STALL = 0.35
"""A display that sends no input for this long lets go of what it holds [s]."""
SILENCE = 5.0
"""Each end gives a connection up after this long with no byte [s]."""
