"""dbtop's commands in this process, for tests that run hundreds on small files."""

import contextlib
import importlib
import io
import json
from typing import NamedTuple

from dbtop.model.errors import DbtopError


class Result(NamedTuple):
    out: str
    said: str
    refusal: str | None

    @property
    def records(self):
        assert self.refusal is None, self.refusal
        return [json.loads(line) for line in self.out.splitlines()]


def command(name, *arguments):
    out, said, refusal = io.StringIO(), io.StringIO(), None
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(said):
        try:
            assert importlib.import_module(f"dbtop.cli.{name}").run(list(map(str, arguments))) == 0
        except DbtopError as error:
            refusal = str(error)
    return Result(out.getvalue(), said.getvalue(), refusal)


def replayed(*arguments):
    return command("replay", *arguments, "--format", "json").records
