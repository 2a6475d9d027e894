"""Build a CMake or Make project as it is, with the compiler shim in place of its compiler."""

import glob
import json
import os
import re
import shlex
import shutil
import sys

from common import CACHE, MADE, PREFIX, SCRIPTS, Failure, digest, facts, locked, read, run, say, write

SHIMS = MADE + "/shims"
MAX_COPY_BYTES, MAX_COPY_FILES = 2 << 30, 200_000
LLVM_VARIABLES = ["LLVM_HOME", "LLVM_ROOT", "LLVM_INSTALL_DIR", "LT_LLVM_INSTALL_DIR", "LLVM_PREFIX", "LLVM_PATH"]
JOBS = str(len(os.sched_getaffinity(0)))


def environment() -> dict[str, str]:
    """An environment in which every usual name of a compiler, and of llvm-config, is this toolchain's."""
    with locked(SHIMS):
        if not os.path.exists(SHIMS + "/whole"):
            shim = f"exec python3 -IS -X pycache_prefix={CACHE}/bytecode {SCRIPTS}/python/compiler_shim.py"
            programs = dict.fromkeys(["cc", "gcc", "clang"], f"{shim} c") | dict.fromkeys(["c++", "g++", "clang++"], f"{shim} c++")
            for name, command in (programs | {"llvm-config": f"exec {PREFIX}/bin/llvm-config"}).items():
                for suffix in ["", *(f"-{n}" for n in range(7, 31))]:
                    write(f"{SHIMS}/{name}{suffix}", f'#!/bin/sh\n{command} "$@"\n')
                    os.chmod(f"{SHIMS}/{name}{suffix}", 0o755)
            write(SHIMS + "/whole", "")
    return os.environ | dict.fromkeys(LLVM_VARIABLES, PREFIX) | {"PATH": f"{SHIMS}:{os.environ['PATH']}", "CC": "cc", "CXX": "c++"}


def logged_commands(work: str) -> list[dict[str, object]]:
    entries = [json.loads(read(path)) for path in sorted(glob.glob(work + "/commands/*.json"))]
    return [entry for entry in entries if os.path.exists(entry["file"])]


def configure(project: str, tree: str, defines: list[str], cxx_flags: list[str]) -> None:
    say("configuring with CMake")
    shutil.rmtree(tree, ignore_errors=True)
    options = {name: PREFIX for name in LLVM_VARIABLES} | {
        "LLVM_DIR": PREFIX + "/lib/cmake/llvm",
        "CMAKE_BUILD_TYPE": "Debug",
        "CMAKE_PROJECT_INCLUDE": SCRIPTS + "/cmake/project.cmake",
        "CMAKE_CXX_FLAGS": shlex.join(cxx_flags),
    }
    if not re.search(rb"(?im)^\s*(find_package|project)\s*\(", read(project + "/CMakeLists.txt")):
        options["TCB_PROJECT"], project = project, SCRIPTS + "/cmake/in_tree"
    command = ["cmake", "-G", "Ninja", "-S", project, "-B", tree, "-Wno-dev", "--no-warn-unused-cli"]
    result = run([*command, *(f"-D{k}={v}" for k, v in options.items()), *(f"-D{d}" for d in defines)], env=environment())
    if result.returncode == 0:
        write(tree + "/configured", "")
        return
    errors = result.stdout[max(0, result.stdout.find("CMake Error")) :]
    wanted = re.search(r'package "LLVM" that [a-z ]+ requested version (?:range )?"(\d+)([^"]*)"', " ".join(errors.split()))
    if wanted:
        raise Failure(
            f"the project asks for LLVM {wanted[1]}{wanted[2]}, and this toolchain is LLVM {facts()['llvm_version']}; "
            f"use --toolchain llvm-{wanted[1]}-debug or llvm-{wanted[1]}-packaged"
        )
    sys.stderr.write(errors)
    raise Failure(f"CMake cannot configure the project for LLVM {facts()['llvm_version']}; its own options go in -D NAME=VALUE")


