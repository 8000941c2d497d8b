"""Advice that several causes give."""

RAISE_MEMORY_LIMIT = "Raise the limit where it is set: MemoryMax or MemoryHigh in the systemd unit, or the container's."
PURGE_BINARY_LOGS = (
    "Before you purge binary logs, check that every replica has read them and that no backup needs them: "
    "the server protects only those that a connected replica is reading."
)
