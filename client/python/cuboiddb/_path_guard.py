"""Keeps a server from reading or writing files that the user did not name."""

import re
from collections.abc import Container

_LONGEST_PATH = 4096

# Comments and quoted names are matched too, so that a quote inside one starts no string.
_TOKEN = re.compile(
    r"""--[^\n]* | /\*.*?(?:\*/|\Z) | "[^"]*+"? | '(?P<string>(?:[^']++|'')*+)(?P<closed>')?""",
    re.DOTALL | re.VERBOSE,
)


class PathGuard:
    """Remembers a connection's string literals, since a procedure may use one long afterwards."""

    def __init__(self) -> None:
        self._literals: set[str] = set()

    def admit_literals(self, script: str) -> None:
        for token in _TOKEN.finditer(script):
            if token["closed"] and len(token["string"]) < _LONGEST_PATH:
                self._literals.add(token["string"].replace("''", "'"))

    def check(self, path: str, parameters: Container[str]) -> None:
        if path not in self._literals and path not in parameters:
            raise PermissionError("the client did not send this path as a string or a parameter")
