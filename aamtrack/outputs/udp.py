"""Sending datagrams to another program without ever waiting for it."""

import logging
import socket
from abc import ABC, abstractmethod
from typing import Self
from urllib.parse import urlsplit

from aamtrack.errors import AamtrackError
from aamtrack.results import Frame

_log = logging.getLogger("aamtrack")


def parse_address(text: str | int, default_port: int) -> tuple[str, int]:
    """The host and port in "HOST:PORT", "HOST" or "PORT". An IPv6 host goes in brackets."""
    typed = str(text).strip()
    try:
        parts = urlsplit("//" + (f":{typed}" if typed.isdecimal() else typed.split("udp://")[-1]))
        if parts.netloc and parts.port != 0 and parts.path in ("", "/") and " " not in typed:
            return parts.hostname or "127.0.0.1", parts.port or default_port
    except ValueError:
        pass
    raise AamtrackError(f"{text}: an address is HOST:PORT, HOST or PORT, with a port from 1 to 65535")


class UdpSender(ABC):
    """A socket aimed at one address. The receiver may start later, or stop; a failure to send is logged once."""

    protocol: str
    default_port: int

    def __init__(self, address: str | int = "127.0.0.1") -> None:
        host, port = parse_address(address, self.default_port)
        self._name = f"{host} port {port}"
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
            # Most receivers listen on IPv4 alone, and "localhost" is often IPv6 first.
            family, *_, target = min(found, key=lambda entry: entry[0] != socket.AF_INET)
            self._socket = socket.socket(family, socket.SOCK_DGRAM)
        except (OSError, UnicodeError) as error:
            raise AamtrackError(f"{address}: cannot send there: {getattr(error, 'strerror', error)}") from error
        self._socket.setblocking(False)
        self._target = target
        self._warned = self.is_failing = False

    @abstractmethod
    def send(self, frame: Frame) -> None: ...

    def _send(self, datagram: bytes) -> None:
        try:
            self._socket.sendto(datagram, self._target)
            self.is_failing = False
        except OSError as error:
            if not self._warned:
                _log.warning("Cannot send to %s: %s. Tracking goes on.", self._name, error.strerror)
            self._warned = self.is_failing = True

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
