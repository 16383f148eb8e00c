"""Java's names of time zones, such as `EDT` and `Pacific Time`, for the pattern letter `z`."""

from datetime import timedelta
from functools import cache
from importlib.resources import files

from assay.engine.spark_compat.rowwise import moments

# Python counts winter as the exception here, and Java summer.
_WINTER_TIME = ("Europe/Dublin", "Eire", "Africa/Casablanca", "Africa/El_Aaiun")


def name_at(instant: int, zone: str, full: bool) -> str:
    if (names := _names_by_zone().get(zone)) is None:
        return zone
    clock = moments.clock_at(instant, moments.required_zone(zone))
    ahead = clock.utcoffset() if zone in _WINTER_TIME else clock.dst()
    return names[2 * ((ahead or timedelta()) > timedelta()) + (not full)]


def zone_meant(text: str, full: bool | None) -> str:
    """In any letter case. With `full` as None, only a zone's own id counts. Empty if it is none."""
    if found := _zones_by_name(full).get(text.lower()):
        return found
    is_offset = text.upper().startswith(("+", "-", "UT", "GMT")) or text in "Zz"
    return text.upper() if is_offset else ""


@cache
def _lines() -> list[list[list[str]]]:
    lines = files(__package__).joinpath("zone_names.txt").read_text("utf-8").splitlines()
    return [[part.split("|") for part in line.split(";")] for line in lines if line[0] != "#"]


@cache
def _names_by_zone() -> dict[str, list[str]]:
    return {zone: names for names, _, zones in _lines() for zone in zones}


@cache
def _zones_by_name(full: bool | None) -> dict[str, str]:
    found = {zone.lower(): zone for zone in _names_by_zone()}
    for names, meant, _ in _lines() if full is not None else ():
        found |= {names[at].lower(): meant[at] for at in range(not full, 6, 2)}
    return found
