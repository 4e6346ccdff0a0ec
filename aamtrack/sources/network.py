"""Opening a URL through FFmpeg, with time limits and verified certificates."""

import errno
import re
import ssl
from contextlib import suppress
from http.client import HTTPException
from io import BytesIO
from urllib.request import urlopen

import av
import certifi
from av.container import InputContainer

from aamtrack.errors import AamtrackError
from aamtrack.sources.addresses import escaped, name_of
from aamtrack.sources.container import open_container

SEGMENTED_FORMATS = {"hls", "dash"}  # these arrive seconds at a time
_WEB_PROTOCOLS = "http,https,httpproxy,tcp,tls,crypto,data"


class Connection:
    """`timeout` is the longest silence. A healthy stream may take `slack` more for a key frame or a segment."""

    def __init__(self, url: str, timeout: float, slack: float, verify: bool) -> None:
        self.name, self._url = name_of(url), escaped(url)
        self._timeout, self._patience, self._verify = timeout, timeout + slack, verify
        # FFmpeg's wheels look for the system's certificates where only some systems have them.
        self._authorities = ssl.get_default_verify_paths().cafile or certifi.where()
        self._options = {
            "rw_timeout": str(round(timeout * 1e6)),
            "tls_verify": str(int(verify)),
            "ca_file": self._authorities,
        }
        self.failure: AamtrackError | None = None  # of the last download, which FFmpeg takes for an empty file

    def open(self) -> InputContainer:
        is_web = self._url.lower().startswith(("http:", "https:"))
        try:
            if not (is_web and re.search(r"m3u8|\.mpd\b", self._url, re.IGNORECASE)):
                container = self._open_directly()
                if not (is_web and container.format.name in SEGMENTED_FORMATS):
                    return container
                container.close()
            return self._open_playlist()
        except av.FFmpegError as error:
            raise self.explain(error, opening=True) from None

    def explain(self, error: av.FFmpegError, *, opening: bool, url: str | None = None) -> AamtrackError:
        if self.failure:
            return self.failure
        if isinstance(error, av.error.ExitError | TimeoutError):
            cause = "no picture came within" if opening else "it stalled: no picture came for"
            return AamtrackError(f"{self.name}: {cause} {self._timeout:g} s")
        # All that FFmpeg reports of a failed handshake is this code.
        is_secure = re.match(r"(crypto\+)?(https|rtsps|rtmps|tls):", url or self._url, re.IGNORECASE)
        if opening and self._verify and is_secure and error.errno == errno.EIO:
            advice = "if its certificate is your own, name it in SSL_CERT_FILE, or use --insecure"
            return AamtrackError(f"{self.name}: cannot make a verified connection; {advice}")
        what = "cannot open the stream" if opening else "the stream broke off"
        return AamtrackError(f"{self.name}: {what}: {error.strerror}")

    def _open_directly(self) -> InputContainer:
        # FFmpeg would study a stream for five seconds, and lose RTSP's packets to firewalls.
        options = self._options | {"analyzeduration": "500000", "rtsp_flags": "prefer_tcp"}
        if self._url.lower().startswith(("rtsp", "udp:")):  # to RTMP, this option would mean "listen"
            options["timeout"] = options["rw_timeout"]
        return open_container(self._url, options, timeout=(self._patience, self._timeout))

    def _open_playlist(self) -> InputContainer:
        """FFmpeg does not pass the certificate options on to a playlist's segments, so they are downloaded here."""
        options = {"analyzeduration": "500000", "http_persistent": "0", "http_multiple": "0"}
        kind = "dash" if re.search(r"\.mpd\b", self._url, re.IGNORECASE) else "hls"
        return open_container(self._redirected(), options, format=kind, timeout=self._patience, io_open=self._download)

    def _redirected(self) -> str:
        """Where the playlist really is, since it names its segments from there."""
        context = ssl.create_default_context(cafile=self._authorities)
        if not self._verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if "@" not in self._url.split("/")[2]:  # urllib would take a password for part of the host
            with (
                suppress(OSError, ValueError, HTTPException),
                urlopen(self._url, None, self._timeout, context=context) as page,
            ):
                return str(page.url)
        return self._url

    def _download(self, url: str, flags: int, options: dict[str, str]) -> BytesIO:
        options = options | self._options | {"protocol_whitelist": _WEB_PROTOCOLS, "raw_packet_size": "65536"}
        self.failure = None
        try:
            with open_container(url, options, format="data", timeout=self._timeout) as container:
                return BytesIO(b"".join(map(bytes, container.demux())))
        except av.FFmpegError as error:
            self.failure = self.explain(error, opening=True, url=url)
            return BytesIO()
