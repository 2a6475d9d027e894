"""The precompiled headers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tier:
    """A precompiled header. Its list of includes is pch/NAME.txt."""

    name: str
    parent: str | None
    # The folders of the build tree whose libraries use it.
    folders: str
    # The library whose flags it takes, and whose generated headers it waits for.
    model: str


TIERS = [
    Tier("support", None, r"lib/|tools/(clang/lib|lldb)/", "LLVMSupport"),
    Tier("object", "support", r"lib/(BinaryFormat|DebugInfo|DW\w+|InterfaceStub|MCA?|Obj\w+|Remarks|TextAPI|XRay)/", "LLVMMC"),
    # No library stops at this tier. A debugger reads a whole unit to find one type, so this small one has the types of a backtrace.
    Tier("core", "object", r"$", "LLVMCore"),
    Tier(
        "ir",
        "core",
        r"(lib/(IR\w*|Analysis|Transforms|Passes|Bitcode|AsmParser|Linker|LTO|FuzzMutate|Frontend|ExecutionEngine|ProfileData|SandboxIR)"
        r"|tools/opt)/",
        "LLVMCore",
    ),
    Tier("codegen", "ir", r"lib/(CodeGen|Target)/", "LLVMCodeGen"),
    Tier("ast", "support", r"tools/clang/lib/(AST|Analysis|Edit|Index)/|tools/lldb/source/Plugins/\w+/Clang/", "clangAST"),
    Tier("sema", "ast", r"tools/clang/lib/(Sema|Parse|Serialization|Frontend)/", "clangSema"),
    Tier("irgen", "ast", r"tools/clang/lib/CodeGen/", "clangCodeGen"),
    Tier("lldb", "support", r"tools/lldb/source/(?!Host/|Utility/|Plugins/\w+/Clang/)", "lldbTarget"),
]
