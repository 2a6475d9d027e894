"""Write the digest of the image's files: their paths, modes, owners and bytes, but not their dates or their layers."""

import hashlib
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor

OUTPUT = "/tcb/content"
MOUNTED = {"/dev", "/proc", "/sys", "/tcb", "/etc/hosts", "/etc/resolv.conf"}


def walk(folder: str) -> list[str]:
    entries = [entry for entry in os.scandir(folder) if entry.path not in MOUNTED]
    return [path for entry in entries for path in (entry.path, *(walk(entry.path) if entry.is_dir(follow_symlinks=False) else ()))]


def describe(path: str) -> tuple[str, int, int, int, str]:
    info, content = os.lstat(path), ""
    if stat.S_ISLNK(info.st_mode):
        content = os.readlink(path)
    elif stat.S_ISREG(info.st_mode):
        with open(path, "rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
    return path, info.st_mode, info.st_uid, info.st_gid, content


def main() -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        listing = json.dumps(list(pool.map(describe, sorted(walk("/")))))
    with open(OUTPUT, "w") as file:
        file.write("sha256:" + hashlib.sha256(listing.encode()).hexdigest())
    epoch = int(os.environ["SOURCE_DATE_EPOCH"])
    for path in (OUTPUT, os.path.dirname(OUTPUT)):
        os.utime(path, (epoch, epoch))


main()
