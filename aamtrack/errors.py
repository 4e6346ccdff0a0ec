"""The errors that users see."""


class AamtrackError(ValueError):
    """Bad input, or a job that cannot be done. The message is one line that names the file and the cause."""


class SettingError(AamtrackError):
    """A bad setting. The message starts with its Python keyword, which the command line spells as its option."""

    def of_option(self) -> str:
        keyword, cause = str(self).split(" ", 1)
        return f"--{keyword.replace('_', '-')} {cause}"
