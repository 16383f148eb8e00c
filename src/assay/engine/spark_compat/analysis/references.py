"""Finds the column that a name, a `df["x"]` or a star means."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.engine.spark_compat.analysis.context import Analysis
from assay.engine.spark_compat.analysis.frames import Attribute, Frame
from assay.engine.spark_compat.analysis.nodes import Node
from assay.errors import CodeError, UnknownColumnError, nearest
from assay.logical.names import split_name
from assay.logical.tree import Expression

_PATTERN = re.compile(r"(?:(.+)\.)?`(.+)`", re.DOTALL)


class Found(NamedTuple):
    column: Attribute
    used: int
    """How many parts of the name lead to the column. The others are fields in it."""
    origin: Node | None = None
    """Where it has to be carried up from, if the relation itself does not have it."""


def find(
    name: Expression.UnresolvedAttribute, frame: Frame, context: Analysis, *, missing: bool = False
) -> Found | None:
    """With `missing`, also among the columns that steps just below have left out."""
    parts = split_name(name.unparsed_identifier)
    if not parts:
        return None
    if name.HasField("plan_id"):
        return _of_dataframe(parts, context.frames.get(name.plan_id, ()), frame, context, missing)
    for level in _levels(frame, missing):
        if found := _by_name(parts, level):
            return found if level is frame or found.origin else found._replace(origin=level.node)
    return None


def leftmost(name: Expression.UnresolvedAttribute, frame: Frame, context: Analysis) -> Found | None:
    """Where both sides of a join stem from `a`, `drop(a.x)` takes the column of the left."""
    if not name.HasField("plan_id"):
        return find(name, frame, context)
    parts, sources = split_name(name.unparsed_identifier), context.frames.get(name.plan_id, ())
    found = (_of_dataframe(parts, [it], frame, context, missing=False) for it in sources)
    return next(filter(None, found), None)


def unknown(written: str, frame: Frame) -> UnknownColumnError:
    name = ".".join(split_name(written))
    known = [it.name for it in frame.columns if not it.name.startswith("__")]
    hint = nearest(name, known)
    if frame.named(name):
        hint = "It belongs to an unrelated DataFrame, or a later step has replaced it."
    return UnknownColumnError(f"There is no column `{name}`.", hint=hint)


def members(star: Expression, frame: Frame, context: Analysis) -> list[Found] | None:
    """The columns of a star or a pattern. None if it stands for the fields of a struct."""
    if star.HasField("unresolved_regex"):
        return _matching(star.unresolved_regex.col_name, frame)
    target = star.unresolved_star
    if target.HasField("plan_id"):
        for source in sorted(context.frames.get(target.plan_id, ()), key=lambda it: it.depth):
            found = [_identified(it, 1, frame, missing=False) for it in source.columns]
            if all(found):
                return [it for it in found if it]
        raise CodeError('`df["*"]` names columns that this DataFrame no longer has.')
    path = split_name(target.unparsed_target)[:-1]
    if not path:
        return [Found(it, 1) for it in frame.columns]
    label = path[-1].lower()
    found_here = [Found(it, 1, origin) for it, origin in frame.hidden if it.qualifier == label]
    found_here += [Found(it, 1) for it in frame.columns if it.qualifier == label]
    return found_here if found_here and (len(path) == 1 or not frame.named(path[0])) else None


def _matching(written: str, frame: Frame) -> list[Found]:
    quoted = _PATTERN.fullmatch(written)
    if quoted is None:
        if (found := _by_name(split_name(written), frame)) is None:
            raise unknown(written, frame)
        return [found]
    label, pattern = (quoted[1] or "").lower(), quoted[2]
    try:
        matches = re.compile(pattern, re.IGNORECASE | re.ASCII).fullmatch
    except re.error as error:
        raise CodeError(f"`colRegex` cannot take {pattern!r}: {error}.") from None
    return [
        Found(it, 1) for it in frame.columns if matches(it.name) and label in ("", it.qualifier)
    ]


def _levels(frame: Frame, missing: bool) -> Iterator[Frame]:
    level: Frame | None = frame
    while level:
        yield level
        level = level.below if missing and not level.is_boundary else None


def _by_name(parts: Sequence[str], frame: Frame) -> Found | None:
    """A qualifier goes before a struct of its name. A schema and a catalog may precede it."""
    for used in (2, 1, 3, 4):
        if used > len(parts):
            continue
        label, name = parts[used - 2].lower() if used > 1 else "", parts[used - 1].lower()
        found = [Found(it, used) for it in frame.named(name) if label in ("", it.qualifier)] or [
            Found(it, used, origin)
            for it, origin in frame.hidden
            if label and (it.qualifier, it.name.lower()) == (label, name)
        ]
        if found:
            return _only(found, parts)
    return None


def _of_dataframe(
    parts: Sequence[str], sources: Sequence[Frame], frame: Frame, context: Analysis, missing: bool
) -> Found | None:
    """In `a.join(a.filter(...))`, `a.x` means the side that is `a` itself.

    A column that was left out, such as the second key of a USING join, yields to one on its left.
    The key of an aggregate of `a` yields to the rows of `a`.
    """
    found: dict[tuple[bool, int], list[Found]] = {}
    for source in sources:
        own = _by_name(parts, source)
        here = own and _identified(own.column, own.used, frame, missing=missing)
        if here and not (here.origin and found):
            rank = here.column.identity in context.grouped, source.depth
            found.setdefault(rank, []).append(here)
    return _only(found[min(found)], parts) if found else None


def _identified(column: Attribute, used: int, frame: Frame, *, missing: bool) -> Found | None:
    for level in _levels(frame, missing):
        for same in level.named(column.name):
            if same.identity == column.identity:
                return Found(same, used, None if level is frame else level.node)
    identity = column.identity
    for hidden, origin in frame.hidden:
        if hidden.identity == identity:
            return Found(hidden, used, origin)
    while (identity := frame.stand_ins.get(identity, -1)) >= 0:
        if changed := frame.identified(identity):
            return Found(changed, used)
    return None


def _only(found: Sequence[Found], parts: Sequence[str]) -> Found:
    if len({it.column.identity for it in found}) > 1:
        raise CodeError(
            f"Column `{'.'.join(parts)}` is ambiguous.",
            hint="Give each side of the join an alias, and put it before the name.",
        )
    return found[0]
