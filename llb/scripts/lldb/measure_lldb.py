"""In lldb: write its facts to /opt/llvm/facts.json. That this runs at all shows that its Python works."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

import lldb

PREFIX = Path("/opt/llvm")


def build_id(debugger: Any, file: Path) -> str:
    module = debugger.CreateTarget(str(file), None, None, False, lldb.SBError()).GetModuleAtIndex(0)
    return str(module.GetUUIDString()).replace("-", "").lower()


def starts(tool: Path) -> bool:
    """Whether the loader finds all that a program needs."""
    return tool.is_file() and subprocess.run([tool, "--help"], stdin=subprocess.DEVNULL, capture_output=True).returncode != 127


def __lldb_init_module(debugger: Any, _: object) -> None:
    text = lldb.SBStream()
    debugger.GetBuildConfiguration().GetAsJSON(text)
    configuration = {name: entry["value"] for name, entry in json.loads(text.GetData()).items()}
    tools = [tool for tool in sorted(PREFIX.glob("bin/lldb*")) if starts(tool)]
    facts = {
        "llvm_version": re.findall(r"version (\d+\.\d+\.\d+)", debugger.GetVersionString())[0],
        "targets": sorted(configuration.pop("targets")),
        "features": {name: value for name, value in configuration.items() if isinstance(value, bool)},
        "tools": [tool.name for tool in tools],
        "build_ids": {file.name: build_id(debugger, file) for file in (*tools, *sorted(PREFIX.glob("lib/liblldb.so*"))[:1])},
    }
    (PREFIX / "facts.json").write_text(json.dumps(facts, indent=1))
