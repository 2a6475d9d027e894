"""What the whole machine is doing."""

import os


def busy_seconds() -> float:
    """The CPU time of all processes since the boot. A container sees the host's."""
    with open("/proc/stat") as file:
        user, nice, system, _idle, _waiting, interrupts, soft_interrupts = map(int, file.readline().split()[1:8])
    return (user + nice + system + interrupts + soft_interrupts) / os.sysconf("SC_CLK_TCK")
