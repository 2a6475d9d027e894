"""Build a pass, find what it holds and read its input, as far as the request asks.

    prepare.py REQUEST        prints the answer as JSON; messages go to stderr

internal/pass/prepare.go describes both.
"""

import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

sys.path.insert(0, os.path.dirname(__file__))

import compile_files
import find_passes
import native
import read_input
from common import MADE, Failure, digest, locked

Json = dict[str, Any]


def build(source: Json) -> tuple[list[str], list[dict[str, object]]]:
    kind, paths, defines, flags = source["kind"], source["paths"], source["defines"] or [], source["flags"] or []
    if kind == "plugin":
        return paths, []
    work = f"{MADE}/passes/{digest(source, os.getcwd() if flags else '')}"
    with locked(work):
        if kind == "files":
            return compile_files.build(work, paths, [*flags, *(f"-D{define}" for define in defines)])
        import compile_project

        return {"cmake": compile_project.build_cmake, "make": compile_project.build_make}[kind](work, paths[0], defines, flags)


def in_background(job: Callable[[], Any]) -> Callable[[], Any]:
    """Start a job. The returned function waits for its result."""
    outcome: list[Any] = []

    def work() -> None:
        try:
            outcome.append(job())
        except Exception as error:
            outcome.append(error)

    def result() -> Any:
        thread.join()
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return result


def prepare(request: Json) -> Json:
    """Raises Failure."""
    if request.get("colour"):
        os.environ["TCB_COLOUR"] = "1"
    if not request.get("input"):
        paths, commands = build(request["source"])
        return {"plugins": [{"path": path} for path in paths], "commands": commands}
    ir = in_background(lambda: read_input.prepare(request["input"], request["input_form"]))
    printer = in_background(lambda: native.library("ir_printer") if request.get("debug") else "")
    paths, commands = build(request["source"])
    return {"plugins": find_passes.find(paths, request["passes"] or []), "input": ir(), "commands": commands, "printer": printer()}


def main() -> None:
    try:
        answer = prepare(json.loads(sys.argv[1]))
    except find_passes.LoadFailure as failure:
        answer = {"error": str(failure), "unloadable": failure.plugin}
    except (Failure, OSError) as failure:
        answer = {"error": str(failure)}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
