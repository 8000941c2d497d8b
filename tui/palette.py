"""What Textual's command palette offers: every key, by its title."""

from functools import partial

from rich.text import Text
from textual.command import DiscoveryHit, Hit, Hits, Provider

from .bindings import BINDINGS, shown_keys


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
