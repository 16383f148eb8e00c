"""Orders tables by what they read, and gathers those that are published together."""

from collections.abc import Iterable, Mapping, Set
from graphlib import TopologicalSorter

Reads = Mapping[str, frozenset[str]]


def in_order(needs: Reads) -> list[str]:
    # Sorted, so that the order is the same in every process.
    graph = {name: sorted(inputs) for name, inputs in needs.items()}
    return list(TopologicalSorter(graph).static_order())


def with_dependents(names: Set[str], needs: Reads) -> set[str]:
    more = {name for name, inputs in needs.items() if inputs & names} - names
    return with_dependents({*names, *more}, needs) if more else set(names)


def unbuilt_inputs(names: Set[str], needs: Reads, built: Set[str]) -> set[str]:
    """A table cannot be updated before those that it reads exist."""
    missing = {need for name in names for need in needs.get(name, ()) if need not in built}
    return missing | unbuilt_inputs(missing, needs, built) if missing else set()


def groups_of(order: list[str], needs: Reads, audited: Iterable[frozenset[str]]) -> list[list[str]]:
    """Landing tables one by one, then each set of derived tables that reads or audits connect."""
    derived = {name for name in order if needs[name]}
    groups: list[set[str]] = []
    for linked in [*({name, *needs[name]} for name in order if name in derived), *audited]:
        if members := derived & linked:
            joined = [group for group in groups if group & members]
            groups = [*(group for group in groups if group not in joined), members.union(*joined)]
    landing = [[name] for name in order if name not in derived]
    ordered = [[name for name in order if name in group] for group in groups]
    return landing + sorted(ordered, key=lambda group: order.index(group[0]))
