"""Give the user's own lldb, on the host, the commands for `tcb shell --attach-device --for-lldb`."""

import contextlib
import os
import socket
import sys
from typing import Any

sys.path.insert(0, os.path.join(os.path.dirname(os.path.dirname(__file__)), "python"))

import lldb_link
from lldb_common import execute

ADB_PORT = "ANDROID_ADB_SERVER_PORT"


def disconnect(_code: int) -> None:
    with contextlib.suppress(OSError):
        lldb_link.current.control.shutdown(socket.SHUT_RDWR)


def connect(debugger: Any, ports: str, result: Any, _: object) -> None:
    """Select the device that tcb serves, and make a target for it."""
    control, os.environ[ADB_PORT] = ports.split()
    # lldb would take this for the device's name, and tcb serves only one.
    os.environ.pop("ANDROID_SERIAL", None)
    link = lldb_link.Link(debugger, int(control), disconnect)
    with link.step(result):
        link.connect()
        link.debugger.CreateTarget("")


def attach(debugger: Any, _command: str, result: Any, _: object) -> None:
    """Attach to the process that tcb has prepared, and leave it stopped."""
    link = lldb_link.current
    with link.step(result):
        link.attach(debugger.GetSelectedTarget())
        link.set_first_stop("auto")


def __lldb_init_module(debugger: Any, _: object) -> None:
    execute(debugger, "script import lldb_link")
    for name in ("connect", "attach"):
        execute(debugger, f"command script add --overwrite --function lldb_own.{name} tcb-{name}")
