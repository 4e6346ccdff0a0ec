"""The error that users see."""


class AamtrackError(ValueError):
    """Bad input, or a job that cannot be done. The message is one line that names the file and the cause."""
