"""Choosing the range of the Load view, and another to compare it with."""

from ...model.errors import DbtopError
from ...model.profile.rows import OF_TOTALS
from ..controller import Controller
from ..pages.catalogue import RANGE_PAGES, STACK_PAGES
from ..ranges import STEPS_S, chart_window, range_text
from .moving import show


def _open(controller: Controller) -> None:
    focus = controller.ui.focus
    controller.ui.change(is_since_start=False)
    if focus.page not in RANGE_PAGES and not focus.has_range_stacks:
        show(controller, "load")


def select(controller: Controller, start: float, end: float) -> None:
    _open(controller)
    first, last = controller.feed.view.extent
    end = min(end, last)
    if end <= max(start, first):
        raise DbtopError("Nothing was recorded in that time.")
    controller.ui.change(seconds=max(1.0, end - start))
    controller.feed.seek(end + (controller.shown.tick.interval_s or 1) / 2)


def select_all(controller: Controller) -> None:
    window = chart_window(controller.shown)
    select(controller, max(window.start, controller.feed.view.extent[0] - 1), window.end)


def double(controller: Controller, times: int) -> None:
    start, end = controller.shown.period
    _set_length(controller, (end - start) * 2.0**times)


def widen(controller: Controller, columns: int) -> None:
    start, end = controller.shown.period
    _set_length(controller, end - start + columns * chart_window(controller.shown).step_s)


def _set_length(controller: Controller, seconds: float) -> None:
    _open(controller)
    first, last = controller.feed.view.extent
    controller.ui.change(seconds=float(max(1, round(min(seconds, max(10, last - first + 1))))))


def zoom(controller: Controller, levels: int) -> None:
    """It skips every other step, and goes out no further than all there is."""
    _open(controller)
    window, (start, end) = chart_window(controller.shown), controller.shown.period
    step_s = max(window.finest_s, STEPS_S[max(0, min(len(STEPS_S) - 1, STEPS_S.index(window.step_s) + 2 * levels))])
    controller.ui.change(step_s=step_s if step_s < window.widest_s else None)
    if end - start > (most_s := step_s * (window.columns // 2)) and levels < 0:
        controller.ui.change(seconds=float(most_s))


def toggle_since_start(controller: Controller) -> None:
    ui, focus = controller.ui, controller.ui.focus
    if not (focus.is_since_start or ui.is_live or controller.shown.tick.totals):
        raise DbtopError("This recording has no totals at this time. `a` selects all that the chart shows.")
    only = tuple(pair for pair in focus.only if pair[0] in ("statement", "schema", "table"))
    show(controller, "statement" if focus.page == "statement" else "load")
    by = ui.focus.by if ui.focus.by in OF_TOTALS else "statement"
    ui.change(is_since_start=not focus.is_since_start, is_comparing=False, only=only, by=by)


def keep_base(controller: Controller) -> None:
    context, ui = controller.shown, controller.ui
    if ui.focus.page in RANGE_PAGES or ui.focus.has_range_stacks:
        ui.reference = None
        ui.change(base=context.period)
        controller.tell(f"Kept {range_text(*context.period)} as the base. Select another range, and press c.")
    elif context.tally:
        ui.reference = context.tally.copy()
        controller.tell("Kept as the base. Press c to compare another sample with it.")
    else:
        raise DbtopError("There is no sample to keep. Press s to take one.")


def compare(controller: Controller) -> None:
    ui, focus = controller.ui, controller.ui.focus
    if focus.page in STACK_PAGES or (ui.reference and focus.page not in RANGE_PAGES):
        return show(controller, "comparison")
    show(controller, "load")
    return ui.change(is_comparing=not (focus.page == "load" and focus.is_comparing), is_since_start=False)
