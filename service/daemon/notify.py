"""systemd's notify protocol."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    """Does nothing outside a `Type=notify` unit."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")  # workers must not inherit it
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval_s = min(int(os.environ.get("WATCHDOG_USEC", "0")) / 4e6, 10)
        self._last = 0.0

    def send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender:
                sender.sendto(message.encode(), self._address)

    def beat(self) -> None:
        """Called by the main thread as it works, never by a timer: a stuck daemon must fall silent."""
        if self._interval_s and time.monotonic() > self._last + self._interval_s:
            self._last = time.monotonic()
            self.send("WATCHDOG=1")
