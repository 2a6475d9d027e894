"""What the scripts of a session share."""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

SCRIPTS = "/tcb/session"
CACHE = "/tcb/cache"
# What these scripts made, apart from what those of another tcb did.
MADE = CACHE + "/made"
SCRATCH = "/tcb/scratch"
PREFIX = "/opt/llvm"
OPT = PREFIX + "/bin/opt"
CC, CXX = "/usr/bin/clang-16", "/usr/bin/clang++-16"


class Failure(Exception):
    """An error whose message is whole."""


@cache
def facts() -> dict[str, Any]:
    with open(PREFIX + "/facts.json") as file:
        return dict(json.load(file))


def major() -> int:
    return int(facts()["llvm_version"].split(".")[0])


def say(text: str) -> None:
    print(f"tcb: {text}", file=sys.stderr, flush=True)


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def read(path: str) -> bytes:
    """A file's content, or nothing if it is missing."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def file_digest(path: str) -> str:
    return hashlib.sha256(read(path)).hexdigest()


def write(path: str, content: str | bytes) -> None:
    """Replace a file at once. The draft has one name, so the next write takes over what a killed one left."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = path + ".tmp"
    while True:
        with open(draft, "ab") as file, suppress(FileNotFoundError):
            fcntl.flock(file, fcntl.LOCK_EX)
            # The lock's last holder may have renamed it.
            if os.path.samestat(os.fstat(file.fileno()), os.stat(draft)):
                file.truncate(0)
                file.write(os.fsencode(content))
                file.flush()
                os.replace(draft, path)
                return


def run(command: Sequence[str], **options: Any) -> "subprocess.CompletedProcess[str]":
    """Run a command, with both its outputs in stdout."""
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, text=True, errors="replace", **(defaults | options))


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Have a folder of the cache to oneself."""
    os.makedirs(folder, exist_ok=True)
    with open(folder + "/lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        # A killed compiler or linker leaves these.
        for name in os.listdir(folder):
            if ".tmp" in name[-12:] and not name.endswith((".so", ".linked")):
                os.remove(f"{folder}/{name}")
        yield
