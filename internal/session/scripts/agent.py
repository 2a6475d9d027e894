"""The session's first process. It runs commands, reads files and carries loopback connections for tcb, over stdin and stdout.

    agent.py NAME...      one of the names must be in the current directory, or the engine has mounted another

agent.go defines the frames. The session ends when stdin does, however tcb ends. Only built-in modules are imported, since
the image has no compiled bytecode and this starts with every session.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import fcntl
import os
import select
import sys

READY, SPAWN, LISTEN, UNLISTEN, ACCEPT, READ, DATA, ERRORS, TAKEN, END, CLOSE, EXIT, SIGNAL = range(13)
FIONREAD = 0x541B
PAGE = 4096

sending = _thread.allocate_lock()
spawning = _thread.allocate_lock()
spawned = _thread.allocate_lock()
processes: dict[int, "Process"] = {}
listeners: dict[int, _socket.socket] = {}
connections: dict[int, _socket.socket] = {}
# tcb numbers its channels upwards from 0.
connection_numbers = iter(range(1 << 31, 1 << 32))


def send(kind: int, channel: int, data: bytes = b"") -> None:
    with sending:
        sys.stdout.buffer.write(bytes([kind]) + channel.to_bytes(4, "little") + len(data).to_bytes(4, "little") + data)
        sys.stdout.buffer.flush()


def unread(pipe: int) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, FIONREAD, bytes(4)), sys.byteorder)


class Process:
    """A command. Its stdin holds one page, so that tcb learns how much input it really took."""

    def __init__(self, channel: int, request: bytes) -> None:
        directory, count, *rest = request.split(b"\0")
        env = os.environb | dict(pair.partition(b"=")[::2] for pair in rest[: int(count)])
        args = rest[int(count) :]
        self.channel, self.pid, self.code = channel, 0, -1
        self.chunk, self.written, self.input_ended = b"", 0, False
        self.stdin_read, self.stdin = os.pipe()
        fcntl.fcntl(self.stdin, fcntl.F_SETPIPE_SZ, PAGE)
        self.wake = os.eventfd(0)
        (stdout, stdout_write), (stderr, stderr_write) = os.pipe(), os.pipe()
        self.outputs = {stdout: DATA, stderr: ERRORS}
        actions = [(os.POSIX_SPAWN_DUP2, fd, i) for i, fd in enumerate((self.stdin_read, stdout_write, stderr_write))]
        try:
            os.chdir(directory)
            self.pid = os.posix_spawnp(args[0], args, env, file_actions=actions, setpgroup=0, setsigdef=(_signal.SIGPIPE, _signal.SIGXFSZ))
        except OSError as error:
            os.write(stderr_write, f"tcb: cannot run {args[0].decode(errors='replace'):.200}: {error.strerror}\n".encode())
            self.code = 127
        os.close(stdout_write)
        os.close(stderr_write)

    def serve(self) -> None:
        open_outputs = set(self.outputs)
        while self.code < 0:
            poll = select.poll()
            for fd in (self.wake, *open_outputs):
                poll.register(fd, select.POLLIN)
            if self.chunk:
                poll.register(self.stdin, select.POLLOUT)
            elif self.input_ended and self.stdin >= 0:
                os.close(self.stdin)
                self.stdin = -1
            for fd, _ in poll.poll():
                if fd == self.wake:
                    os.eventfd_read(fd)
                elif fd == self.stdin:
                    self.feed()
                elif data := os.read(fd, 1 << 16):
                    send(self.outputs[fd], self.channel, data)
                else:
                    open_outputs.remove(fd)
        self.finish()

    def feed(self) -> None:
        if self.written < len(self.chunk):
            self.written += os.write(self.stdin, self.chunk[self.written : self.written + PAGE])
            return
        taken, self.chunk, self.written = self.written, b"", 0
        send(TAKEN, self.channel, b"%d" % taken)

    def finish(self) -> None:
        """A child in the background may keep the pipes open, so read only what is there."""
        for fd, kind in self.outputs.items():
            if size := unread(fd):
                send(kind, self.channel, os.read(fd, size))
        if self.written:
            send(TAKEN, self.channel, b"%d" % (self.written - unread(self.stdin_read)))
        send(EXIT, self.channel, b"%d" % self.code)
        with spawning:
            del processes[self.channel]
            for fd in {self.stdin, self.stdin_read, self.wake, *self.outputs} - {-1}:
                os.close(fd)


def reap() -> None:
    """As the first process, this one also inherits every orphan."""
    while True:
        try:
            pid, status = os.wait()
        except ChildProcessError:
            spawned.acquire(timeout=1)
            continue
        code = os.waitstatus_to_exitcode(status)
        with spawning:
            for process in processes.values():
                if process.pid == pid:
                    process.code = code if code >= 0 else 128 - code
                    os.eventfd_write(process.wake, 1)


def pump(channel: int, connection: _socket.socket) -> None:
    try:
        while data := connection.recv(1 << 16):
            send(DATA, channel, data)
    except OSError:
        pass
    del connections[channel]
    send(CLOSE, channel)


def accept(port: int, listener: _socket.socket) -> None:
    while True:
        try:
            connection = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
        except OSError:
            return
        connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        connections[channel := next(connection_numbers)] = connection
        send(ACCEPT, channel, b"%d" % port)
        _thread.start_new_thread(pump, (channel, connection))


def listen(port: int) -> None:
    listener = _socket.socket()
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    listener.bind(("127.0.0.1", port))
    listener.listen(128)
    listeners[port] = listener
    _thread.start_new_thread(accept, (port, listener))


def read_file(channel: int, request: bytes) -> None:
    path, offset, length = request.split(b"\0")
    found = os.path.isfile(path) and os.access(path, os.R_OK)
    if found:
        with open(path, "rb") as file:
            data = os.pread(file.fileno(), int(length), int(offset))
        send(DATA, channel, b"%s\0%d\0%s" % (os.path.realpath(path), os.path.getsize(path), data))
    send(EXIT, channel, b"0" if found else b"1")


def tell_process(kind: int, channel: int, data: bytes) -> None:
    with spawning:
        if kind == SPAWN:
            processes[channel] = Process(channel, data)
            _thread.start_new_thread(processes[channel].serve, ())
            if spawned.locked():
                spawned.release()
        process = processes[channel]
        if kind == DATA:
            process.chunk = data
        elif kind == END:
            process.input_ended = True
        elif kind == CLOSE and process.code < 0:
            os.killpg(process.pid, _signal.SIGTERM)
        os.eventfd_write(process.wake, 1)


def handle(kind: int, channel: int, data: bytes) -> None:
    if kind == SIGNAL:
        os.kill(-1, channel)
    elif kind == LISTEN:
        listen(channel)
    elif kind == UNLISTEN:
        listeners.pop(channel).shutdown(_socket.SHUT_RDWR)
    elif kind == READ:
        read_file(channel, data)
    elif channel not in connections:
        tell_process(kind, channel, data)
    elif kind == DATA:
        connections[channel].sendall(data)
    else:
        connections[channel].shutdown(_socket.SHUT_RDWR)


def main() -> None:
    _thread.start_new_thread(reap, ())
    send(READY, int(not sys.argv[1:] or any(map(os.path.lexists, sys.argv[1:]))))
    while len(header := sys.stdin.buffer.read(9)) == 9:
        data = sys.stdin.buffer.read(int.from_bytes(header[5:], "little"))
        try:
            handle(header[0], int.from_bytes(header[1:5], "little"), data)
        except (OSError, KeyError):
            pass  # The process or the connection has ended meanwhile.
    os._exit(0)


main()
