"""Print the IR of a C or C++ file, for a toolchain that has no clang of its own."""

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))

from common import SCRATCH, Failure, read, say
from read_input import compile_source

try:
    compile_source(sys.argv[1], SCRATCH + "/input.ll")
except Failure as failure:
    say(str(failure))
    sys.exit(1)
sys.stdout.buffer.write(read(SCRATCH + "/input.ll"))
