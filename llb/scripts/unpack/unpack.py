"""Unpack LLVM's source into /tcb/out, as llvm/ with its neighbours.

    unpack.py ARCHIVE MAJOR [PROJECT...]        MAJOR is 0 to accept any

The archive is the monorepo or LLVM's folder alone, with or without a top folder. /tcb/out/major gets its version.
"""

import re
import subprocess
import sys
from pathlib import Path

OUT = Path("/tcb/out")
# Leaving these out saves most of the time to unpack. libc stays, since LLVM 23 builds its Support library with it.
OTHER_PROJECTS = """
    bolt clang clang-tools-extra compiler-rt cross-project-tests debuginfo-tests flang flang-rt libclc
    libcxx libcxxabi libsycl lld lldb llgo mlir offload openmp orc-rt parallel-libs polly pstl
""".split()


def extract(archive: str, projects: list[str]) -> Path:
    folder = OUT / ".archive"
    folder.mkdir()
    skipped = [f"*/{name}" for name in OTHER_PROJECTS if name not in projects]
    skipped += [f"*/{project}/{part}/*/*" for project in ("llvm", "clang", "libc") for part in ("test", "unittests")]
    excludes = ["--anchored", "--no-wildcards-match-slash", *(f"--exclude={pattern}" for pattern in skipped)]
    result = subprocess.run(["tar", *excludes, "--no-same-owner", "-xf", archive, "-C", folder], stderr=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(f"the source is not a whole tar archive: {result.stderr.splitlines()[0]}")
    return folder


def major_of(llvm: Path) -> str | None:
    for file in (llvm / "CMakeLists.txt", llvm.parent / "cmake/Modules/LLVMVersion.cmake"):
        if file.exists() and (found := re.search(rb"set\(LLVM_VERSION_MAJOR (\d+)\)", file.read_bytes())):
            return found.group(1).decode()
    return None


def main(archive: str, major: str, *projects: str) -> None:
    folder = extract(archive, list(projects))
    marks = [mark for depth in range(4) for mark in sorted(folder.glob("*/" * depth + "lib/Support/CMakeLists.txt"))]
    llvm = next((mark.parents[2] for mark in marks if (mark.parents[2] / "tools/opt").is_dir()), None)
    if llvm is None:
        sys.exit("the archive holds no LLVM source: no folder in it has lib/Support and tools/opt")
    found = major_of(llvm)
    if found and major not in ("0", found):
        sys.exit(f"the archive holds LLVM {found}, not {major}; use --version {found}")
    neighbours = [path for path in llvm.parent.iterdir() if path != llvm] if llvm != folder else []
    llvm.rename(OUT / "llvm")
    for path in neighbours:
        path.rename(OUT / path.name)
    for project in projects:
        if not (OUT / project).is_dir():
            sys.exit(f"the archive has no {project} beside llvm; give the llvm-project archive")
    (OUT / "major").write_text(found or "0")


if __name__ == "__main__":
    main(*sys.argv[1:])
