"""gdb gives a breakpoint on a C++ name a location in each PLT stub for that function too, where there is no source and no argument."""

import gdb


def disable_stubs(breakpoint_: gdb.Breakpoint) -> None:
    if breakpoint_.type != gdb.BP_BREAKPOINT or "@plt" in (breakpoint_.location or ""):
        return
    locations = breakpoint_.locations
    stubs = [location for location in locations if (location.function or "").endswith("@plt")]
    for stub in stubs if len(stubs) < len(locations) else ():
        if stub.enabled:
            stub.enabled = False


def install() -> None:
    gdb.events.breakpoint_created.connect(disable_stubs)
    gdb.events.breakpoint_modified.connect(disable_stubs)
