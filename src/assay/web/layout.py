"""Places the pipeline's graph, from left to right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from types import SimpleNamespace

from grandalf.graphs import Edge, Graph, Vertex
from grandalf.layouts import SugiyamaLayout

from assay.monitoring.history.flow_graph import FlowEdge

WIDTH, HEIGHT = 216, 68
_ACROSS, _DOWN, _MARGIN = 76, 20, 6

Point = tuple[float, float]


@dataclass
class Route:
    flow: FlowEdge
    points: list[Point] = field(default_factory=list)

    def setpath(self, points: Iterable[Point]) -> None:
        """The layout calls this with the centres of the nodes, and the points between."""
        self.points = sorted((across, down) for down, across in points)

    def stops(self) -> list[Point]:
        half = WIDTH / 2
        return [(x + side, y) for x, y in self.points for side in (-half, half)][1:-1]

    def path(self) -> str:
        stops = self.stops()
        curves = (
            f"C{(x + to_x) / 2:.0f},{y:.0f} {(x + to_x) / 2:.0f},{to_y:.0f} {to_x:.0f},{to_y:.0f}"
            for (x, y), (to_x, to_y) in pairwise(stops)
        )
        return f"M{stops[0][0]:.0f},{stops[0][1]:.0f} {' '.join(curves)}"

    def label_at(self) -> Point:
        (x, y), (to_x, to_y) = self.stops()[:2]
        return (x + to_x) / 2, (y + to_y) / 2


@dataclass
class Picture:
    corners: dict[str, Point] = field(default_factory=dict)
    routes: list[Route] = field(default_factory=list)
    width: float = 0
    height: float = _MARGIN


def picture_of(names: Iterable[str], flows: Sequence[FlowEdge]) -> Picture:
    vertices = {name: Vertex(name) for name in names}
    for vertex in vertices.values():
        vertex.view = SimpleNamespace(w=HEIGHT, h=WIDTH)  # the layout runs from the top down
    # The layout takes one edge for each pair of nodes.
    edges = []
    for flow in {(flow.source, flow.target): flow for flow in flows}.values():
        edges.append(Edge(vertices[flow.source], vertices[flow.target]))
        edges[-1].view = Route(flow)
    picture = Picture()
    for component in sorted(Graph(vertices.values(), edges).C, key=lambda one: -len(one.sV)):
        layout = SugiyamaLayout(component)
        layout.xspace, layout.yspace = _DOWN, _ACROSS
        layout.init_all()
        layout.draw()
        centres = {vertex.data: vertex.view.xy[::-1] for vertex in component.sV}
        _add(picture, centres, [edge.view for edge in component.sE])
    return picture


def _add(picture: Picture, centres: dict[str, Point], routes: list[Route]) -> None:
    """Below what the picture has."""
    points = [*centres.values(), *(point for route in routes for point in route.points)]
    xs, ys = [x for x, _ in points], [y for _, y in points]
    left, top = _MARGIN - min(xs), picture.height - min(ys)
    picture.corners |= {name: (x + left, y + top) for name, (x, y) in centres.items()}
    for route in routes:
        route.points = [(x + left + WIDTH / 2, y + top + HEIGHT / 2) for x, y in route.points]
    picture.routes += routes
    picture.width = max(picture.width, max(xs) + left + WIDTH + _MARGIN)
    picture.height = max(ys) + top + HEIGHT + _DOWN
