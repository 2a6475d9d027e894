"""Print the facts of the LLVM at /opt/llvm as JSON. They come from its files, not from what was asked for."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

BIN = Path("/opt/llvm/bin")
OPT = str(BIN / "opt")


def output(*command: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        sys.exit(f"{' '.join(command)} fails in the image: {result.stderr.strip()}")
    return result.stdout


def config(flag: str) -> list[str]:
    return output(str(BIN / "llvm-config"), flag).split()


def legacy_flags() -> list[str] | None:
    """What opt needs to run a legacy pass, or None if it cannot."""
    for flags in (["-enable-new-pm=0"], []):
        if subprocess.run([OPT, *flags, "-mem2reg", "-disable-output"], input=b"", capture_output=True).returncode == 0:
            return flags
    return None


def has_lines(symbols: str) -> bool:
    """Whether opt's own code has debug information. A release build may have some for the C runtime alone."""
    found = re.search(r"(?m)^(\w+) T main\b", symbols)
    return found is not None and ".cpp:" in output("addr2line", "-e", OPT, found[1])


def main() -> None:
    version = output(OPT, "--version")
    libraries = re.findall(r"=> (\S*/libLLVM\S*)", output("ldd", OPT))
    symbols = output("nm", "--dynamic", "--defined-only", "--no-sort", OPT, *libraries)
    rtti = "_ZTIN4llvm4PassE" in symbols
    assertions = "with assertions" in version
    libcxx = "NSt3__1" in symbols
    stated = config("--cxxflags")
    standard = next((flag.removeprefix("-std=") for flag in stated if flag.startswith("-std=")), "c++17")
    flags = ["-I/opt/llvm/include", f"-std={standard}", *(f for f in stated if f.startswith("-D") and f != "-DNDEBUG")]
    flags += [] if rtti else ["-fno-rtti"]
    # Some of LLVM's classes have more members with assertions, so a plugin must agree with opt.
    flags += ["-UNDEBUG" if assertions else "-DNDEBUG"]
    flags += ["-stdlib=libc++"] if libcxx else [] if "__cxx11" in symbols else ["-D_GLIBCXX_USE_CXX11_ABI=0"]
    tools = sorted(path.name for path in BIN.iterdir() if path.is_file() and os.access(path, os.X_OK))
    borrowed = os.environ["TCB_BORROWED_CLANG"] != "0"
    if borrowed:
        tools = [tool for tool in tools if tool not in ("clang", "clang++")]
    own_clang = [str(BIN / "clang")] if "clang" in tools else []
    notes = {Path(file).name: output("readelf", "--notes", file) for file in (OPT, *libraries, *own_clang)}
    legacy = legacy_flags()
    facts = {
        "llvm_version": re.findall(r"LLVM version (\d+\.\d+\.\d+)", version)[0],
        "debug_info": has_lines(symbols),
        "assertions": assertions,
        "abi_breaking_checks": "_ZN4llvm23EnableABIBreakingChecksE" in symbols,
        "rtti": rtti,
        "cxx_standard": standard,
        "cxx_library": "libc++" if libcxx else "libstdc++",
        "cxx_flags": flags,
        "legacy_passes": legacy is not None,
        "legacy_flags": legacy or [],
        "targets": sorted(config("--targets-built")),
        "tools": tools,
        "build_ids": {name: found for name, text in notes.items() for found in re.findall(r"Build ID: (\w+)", text)},
    }
    if borrowed:
        facts["borrowed_clang"] = re.findall(r"version (\d+\.\d+\.\d+)", output(str(BIN / "clang"), "--version"))[0]
    print(json.dumps(facts, indent=1))


if __name__ == "__main__":
    main()
