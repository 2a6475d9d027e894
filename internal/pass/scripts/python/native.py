"""Build the small libraries that tcb loads into opt, once for each image."""

import os

import flags
from common import CACHE, CXX, SCRIPTS, Failure, digest, facts, file_digest, locked, run, say


def library(name: str) -> str:
    sources = [file_digest(f"{SCRIPTS}/native/{file}") for file in (f"{name}.cpp", "probe.h", "exports.map")]
    folder = f"{CACHE}/native/{digest(sources)}"
    path = f"{folder}/{name}.so"
    if os.path.exists(path):
        return path
    with locked(folder):
        if not os.path.exists(path):
            say(f"first use of this toolchain: building tcb's {name.replace('_', ' ')}")
            command = [CXX, *facts()["cxx_flags"], *flags.QUIET, "-fno-access-control", "-fPIC", "-shared", "-s", "-fuse-ld=lld-16"]
            # Its copies of inline functions must not take the place of LLVM's or the pass's.
            command += [f"-Wl,--version-script={SCRIPTS}/native/exports.map", f"{SCRIPTS}/native/{name}.cpp", "-o", path]
            if (result := run(command)).returncode:
                raise Failure(f"tcb's {name}.cpp does not compile against this LLVM, so use tcb shell with it:\n{result.stdout}")
    return path


def offset(name: str, symbol: str) -> int:
    """Where a library has a function."""
    listing = run(["nm", "--dynamic", "--defined-only", library(name)]).stdout
    return next(int(line.split()[0], 16) for line in listing.splitlines() if line.endswith(" " + symbol))
