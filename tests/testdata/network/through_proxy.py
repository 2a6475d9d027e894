"""Run a command in an empty network namespace whose only way out is a proxy on a Unix socket.

unshare --net python3 through_proxy.py SOCKET COMMAND...
"""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
import sys
import threading

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def relay(listener: socket.socket) -> None:
    while True:
        client, proxy = listener.accept()[0], socket.socket(socket.AF_UNIX)
        proxy.connect(sys.argv[1])
        for pair in (client, proxy), (proxy, client):
            threading.Thread(target=copy, args=pair, daemon=True).start()


fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
threading.Thread(target=relay, args=[socket.create_server(("127.0.0.1", 3128))], daemon=True).start()
variables = {"https_proxy": "http://127.0.0.1:3128", "HTTPS_PROXY": "", "no_proxy": "", "NO_PROXY": ""}
sys.exit(subprocess.run(sys.argv[2:], env=os.environ | variables).returncode)
