"""An XML document as a tree. One with a DTD is refused, so no entity is fetched or expanded."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from xml.parsers import expat


@dataclass(eq=False)
class Node:
    kind: str
    order: int = 0
    parent: "Node | None" = None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    """Its own text. A CDATA section is a piece by itself."""
    children: list["Node"] = field(default_factory=list)
    attributes: list["Node"] = field(default_factory=list)

    @property
    def text(self) -> str:
        inner = (piece for it in _descendants(self) if it.kind == "text" for piece in it.pieces)
        return "".join(self.pieces or inner)

    @property
    def local_name(self) -> str:
        return self.name.partition(":")[2] or self.name


class _Builder:
    def __init__(self) -> None:
        self.open, self._orders, self._in_piece = Node("root"), count(1), False

    def add(self, kind: str, name: str, *pieces: str) -> Node:
        node = Node(kind, next(self._orders), self.open, name, list(pieces))
        (self.open.attributes if kind == "attribute" else self.open.children).append(node)
        return node

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self.open = self.add("element", name)
        for key, value in sorted(attributes.items()):
            if key.partition(":")[0] != "xmlns":
                self.add("attribute", key, value)

    def end(self, _: str) -> None:
        self.open = self.open.parent or self.open

    def characters(self, text: str) -> None:
        siblings = self.open.children
        if not siblings or siblings[-1].kind != "text":
            self.add("text", "", text)
        elif self._in_piece:
            siblings[-1].pieces[-1] += text
        else:
            siblings[-1].pieces.append(text)
        self._in_piece = True

    def end_piece(self) -> None:
        self._in_piece = False


def parsed(text: str) -> Node:
    parser, builder = expat.ParserCreate(), _Builder()
    parser.StartDoctypeDeclHandler = _refuse
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.characters
    parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = builder.end_piece
    parser.CommentHandler = lambda it: builder.add("comment", "", it)
    parser.ProcessingInstructionHandler = lambda *it: builder.add("processing-instruction", *it)
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ValueError(f"Invalid XML document: {error}: {text[:200]}") from None
    return builder.open


def _refuse(*_: object) -> None:
    raise ValueError("[NOT_SUPPORTED] An XML document with a DOCTYPE is not supported.")


def _descendants(node: Node) -> Iterator[Node]:
    waiting = node.children[::-1]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.children[::-1]


def _ancestors(node: Node) -> list[Node]:
    return [node.parent, *_ancestors(node.parent)] if node.parent else []


def _siblings(node: Node) -> list[Node]:
    return node.parent.children if node.parent and node.kind != "attribute" else []


def root_of(node: Node) -> Node:
    return [node, *_ancestors(node)][-1]


def _following(node: Node) -> Iterator[Node]:
    later = (it for it in _descendants(root_of(node)) if it.order > node.order)
    return (it for it in later if node not in _ancestors(it))


def _preceding(node: Node) -> list[Node]:
    earlier = (it for it in _descendants(root_of(node)) if it.order < node.order)
    return [it for it in earlier if it not in _ancestors(node)][::-1]


# Each gives the nearest node first.
AXES: dict[str, Callable[[Node], Iterable[Node]]] = {
    "ancestor": _ancestors,
    "ancestor-or-self": lambda node: [node, *_ancestors(node)],
    "attribute": lambda node: node.attributes,
    "child": lambda node: node.children,
    "descendant": _descendants,
    "descendant-or-self": lambda node: [node, *_descendants(node)],
    "following": _following,
    "following-sibling": lambda node: [it for it in _siblings(node) if it.order > node.order],
    "parent": lambda node: [node.parent] if node.parent else [],
    "preceding": _preceding,
    "preceding-sibling": lambda node: [it for it in _siblings(node) if it.order < node.order][::-1],
    "self": lambda node: [node],
}