def build_cmake(work: str, project: str, defines: list[str], cxx_flags: list[str]) -> tuple[list[str], list[dict[str, object]]]:
    tree = work + "/build"
    if not os.path.exists(tree + "/configured"):
        configure(project, tree, defines, cxx_flags)
    env = environment() | {"TCB_COMMAND_LOG": work + "/commands"}
    # An edit to the CMake files may add or remove a plugin.
    if (result := run(["ninja", "-C", tree, "build.ninja"], env=environment())).returncode:
        os.remove(tree + "/configured")
        configure(project, tree, defines, cxx_flags)
    listing = run(["ninja", "-C", tree, "-t", "targets", "all"]).stdout
    plugins = re.findall(r"(?m)^(.*): CXX_(?:MODULE|SHARED)_LIBRARY_LINKER", listing)
    if not plugins:
        raise Failure("the project makes no shared library; a plugin is add_library(NAME MODULE …) or add_llvm_pass_plugin(NAME …)")
    if "no work to do" not in run(["ninja", "-C", tree, "-n", *plugins]).stdout:
        say("compiling the project")
        result = run(["ninja", "-C", tree, "--quiet", "-j", JOBS, *plugins], env=env)
        sys.stderr.write(re.sub(r"(?m)^(FAILED: .*\n.*|ninja: .*)\n", "", result.stdout) or result.stdout * bool(result.returncode))
        if result.returncode:
            raise Failure("the project does not compile")
    return [os.path.join(tree, plugin) for plugin in plugins], logged_commands(work)


def survey(project: str) -> dict[str, list[int]]:
    """The project's files, without hidden folders and without what an earlier build on the host left."""
    files: dict[str, list[int]] = {}
    size = 0
    for parent, folders, names in os.walk(project):
        folders[:] = [f for f in folders if not f.startswith(".")]
        for name in names + [f for f in folders if os.path.islink(os.path.join(parent, f))]:
            path = os.path.join(parent, name)
            if re.search(r"\.(o|so|dylib|a|d|gch|pch)$|^compile_commands\.json$", name) or not os.path.exists(path):
                continue
            stat = os.stat(path)
            files[os.path.relpath(path, project)] = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
            size += stat.st_size
            if size > MAX_COPY_BYTES or len(files) > MAX_COPY_FILES:
                raise Failure(
                    f"a Make project is built in a copy, which may have {MAX_COPY_BYTES >> 30} GiB and {MAX_COPY_FILES} files; "
                    "give the pass's own folder, or its C++ files"
                )
    return files


def refresh_copy(project: str, copy: str, files: dict[str, list[int]], known: dict[str, list[int]]) -> None:
    changed = [name for name in files if files[name] != known.get(name)]
    # Few Makefiles track headers or themselves, so only an edit to a C++ file builds incrementally.
    if not known or known.keys() - files.keys() or not all(name.endswith((".cpp", ".cc", ".cxx")) for name in changed):
        shutil.rmtree(copy, ignore_errors=True)
        changed = list(files)
        for parent, folders, _ in os.walk(project):
            folders[:] = [f for f in folders if not f.startswith(".")]
            os.makedirs(os.path.join(copy, os.path.relpath(parent, project)), exist_ok=True)
    for name in changed:
        source = os.path.join(project, name)
        if os.path.isdir(source):
            os.symlink(os.path.realpath(source), os.path.join(copy, name))
        elif os.path.isfile(source):
            shutil.copy(source, os.path.join(copy, name))


def build_make(work: str, project: str, defines: list[str], cxx_flags: list[str]) -> tuple[list[str], list[dict[str, object]]]:
    copy = f"{work}/copy-{digest(project)}"
    files, known = survey(project), json.loads(read(work + "/built.json") or "{}")
    if files != known:
        say("compiling the project")
        write(work + "/built.json", "")
        refresh_copy(project, copy, files, known)
        env = environment() | {"TCB_COMMAND_LOG": work + "/commands", "TCB_COPY": copy, "TCB_ORIGINAL": project}
        variables = [f"CXX={shlex.join(['c++', *cxx_flags])}", "CC=cc", f"LLVM_CONFIG={PREFIX}/bin/llvm-config", *defines]
        result = run(["make", "--silent", "--no-print-directory", "-C", copy, *variables], env=env)
        sys.stderr.write(result.stdout.replace(copy, project))
        if result.returncode:
            raise Failure("the project does not compile")
        write(work + "/built.json", json.dumps(files))
    plugins = sorted(p for p in glob.glob(copy + "/**/*.so", recursive=True) if os.path.realpath(p) == p)
    if not plugins:
        raise Failure("make's default goal makes no .so file in the project's folder; put the plugin's rule first")
    return plugins, logged_commands(work)
