"""Telling cameras, URLs and files apart, and naming them without their secrets."""

import re
from urllib.parse import quote

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+://)([^/?#]*)(.*)", re.DOTALL)  # scheme, authority, the rest
_HOST = r"(?:[\w.-]*|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?"
_NUMERIC_HOST = r"(?:localhost|[0-9]+(?:\.[0-9]+){3}|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?"


def is_camera(source: object) -> bool:
    """Whether `source` is a camera's number or device."""
    return isinstance(source, int) or bool(re.fullmatch(r"[0-9]+|/dev/video[0-9]+|/dev/v4l/.+", str(source)))


def is_url(source: object) -> bool:
    return bool(_URL.match(str(source)))


def local_file(source: int | str) -> str | None:
    """The path of the file that `source` names, if it is one."""
    path = str(source).removeprefix("file://")
    return None if is_camera(source) or is_url(path) else path


def escaped(url: str) -> str:
    """The URL with a password's `/`, `?` or `#` escaped, where what precedes it is no host."""
    match = _URL.match(url)
    if not match or "@" not in match[3] or re.fullmatch(_HOST, match[2].rpartition("@")[2]):
        return url
    secret, _, rest = match[3].partition("@")
    return f"{match[1]}{quote(match[2] + secret, safe=':%')}@{rest}"


def name_of(source: int | str) -> str:
    """What messages call the source. Of a URL that is only the scheme, host and port: the rest may hold secrets."""
    if is_camera(source):
        return f"camera {source}"
    if local_file(source) is not None or not (match := _URL.match(escaped(str(source)))):
        return str(source)
    host = match[2].rpartition("@")[2]
    # Before a later `@`, what looks like a host may be the start of a user's name and password.
    return match[1] + (host if re.fullmatch(_NUMERIC_HOST if "@" in match[3] else _HOST, host) else "...")
