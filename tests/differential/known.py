"""Recognizes the known differences that docs/spark-answers.md lists. Any other fails the test."""

import math
import re

from differential.families import gathered

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[Ee][+-]?\d+)?")
_BAD_PATTERN = re.compile("which Spark does not allow|is not a valid regular expression")
# Spark finds out only when it runs that it cannot sort or group a type.
_REJECTED_LATE = re.compile(
    "DATATYPE_CANNOT_ORDER|cannot generate (comparison|equality) code", re.I
)
_CRASH = re.compile(
    r"INTERNAL_ERROR|java\.lang\.(NullPointer|ClassCast)Exception|scala\.MatchError"
    r"|key not found: \w+#\d+"
)
_OVERFLOW = re.compile("is out of range Int64|exceeds the representable")
_INEXACT = gathered("INEXACT") | {"ln", "log10", "exp", "pow", "stddev", "stddev_pop", "variance"}
_LAST_DIGITS_OF_BIG = 4 * math.ulp(2.0**63)
_VARYING = gathered("VARYING")


def varies(source):
    return "unix_timestamp()" in source or not _VARYING.isdisjoint(_called(source))


def is_inexact(source):
    return not _INEXACT.isdisjoint(_called(source))


def crashed(theirs):
    """Spark failed by a fault of its own, and so has no answer to compare with."""
    return _CRASH.search(theirs.get("message", "")) is not None


def is_known(source, theirs, ours):
    if " on t.where(" in source and _OVERFLOW.search(ours.get("message", "")):
        return True  # Sail also computes the rows that the filter leaves out
    if _BAD_PATTERN.search(ours.get("message", "")):
        return set(map(str, theirs.get("rows", ["failed"]))) == {"None"}  # no value met the pattern
    if "error" in ours:
        return False
    if _REJECTED_LATE.search(theirs.get("message", "")):
        return True
    if "error" in theirs:
        return False
    if theirs["types"] != ours["types"] or len(theirs["rows"]) != len(ours["rows"]):
        return False
    pairs = [pair for pair in zip(theirs["rows"], ours["rows"], strict=True) if pair[0] != pair[1]]
    return all(_is_known_pair(source, one, other) for one, other in pairs)


def has_cancelled_mean(source, theirs, ours):
    """A query's mean of the largest and the least BIGINT, of which the last digits are left."""
    if "avg(" not in source or "big" not in source or "error" in theirs or "error" in ours:
        return False
    if any(theirs[part] != ours[part] for part in ("names", "types")):
        return False
    (exact, doubles), (our_exact, our_doubles) = map(_without_doubles, (theirs, ours))
    return exact == our_exact and is_near(doubles, our_doubles, 1e-9, _LAST_DIGITS_OF_BIG)


def _without_doubles(answer):
    """The other columns in some fixed order of the rows, and the doubles in the same."""
    at = {index for index, kind in enumerate(answer["types"]) if kind == "double"}
    rows = sorted(
        (str([it for index, it in enumerate(row) if index not in at]), [str(row[i]) for i in at])
        for row in answer["rows"]
    )
    return [row[0] for row in rows], [row[1] for row in rows]


def _is_known_pair(source, spark, assay):
    def uses(pattern):
        return re.search(pattern, source) is not None

    if _has_one_more_digit(spark, assay):
        return True
    if uses(r"\b(try_)?(sum|avg|mean|sum_distinct)\(") and uses("wide|big") and spark is None:
        return True  # Spark's running total overflowed on the way
    if uses(r"(avg[xy]?|mean)\(.*(big|ceil|floor)") and is_near(
        spark, assay, 1e-9, _LAST_DIGITS_OF_BIG
    ):
        return True  # the largest and the least BIGINT cancel out, and their last digits are left
    if uses(r"any_value\(.* FILTER .* OVER "):
        return True  # Spark leaves the filter out
    if uses("percentile_approx|approx_percentile") and (
        is_near(spark, assay, 1e-15) or uses("wide") or "nan" in f"{spark}{assay}"
    ):
        return True  # Spark's estimate is held as a double
    if uses(r"(?i)AS float\)|cast\('float'\)") and is_near(spark, assay, 2e-7):
        return True  # Spark skips a cast of a whole number to FLOAT that it then widens
    if (uses("try_add") and uses(r" \+ ")) or (uses("try_multiply") and uses(r" \* ")):
        return None in (spark, assay)  # Spark merges them into one that wraps
    return is_inexact(source) and _is_inexact_pair(source, spark, assay)


def _is_inexact_pair(source, spark, assay):
    if not {"hash", "xxhash64"}.isdisjoint(_called(source)):
        return True  # of a double whose last digits differ
    if {str(spark).lstrip("-"), str(assay).lstrip("-")} == {"nan", "inf"}:
        # The order of the values decides how their products overflow.
        return re.search(r"DISTINCT|covar_|regr_", source) is not None
    return is_near(spark, assay, 1e-9, 1e-12)


def _has_one_more_digit(spark, assay):
    """Java 17 prints some doubles with more digits than it takes to tell them from the next."""
    pairs = zip(*(_NUMBER.findall(str(it)) for it in (spark, assay)), strict=False)
    is_long = all(one == other or len(one) > max(len(other), 16) for one, other in pairs)
    return "E" in str(spark) and is_long and is_near(spark, assay, 0.0)


def _called(source):
    return re.findall(r"(\w+)\(", source)


def is_near(spark, assay, share, amount=0.0):
    """Equal but for the last digits of the numbers in them."""
    texts = str(spark), str(assay)
    pairs = zip(*map(_NUMBER.findall, texts), strict=False)
    return _NUMBER.sub("0", texts[0]) == _NUMBER.sub("0", texts[1]) and all(
        math.isclose(float(one), float(other), rel_tol=share, abs_tol=amount)
        for one, other in pairs
    )
