"""Answer each line [PATH, OFFSET, LENGTH] with a line of JSON and those bytes of the file."""

import json
import os
import sys

for line in sys.stdin:
    path, offset, length = json.loads(line)
    reply, data = {}, b""
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            data = os.pread(file.fileno(), length, offset)
        reply = {"Path": os.path.realpath(path), "Size": os.path.getsize(path), "Length": len(data)}
    sys.stdout.buffer.write(json.dumps(reply).encode() + b"\n" + data)
    sys.stdout.buffer.flush()
