"""The keys, as data. Help and the command palette are made from this."""

from typing import NamedTuple

_SHOWN = {"escape": "Esc", "enter": "Enter", "pageup": "PgUp", "pagedown": "PgDn", " ": "space", "ctrl+p": "^P"}


class Action(NamedTuple):
    keys: tuple[str, ...]
    title: str
    command: str
    """A method of `Controller`, then its arguments."""

    @property
    def shown_keys(self) -> list[str]:
        return [_SHOWN.get(key, key) for key in self.keys[:2]]


ACTIONS = (
    Action(("0", "o"), "Overview", "open overview"),
    Action(("1",), "Disks, with one device's curve and history", "open disks"),
    Action(("2",), "Redo, with sizing advice", "open redo"),
    Action(("3",), "Stacks, as pt-pmp lists them", "open stacks"),
    Action(("4",), "Connections and blockers", "open connections"),
    Action(("5", "v"), "Findings with all their evidence, notes and marks", "open findings"),
    Action(("f",), "Flame graph", "open flame"),
    Action(("t",), "Top functions", "open functions"),
    Action(("c",), "Compare this sample with the base", "open comparison"),
    Action(("b",), "Keep this sample as the base for comparing", "keep_reference"),
    Action(("s",), "Take one stack sample", "sample 0"),
    Action(("S",), "Sample stacks for 10 s", "sample 10"),
    Action(("C",), "Start or stop sampling continuously", "sample_continuously"),
    Action(("p",), "Choose the process to sample", "choose_target"),
    Action(("d",), "Take a sample with another dumper, such as gdb", "choose_dumper"),
    Action(("/",), "Filter by text; in stacks also by state:D, wait:lock or thread:ib_log", "ask_filter"),
    Action(("i",), "Show or fold what is idle", "toggle_idle"),
    Action(("e",), "Export the stacks or this tick to a file", "choose_export"),
    Action(("y",), "Copy the KILL statement, the stack or the findings", "copy"),
    Action((" ",), "Pause or go on; collection never stops", "toggle_pause"),
    Action(("left", "h", ","), "One tick back", "sideways -1"),
    Action(("right", "l", "."), "One tick on", "sideways 1"),
    Action(("<",), "A minute back", "skip -60"),
    Action((">",), "A minute on", "skip 60"),
    Action(("[",), "Jump to the previous finding or mark", "jump -1"),
    Action(("]",), "Jump to the next finding or mark", "jump 1"),
    Action(("L",), "Back to live, or to the end of the recording", "go_to_end"),
    Action(("+", "="), "Replay faster", "change_speed 2"),
    Action(("-",), "Replay slower", "change_speed 0.5"),
    Action(("m",), "Put a mark with a note on the timeline", "ask_mark"),
    Action(("w",), "Save the last 15 minutes as a recording", "save"),
    Action(("down", "j"), "Down", "move 1"),
    Action(("up", "k"), "Up", "move -1"),
    Action(("pagedown", "ctrl+d", "ctrl+f"), "A page down", "move 15"),
    Action(("pageup", "ctrl+u", "ctrl+b"), "A page up", "move -15"),
    Action(("g", "home"), "To the top", "move -100000"),
    Action(("G", "end"), "To the bottom", "move 100000"),
    Action(("enter",), "From a stack to its queries and back, or zoom the flame graph", "enter"),
    Action(("escape", "backspace"), "Clear the filter, zoom out, or go back", "back"),
    Action(("P",), "Choose another local server", "choose_server"),
    Action(("T",), "Choose a theme", "choose_theme"),
    Action(("M",), "Turn the mouse off or on; off lets the terminal select text", "toggle_mouse"),
    Action((":", "ctrl+p"), "Command palette", "choose_command"),
    Action(("?", "f1"), "Help", "open help"),
    Action(("q", "ctrl+c", "ctrl+q"), "Quit", "quit"),
)
BY_KEY = {key: action for action in ACTIONS for key in action.keys}
