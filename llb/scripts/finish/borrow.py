"""Give the LLVM at /opt/llvm what it lacks, from Debian's packages: a clang, and the profile and sanitizer runtimes.

borrow.py CLANG-MAJOR RUNTIMES-MAJOR        0 borrows nothing
"""

import platform
import subprocess
import sys
from pathlib import Path

BIN = Path("/opt/llvm/bin")


def link(path: Path, target: Path) -> None:
    if target.exists() and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)


def borrow_clang(major: str) -> None:
    packaged = Path(f"/usr/lib/llvm-{major}")
    for name in ("clang", "clang++"):
        link(BIN / name, packaged / "bin" / name)
    # From 19 on, Debian's libLLVM has the name of the toolchain's own, which the loader prefers. clang looks here first.
    for library in Path("/usr/lib").glob(f"*-linux-gnu/libLLVM.so.{major}.*"):
        link(packaged / "lib" / library.name, library)


def borrow_runtimes(major: str) -> None:
    # Some packages have a second resource directory, which is nearly empty.
    profile = min(Path(f"/usr/lib/llvm-{major}/lib/clang").glob(f"*/lib/*/libclang_rt.profile-{platform.machine()}.a")).resolve()
    packaged = profile.parents[2]
    printed = subprocess.run([BIN / "clang", "-print-resource-dir"], check=True, stdout=subprocess.PIPE, text=True).stdout
    resources = Path(printed.strip()).resolve()
    for part in ("lib", "share", "include/sanitizer", "include/fuzzer", "include/profile"):
        link(resources / part, packaged / part)
    if resources != packaged and not resources.is_relative_to("/opt/llvm"):
        # The borrowed clang's own profile runtime writes a format that this LLVM's llvm-profdata refuses.
        replaced = resources / profile.relative_to(packaged)
        replaced.unlink()
        replaced.symlink_to(profile)


def main(clang: str, runtimes: str) -> None:
    if clang != "0":
        borrow_clang(clang)
    if runtimes != "0":
        borrow_runtimes(runtimes)
    # Debian's sanitizer runtimes look for a symbolizer under a name with their own version.
    for packaged in Path("/usr/lib").glob("llvm-[0-9]*"):
        link(Path("/usr/bin", packaged.name.replace("llvm", "llvm-symbolizer")), BIN / "llvm-symbolizer")


if __name__ == "__main__":
    main(*sys.argv[1:])
