"""Textual's command palette, which offers every key by its title."""

import asyncio
from functools import partial

from rich.text import Text
from textual.command import CommandInput, CommandPalette, DiscoveryHit, Hit, Hits, Provider

from .bindings import BINDINGS, shown_keys
from .prompt import caught_up


class Commands(Provider):
    async def discover(self) -> Hits:
        async for hit in self.search(""):
            yield DiscoveryHit(hit.prompt, hit.command, hit.text)

    async def search(self, query: str) -> Hits:
        """Every word must be in the title, as in the other lists."""
        words = query.lower().split()
        for place, binding in enumerate(each for each in BINDINGS if each.action != "command_palette"):
            if all(word in binding.description.lower() for word in words):
                shown = Text(f"{shown_keys(binding):>13}  {binding.description}")
                yield Hit(1 / (1 + place), shown, partial(self.app.run_action, binding.action), binding.description)


class Palette(CommandPalette):
    def __init__(self) -> None:
        super().__init__([Commands], placeholder="Type to find a command; Esc cancels")

    async def searched(self) -> None:
        """Returns once the list fits all that was typed, so that an Enter in the same burst runs the right entry."""
        line = self.query_one(CommandInput)
        await caught_up(line, *line.ancestors_with_self[:-1])
        await asyncio.gather(*(worker.wait() for worker in self.workers if worker.node is self), return_exceptions=True)
