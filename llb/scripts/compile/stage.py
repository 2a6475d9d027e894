"""Copy from the build folder to /tcb/out all that the image needs to be whole without it."""

import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import light_symbols
import opt_in_library

PREFIX = Path("/opt/llvm")
OUT = Path("/tcb/out")


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(destination):
        shutil.copy(source, destination, follow_symlinks=False)


def copy_with_target(path: Path) -> None:
    copy(path, OUT / path)
    if path.is_symlink():
        copy_with_target(path.with_name(path.readlink().name))


def debug_files() -> set[Path]:
    """The split DWARF of every object, and each file that was read to make one."""
    listing = subprocess.run(["ninja", "-f", "fast.ninja", "-t", "deps"], check=True, stdout=subprocess.PIPE, text=True)
    files: set[Path] = set()
    for line in set(listing.stdout.splitlines()):
        if line.startswith(" "):
            files.add(Path(os.path.abspath(line.strip())))
        elif line:
            made = Path(line.partition(": #deps")[0]).absolute()
            files.update(made.parent.glob(f"{made.stem}.*dwo"))
    return {file for file in files if file.is_relative_to(PREFIX) and file.suffix != ".pch"}


def drop_inline_symbols(binary: Path) -> None:
    """Most ELF symbols name inline functions, which DWARF names too. gdb would demangle them all at each start."""
    table = subprocess.run(["readelf", "--wide", "--syms", binary], check=True, stdout=subprocess.PIPE, text=True).stdout
    if names := re.findall(r" FUNC +LOCAL +HIDDEN +\d+ (_Z\S+\n)", table):
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines(names)
            file.flush()
            subprocess.run(["objcopy", f"--strip-symbols={file.name}", binary], check=True)


def licences() -> None:
    """A published image passes LLVM on, and so must carry its terms."""
    source = PREFIX / "src"
    for file in [*source.glob("*/LICENSE.TXT"), *source.glob("llvm/lib/Support/COPYRIGHT.*")]:
        copy(file, OUT / "share/licenses" / file.relative_to(source))


def lldb(tools: list[str]) -> None:
    for path in [*(Path("bin", tool) for tool in tools), *Path("lib").glob("liblldb.so*")]:
        copy_with_target(path)
    shutil.copytree("lib/python3", OUT / "lib/python3", symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))


def copy_debug_file(file: Path) -> None:
    destination = OUT / file.relative_to(PREFIX)
    # objcopy refuses the .dwo of an empty unit.
    if file.suffix != ".dwo" or file.stat().st_size < 4096:
        copy(file.resolve(), destination)
        return
    # Split DWARF is mostly mangled names, and shrinks to a seventh. zlib is what every LLVM's symbolizer reads.
    destination.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--compress-debug-sections=zlib", file, destination], check=True)


def llvm(tools: list[str], jobs: int) -> None:
    components = ["llvm-headers", "cmake-exports"]
    programs = [Path("bin", tool) for tool in tools if tool != "opt"]
    if "clang" in tools:
        components += ["clang-resource-headers", "clang-headers", "clang-cmake-exports"]
        programs.append(Path("bin/clang++"))
    for path in [*programs, *Path("lib").glob("libLLVM*.so*")]:
        copy_with_target(path)
    for component in components:
        subprocess.run(["cmake", "--install", ".", "--prefix", OUT, "--component", component], check=True, stdout=subprocess.DEVNULL)
    library = next(OUT.glob("lib/libLLVM*.so*")).resolve()
    if "CMAKE_BUILD_TYPE:STRING=Debug" in Path("CMakeCache.txt").read_text():
        with ThreadPoolExecutor(jobs) as pool:
            tasks = [pool.submit(light_symbols.write, library.relative_to(OUT), OUT / "lib/debug/opt.light")]
            if "clang" in tools:
                tasks.append(pool.submit(light_symbols.write, Path("bin/clang").resolve(), OUT / "lib/debug/clang.light"))
            tasks += [pool.submit(drop_inline_symbols, path.resolve()) for path in (library, *OUT.glob("bin/clang"))]
            tasks += [pool.submit(copy_debug_file, file) for file in debug_files()]
        for task in tasks:
            task.result()
    opt_in_library.install(library, OUT / "bin/opt")
