"""The graph behind a handle, and the statements that compute it."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum

from cuboiddb._quoting import quote_name

# Well within what the parser allows.
_DEEPEST_NESTING = 100
# How the names of this package's own variables start.
TEMPORARY = "_cuboiddb_"


class Role(Enum):
    """What cells mean as a subscript. The value is the function that selects by them."""

    MASK = "keep"
    POSITIONS = "take"


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A step of an expression. Its text can be an operand of anything, without more brackets."""

    # Text, and between it the nodes that are operands.
    parts: "tuple[str | Node, ...]"
    # Of a node without parts: the value that travels as a parameter.
    value: object = None
    # Without one it is no subscript: 1 and 0 could be positions, or true and false.
    role: Role | None = None
    # Of the stored matrix or the variable that it is.
    name: str | None = None

    @property
    def operands(self) -> "list[Node]":
        return [part for part in self.parts if isinstance(part, Node)]


def text(*parts: str | Node, role: Role | None = None) -> Node:
    return Node(parts, role=role)


def named(name: str) -> Node:
    return Node((quote_name(name),), name=name)


def parameter(value: object) -> Node:
    return Node((), value)


def call(function: str, /, *arguments: Node, **named_arguments: Node) -> Node:
    """The names go into the text as they are: those that a user chose must be quoted."""
    parts: list[str | Node] = []
    for argument in arguments:
        parts += [", ", argument]
    for name, argument in named_arguments.items():
        parts += [", ", f"{name} => ", argument]
    return text(f"{function}(", *parts[1:], ")")


class Program:
    """An expression as text, whose length is in proportion to the number of its nodes.

    A node that is used twice, or lies deep, gets a temporary name.
    """

    def __init__(self, root: Node) -> None:
        self.parameters: dict[str, object] = {}
        self.definitions: list[tuple[str, str]] = []
        nodes = _operands_first(root)
        uses = Counter(operand for node in nodes for operand in node.operands)
        texts: dict[Node, str] = {}
        depths: dict[Node, int] = {}
        for node in nodes:
            texts[node] = self._spell(node, texts)
            depths[node] = 1 + max((depths[operand] for operand in node.operands), default=0)
            # A call without operands, such as that of a procedure, may differ each time.
            is_computed = node.operands or len(node.parts) > 1
            if (is_computed and uses[node] > 1) or depths[node] >= _DEEPEST_NESTING:
                name = f"{TEMPORARY}{len(self.definitions) + 1}"
                self.definitions.append((name, texts[node]))
                texts[node], depths[node] = name, 0
        self.result = texts[root]

    def select(self, *items: str) -> str:
        """Selects the result, or else these formulas of it, in which `{}` stands for it."""
        definitions, result = self.definitions, self.result
        if items:
            definitions, result = [*definitions, (f"{TEMPORARY}0", result)], f"{TEMPORARY}0"
        bindings = ",\n     ".join(f"{name} AS ({value})" for name, value in definitions)
        selected = ", ".join(item.format(result) for item in items or ["{}"])
        return f"WITH {bindings}\nSELECT {selected}" if bindings else f"SELECT {selected}"

    def assign(self, start: str) -> str:
        """One statement that completes `start`, which is such as `LET x =`."""
        return f"{start} {self.select() if self.definitions else self.result}"

    def _spell(self, node: Node, texts: dict[Node, str]) -> str:
        if node.parts:
            return "".join(texts[part] if isinstance(part, Node) else part for part in node.parts)
        name = f"p{len(self.parameters) + 1}"
        self.parameters[name] = node.value
        return f"${name}"


def _operands_first(root: Node) -> list[Node]:
    """Each node once. A loop builds graphs that are too deep for recursion."""
    ordered: dict[Node, None] = {}
    pending = [root]
    while pending:
        missing = [operand for operand in pending[-1].operands if operand not in ordered]
        if missing:
            pending += reversed(missing)
        else:
            ordered[pending.pop()] = None
    return list(ordered)
