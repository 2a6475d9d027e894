"""In gdb: resolve the places in places.json, stop at some, and write what gdb can show to the file that REPORT names."""

import json
import os

import gdb


def resolve(place):
    try:
        sals = [sal for sal in gdb.decode_line(place)[1] or () if sal.symtab and sal.pc]
    except gdb.error:
        return []
    found = []
    for sal in sals:
        block = gdb.block_for_pc(sal.pc)
        while block and not block.function:
            block = block.superblock
        if block:
            name = block.function.name.partition("[abi:")[0].replace("(anonymous namespace)", "").partition("(")[0]
            found.append({"File": os.path.basename(sal.symtab.filename), "Line": sal.line, "Function": name})
    return found


def readable(symbol, frame):
    """The variable has a value, and what it points to has members."""
    try:
        value = symbol.value(frame)
        value.fetch_lazy()
        type_ = value.type.strip_typedefs()
        if type_.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF):
            type_ = type_.target().strip_typedefs()
        return not value.is_optimized_out and (type_.code != gdb.TYPE_CODE_STRUCT or type_.sizeof > 0)
    except gdb.error:
        return False


def variables():
    frame = gdb.selected_frame()
    block = frame.block()
    while not block.function:
        block = block.superblock
    return sorted(s.name for s in block if (s.is_argument or s.is_variable) and not s.name.startswith("__") and readable(s, frame))


with open("places.json") as file:
    asked = json.load(file)
report = {"Places": {place: resolve(place) for place in asked["Places"]}, "Stops": {}}
pending = {name: gdb.Breakpoint(name, qualified=True) for name in asked["Stops"] or ()}
if pending:
    gdb.execute("run -O2 -disable-output loop.ll")
while pending and gdb.selected_inferior().pid:
    for name in [name for name, breakpoint_ in pending.items() if breakpoint_.hit_count]:
        report["Stops"][name] = variables()
        pending.pop(name).delete()
    gdb.execute("continue")
with open(os.environ["REPORT"], "w") as file:
    json.dump(report, file)
os._exit(0)
