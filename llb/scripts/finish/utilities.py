"""Install lit and the scripts that update tests from /tcb/source, as commands in /opt/llvm/bin."""

import re
import shutil
from pathlib import Path

SOURCE = Path("/tcb/source/llvm")
# tidy.sh compiles the modules under /usr/share/*/python.
HOME = Path("/usr/share/llvm-utils/python")
BIN = Path("/opt/llvm/bin")


def install(file: Path) -> Path:
    copy = HOME / file.relative_to(SOURCE / "utils")
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Old versions name an interpreter, python, that Debian no longer has.
    copy.write_bytes(re.sub(rb"\A#!.*", b"#!/usr/bin/python3", file.read_bytes()))
    return copy


def add_command(name: str, script: Path) -> None:
    script.chmod(0o755)
    (BIN / name).unlink(missing_ok=True)
    (BIN / name).symlink_to(script)


def main() -> None:
    for module in [*SOURCE.glob("utils/lit/lit/**/*.py"), *SOURCE.glob("utils/UpdateTestChecks/*.py")]:
        install(module)
    for script in SOURCE.glob("utils/update_*_checks.py"):
        add_command(script.name, install(script))
    if (lit := SOURCE / "utils/lit/lit.py").exists():
        for name in ("lit", "llvm-lit"):
            add_command(name, install(lit))
        for licence in SOURCE.glob("LICENSE.TXT"):
            shutil.copy(licence, HOME.parent)
        # With this, add_lit_testsuite() works in a project outside LLVM's tree.
        for config in BIN.parent.glob("lib/cmake/llvm/LLVMConfig.cmake"):
            with config.open("a") as file:
                file.write(f'set(LLVM_EXTERNAL_LIT {BIN}/llvm-lit CACHE STRING "Command used to spawn lit")\n')
    # CMake uses llvm-ar with clang wherever it finds one, and then needs the matching ranlib.
    if (BIN / "llvm-ar").exists() and not (BIN / "llvm-ranlib").exists():
        (BIN / "llvm-ranlib").symlink_to("llvm-ar")


if __name__ == "__main__":
    main()
