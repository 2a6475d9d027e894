"""Make ninja see the edits to a checkout. Its files arrive with a fixed date, so each gets the date at which its content last changed."""

import hashlib
import json
import os
import re
import time
from pathlib import Path

SOURCES = Path("/opt/llvm/src")
RECORD = Path("sources.json")
READ_BY_CMAKE = re.compile(r"(CMakeLists\.txt|LLVMBuild\.txt|\.cmake|\.in)$")


def date_sources(configured: Path) -> None:
    """Also removes the stamp of CMake's run, if that is out of date."""
    first = not RECORD.exists()
    record = {"files": {}, "names": []} if first else json.loads(RECORD.read_text())
    names = sorted(str(path) for path in SOURCES.rglob("*") if path.is_file())
    stale = names != record["names"]
    for name in names:
        digest = hashlib.sha256(Path(name).read_bytes()).hexdigest()
        old_digest, changed = record["files"].get(name, (digest if first else "", 0))
        if digest != old_digest:
            changed = time.time_ns()
            stale |= READ_BY_CMAKE.search(name) is not None
        if changed:
            os.utime(name, ns=(changed, changed))
        record["files"][name] = digest, changed
    if stale:
        configured.unlink(missing_ok=True)
    draft = RECORD.with_suffix(".draft")
    draft.write_text(json.dumps(record | {"names": names}))
    draft.replace(RECORD)
