"""Listen on the container's loopback for tcb, and carry each connection over stdin and stdout. tunnel.go is the other end."""

import contextlib
import itertools
import os
import socket
import struct
import sys
import threading

LISTEN, UNLISTEN, ACCEPT, DATA, CLOSE = range(5)
HEADER = struct.Struct("<BII")

sending = threading.Lock()
numbers = itertools.count()
listeners: dict[int, socket.socket] = {}
connections: dict[int, socket.socket] = {}


def send(kind: int, number: int, data: bytes = b"") -> None:
    with sending:
        sys.stdout.buffer.write(HEADER.pack(kind, number, len(data)) + data)
        sys.stdout.buffer.flush()


def pump(number: int, connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := connection.recv(1 << 16):
            send(DATA, number, data)
    connections.pop(number, None)
    send(CLOSE, number)


def accept(port: int, listener: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while True:
            connection, number = listener.accept()[0], next(numbers)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connections[number] = connection
            send(ACCEPT, number, struct.pack("<I", port))
            threading.Thread(target=pump, args=(number, connection)).start()


def obey(kind: int, number: int, data: bytes) -> None:
    if kind == DATA:
        connections[number].sendall(data)
    elif kind == CLOSE:
        connections[number].shutdown(socket.SHUT_RDWR)
    elif kind == UNLISTEN:
        listeners.pop(number).shutdown(socket.SHUT_RDWR)
    elif number not in listeners:
        listeners[number] = socket.create_server(("127.0.0.1", number))
        threading.Thread(target=accept, args=(number, listeners[number])).start()


if __name__ == "__main__":
    while len(header := sys.stdin.buffer.read(HEADER.size)) == HEADER.size:
        kind, number, size = HEADER.unpack(header)
        data = sys.stdin.buffer.read(size)
        # The program at this end may have closed the connection meanwhile.
        with contextlib.suppress(OSError, KeyError):
            obey(kind, number, data)
    os._exit(0)
