"""Make LLVM's component libraries stand for the one shared library.

A plugin that links LLVMCore gets a second copy of LLVM's options, and opt aborts.
With each archive replaced by a linker script, the same link line gives a plugin that loads.
"""

import re
from pathlib import Path

LIB = Path("/opt/llvm/lib")
# The image has only some of the programs that the CMake package lists.
EXISTENCE_CHECK = re.compile(r"^list\(APPEND _(cmake_)?import_check_.*$", re.M | re.I)
COMPONENT_LINKS = re.compile(r'(add_library\(LLVM\w+ STATIC IMPORTED\)\s+set_target_properties\([^)]*?INTERFACE_LINK_LIBRARIES )"[^"]*"')


def replace_clang_archives() -> None:
    """A clang plugin takes clang's code from the process that loads it: from libclang-cpp, or else from clang itself."""
    shared = next((path for path in sorted(LIB.glob("libclang-cpp.so*")) if path.exists()), None)
    for file in LIB.glob("cmake/clang/ClangTargets*.cmake"):
        text = EXISTENCE_CHECK.sub("", file.read_text())
        file.write_text(text)
        for name in re.findall(r"/(libclang\w+\.a)\b", text):
            (LIB / name).write_text(f"INPUT({shared})\n" if shared else "/* clang exports this code. */\n")


def main() -> None:
    replace_clang_archives()
    shared = next((path for path in sorted(LIB.glob("libLLVM[-.]*so*")) if path.exists() and "-C." not in path.name), None)
    archives = {path.name for path in LIB.glob("libLLVM*.a")}
    for file in LIB.glob("cmake/llvm/LLVMExports*.cmake"):
        text = EXISTENCE_CHECK.sub("", file.read_text())
        if shared:
            text = COMPONENT_LINKS.sub(r'\1"LLVM"', text)
        file.write_text(text)
        archives.update(re.findall(r"/(libLLVM\w+\.a)\b", text))
    if shared is None:
        return
    for name in archives:
        (LIB / name).write_text(f"INPUT({shared})\n")
    # llvm-config and build files use both spellings, and the build makes only one.
    version = re.findall(r"define LLVM_VERSION_MAJOR (\d+)", (LIB.parent / "include/llvm/Config/llvm-config.h").read_text())
    for name in ("libLLVM.so", *(f"libLLVM-{major}.so" for major in version)):
        if not (LIB / name).is_symlink() and not (LIB / name).exists():
            (LIB / name).symlink_to(shared.name)


if __name__ == "__main__":
    main()
