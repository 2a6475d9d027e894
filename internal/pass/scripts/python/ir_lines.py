"""One line of IR for each pointer that a debugger shows.

A call into the program for each element of a worklist would be slow. So one call forks a copy of the program,
which answers over a socket until the program moves on. The other end is serveLines in ir_lines.h.
"""

import _socket
import struct
from collections.abc import Callable
from contextlib import closing

from ir_kinds import UNREADABLE

NULL = "nullptr"
TOO_SLOW = "<too slow to print>"
# The first byte of a reply, as in the enum Outcome in ir_lines.h.
PRINTED, INVALID, TIMED_OUT = range(3)
MAX_TIMEOUTS = 2
SOCKET_TIMEOUT_SECONDS = 10
PAGE_SIZE = 4096


class Lines:
    def __init__(self) -> None:
        self.connection: _socket.socket | None = None
        self.timeouts = 0

    def forget(self, *_: object) -> None:
        """End the copy. Call this when the program's memory may have changed."""
        if self.connection:
            self.connection.close()
        self.connection, self.timeouts = None, 0

    def connect(self, fork: Callable[[int], object]) -> _socket.socket:
        """The module socket would slow each start of the debugger."""
        with closing(_socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)) as listener:
            # Linux chooses a name: a NUL and five hexadecimal digits.
            listener.bind("")
            listener.listen()
            listener.settimeout(SOCKET_TIMEOUT_SECONDS)
            fork(int(listener.getsockname()[1:], 16))
            connection = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
        connection.settimeout(SOCKET_TIMEOUT_SECONDS)
        return connection

    def ask(self, kind: int, address: int, fork: Callable[[int], object]) -> bytes:
        """The copy's reply, which is empty if the copy has gone."""
        reply = b""
        try:
            self.connection = self.connection or self.connect(fork)
            self.connection.send(struct.pack("qQ", kind, address), _socket.MSG_NOSIGNAL)
            reply = self.connection.recv(PAGE_SIZE)
        except OSError:
            self.timeouts += 1
        finally:
            # After Ctrl-C too, since a late reply would be taken for the next one.
            if not reply and self.connection:
                self.connection.close()
                self.connection = None
        return reply

    def line(self, kind: int, address: int, fork: Callable[[int], object]) -> str:
        """fork has the program start a copy that connects to the socket of a number."""
        if address < PAGE_SIZE or address % 4:
            return UNREADABLE
        reply = self.ask(kind, address, fork) if self.timeouts < MAX_TIMEOUTS else b""
        if not reply:
            return TOO_SLOW
        if reply[0] == TIMED_OUT:
            self.timeouts += 1
            return TOO_SLOW
        return reply[1:].decode(errors="replace") if reply[0] == PRINTED else UNREADABLE
