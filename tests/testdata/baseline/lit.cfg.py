# ruff: noqa: F821
# Runs LLVM's tests with the opt that OPT names. The other tools are the same for every opt.
import os
import tempfile

import lit.formats

config.name = "LLVM"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".ll"]
config.excludes = ["Inputs"]
config.test_exec_root = tempfile.mkdtemp()
config.targets = frozenset(["X86"])
config.targets_to_build = "X86"
config.target_triple = config.host_triple = "x86_64-unknown-linux-gnu"
config.available_features.update(["asserts", "shell", "x86-registered-target", "default_triple"])
config.environment["PATH"] = os.path.dirname(os.environ["OPT"]) + ":" + os.environ["PATH"]
config.environment["LLVM_DISABLE_SYMBOLIZATION"] = "1"
