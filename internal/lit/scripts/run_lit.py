"""Run the toolchain's lit on the tests that tcb has chosen.

    run_lit.py PLAN LIT-ARGUMENT...

PLAN is a JSON file, which driver.go defines. This script takes over lit's discovery of tests, which is the same function in every
version, so that it can adjust each test before lit runs it.
"""

import contextlib
import copy
import json
import os
import re
import signal
import sys
import threading
from pathlib import Path
from typing import Any

sys.path.insert(0, os.path.dirname(os.path.realpath("/opt/llvm/bin/lit")))

import lit.discovery  # type: ignore[import-not-found]
import lit.Test  # type: ignore[import-not-found]
from lit.main import main  # type: ignore[import-not-found]

HERE = Path(__file__).parent
PLAN = json.loads(Path(sys.argv.pop(1)).read_text())
UNSAFE = re.compile(r"[^\w./+-]", re.ASCII)
# Where a suite's configuration may find LLVM's programs.
TOOL_DIR = rf"(?<![\w./-])(?:/opt/llvm/bin|{re.escape(os.path.realpath('/opt/llvm/bin'))}|/usr/bin)/+"

find_tests = lit.discovery.find_tests_for_inputs


def descendants(pid: int) -> list[int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b")")[2].split()[1])
    found = [pid]
    for known in found:
        found += [child for child, parent in parents.items() if parent == known]
    return found[1:]


class Format:
    """A suite's own test format, with a timeout. lit's timeout needs psutil, which the image lacks."""

    def __init__(self, inner: Any, aliases: dict[str, str]) -> None:
        self.inner, self.aliases = inner, aliases

    def execute(self, test: Any, lit_config: Any) -> Any:
        ended, expired = threading.Event(), threading.Event()

        def end_late_test() -> None:
            # Each of lit's workers runs one test at a time, so all processes below it are this test's.
            while not ended.wait(0.1 if expired.is_set() else PLAN["Timeout"] or None):
                expired.set()
                for pid in descendants(os.getpid()):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)

        timer = threading.Thread(target=end_late_test, daemon=True)
        timer.start()
        try:
            result = self.inner.execute(test, lit_config)
        finally:
            ended.set()
            timer.join()
        if isinstance(result, tuple):
            result = lit.Test.Result(*result)
        if expired.is_set():
            result.code = lit.Test.TIMEOUT
        for alias, path in self.aliases.items():
            result.output = result.output.replace(alias, path)
        return result


def within(path: str, dirs: list[str]) -> bool:
    return any(Path(path).is_relative_to(d) for d in dirs)


def discover(lit_config: Any, options: tuple[Any, ...]) -> list[Any]:
    """Load the configured suites, then the other suites, and then the files that no suite holds."""
    tests: list[Any] = []
    loaded: list[str] = []
    load_config = lit_config.load_config

    def record_load(config: Any, path: str) -> Any:
        loaded.append(os.path.dirname(os.path.realpath(path)))
        return load_config(config, path)

    def is_new(path: str) -> bool:
        return path not in loaded and not within(path, list({test.suite.source_root for test in tests}))

    lit_config.load_config = record_load
    for suite in PLAN["Sites"] or []:
        known = {test.suite.exec_root for test in tests}
        # A suite holds the suites in its subdirectories too.
        tests += [test for test in find_tests(lit_config, [suite], *options) if test.suite.exec_root not in known]
    for suite in PLAN["Suites"] or []:
        if is_new(suite):
            tests += find_tests(lit_config, [suite], *options)
    del lit_config.load_config
    files = [path for path in PLAN["Files"] or [] if is_new(path)]
    lit_config.params["tcb_suffixes"] = {os.path.splitext(path)[1] for path in files}
    tests += find_tests(lit_config, [f"{HERE}/suite{path}" for path in files], *options)
    return [test for test in tests if within(test.getSourcePath(), PLAN["Paths"])]


def shell_safe(path: str, link: Path, aliases: dict[str, str]) -> str:
    """lit pastes paths into RUN lines unquoted, so a path with a space or a quote is replaced by a link to it."""
    if not UNSAFE.search(path):
        return path
    link.symlink_to(path)
    aliases[str(link)] = path
    return str(link)


def adjust(test: Any, own_dir: Path) -> list[str]:
    """Give a test tcb's programs and substitutions, and return its RUN lines as a script that updates tests needs them."""
    config = test.config = copy.copy(test.config)
    path = test.getSourcePath()
    search = [PLAN["Wrappers"], config.environment.get("PATH"), os.environ["PATH"]]
    config.environment = config.environment | {name: os.environ[name] for name in PLAN["Variables"]}
    config.environment |= {"PATH": ":".join(filter(None, search)), "TCB_TEST": test.getFullName()}
    config.available_features = {*config.available_features, *PLAN["Features"]}

    own_dir.mkdir(parents=True)
    aliases: dict[str, str] = {}
    safe_name = UNSAFE.sub("_", os.path.basename(path))
    file = shell_safe(path, own_dir / f"file-{safe_name}", aliases)
    directory = shell_safe(os.path.dirname(path), own_dir / "directory", aliases)
    # A suite's own substitutions come first, so they win. lit adds its own, such as %s, after these.
    shared = [*config.substitutions, *map(tuple, PLAN["Substitutions"]), ("%[Sp]", directory)]
    wrapped = "|".join(map(re.escape, os.listdir(PLAN["Wrappers"])))
    config.substitutions = [*shared, ("%s", file), (rf"{TOOL_DIR}(?=(?:{wrapped})(?![\w.+-]))", PLAN["Wrappers"] + "/")]
    if UNSAFE.search(test.getExecPath()):
        config.substitutions += [("%t", f"{own_dir}/{safe_name}.tmp"), ("%T", str(own_dir))]
    config.test_format = Format(config.test_format, aliases)
    if not PLAN["ListOnly"] or not os.path.isfile(path):
        return []
    lines = [line for line in Path(path).read_text(errors="replace").split("\n") if "RUN:" in line]
    for pattern, value in shared:
        if "%" in pattern:
            lines = [re.sub(pattern, str(value), line) for line in lines]
    return [re.sub(TOOL_DIR, "", line) for line in lines]


def find_chosen_tests(lit_config: Any, _inputs: list[str], *options: Any) -> list[Any]:
    tests = discover(lit_config, options)
    for index, suite in enumerate(dict.fromkeys(test.suite for test in tests)):
        # The name sets a test apart in the results, and two suites may have the same.
        suite.config.name = f"suite{index}"
        if not within(suite.exec_root, [PLAN["BuildDir"]]):
            suite.exec_root = f"{PLAN['Output']}/suite{index}"
            os.makedirs(suite.exec_root)
    listing = []
    for index, test in enumerate(tests):
        runs = adjust(test, Path(PLAN["Output"], str(index)))
        listing.append({"ID": test.getFullName(), "Path": test.getSourcePath(), "Runs": runs, "OwnSuite": test.suite.source_root != "/"})
    Path(PLAN["Listing"]).write_text(json.dumps(listing))
    if PLAN["ListOnly"] or not tests:
        sys.exit(0)
    return tests


if __name__ == "__main__":
    lit.discovery.find_tests_for_inputs = find_chosen_tests
    main()
