"""Read the units of the first backtrace while the user looks at the screen."""

import gdb
import gdb_commands

MAX_FRAMES = 16

# gdb also runs posted events while it waits for the program, when a backtrace would fail and abandon a call.
resumed = False


def on_resume(_: object) -> None:
    global resumed
    resumed = True


def read_frames(count: int) -> None:
    """One more frame at a time, so that gdb sees the user's keys in between."""
    if not resumed and count <= MAX_FRAMES and gdb.selected_inferior().pid:
        gdb_commands.run(f"backtrace {count}", quietly=True)
        gdb.post_event(lambda: read_frames(count + 1))


def start() -> None:
    gdb.events.cont.connect(on_resume)
    gdb.events.inferior_call.connect(on_resume)
    gdb.post_event(lambda: read_frames(2))
