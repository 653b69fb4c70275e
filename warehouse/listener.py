"""How long work tells its caller what it is doing."""


class Listener:
    """Ignores everything. The command line prints."""

    def say(self, message: str) -> None:
        """Take a sentence about what was read, decided or left out."""

    def progress(self, task: str, share: float) -> None:
        """Take the share of a task that is done; 1 ends it."""
