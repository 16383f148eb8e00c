"""Which options a read of files takes, and what becomes of those that Assay does not act on."""

from collections.abc import Mapping

from assay.connectors.files.formats.registry import FORMATS
from assay.connectors.files.options.read_options import AUTO_LOADERS
from assay.errors import CodeError, UnsupportedError, nearest

# These concern hosting, pacing or writing, and change no row. Auto Loader's come first.
_LOADER_IGNORED = """
    schemaLocation useNotifications useManagedFileEvents useIncrementalListing backfillInterval
    maxFilesPerTrigger maxBytesPerTrigger maxFileAge fetchParallelism pathRewrites resourceTag
    region queueUrl queueName connectionString resourceGroup subscriptionId tenantId clientId
    clientSecret projectId client clientEmail privateKey privateKeyId subscription awsAccessKey
    awsSecretKey roleArn roleExternalId roleSessionName stsEndpoint listOnStart"""
_LOADER = """
    format inferColumnTypes schemaHints schemaEvolutionMode includeExistingFiles allowOverwrites
    partitionColumns validateOptions cleanSource useStrictGlobber"""
_IGNORED = """
    checkpointLocation mergeSchema overwriteSchema badRecordsPath latestFirst fileNameOnly
    maxCachedFiles discardCachedInputRatio compression samplingRatio ignoreChanges ignoreDeletes
    skipChangeCommits path databricks.serviceCredential enableDateTimeParsingFallback"""
_READER = """
    pathGlobFilter fileNamePattern modifiedAfter modifiedBefore recursiveFileLookup basePath
    ignoreCorruptFiles ignoreMissingFiles timeZone rescuedDataColumn readerCaseSensitive
    mode columnNameOfCorruptRecord encoding charset dateFormat timestampFormat
    timestampNTZFormat locale lineSep nanValue positiveInf negativeInf preferDate"""

_ONLY_AS = {"cleanSource": ("off",), "singleVariantColumn": ()}
_SAME_AS = {"charset": "encoding", "filenamepattern": "pathglobfilter"}
_PREFIX = "cloudfiles."

_LOADER_NAMES = (_LOADER + _LOADER_IGNORED).split()
_LOADER_ONLY = {name.lower() for name in _LOADER.split()} - {"cleansource"}


def checked(options: Mapping[str, str], reader: str) -> dict[str, str]:
    """The options under one lower-case name each, without the `cloudFiles.` prefix."""
    given = {key.lower(): str(value) for key, value in options.items() if value is not None}
    lax = given.get(_PREFIX + "validateoptions", given.get("validateoptions", "")).lower()
    names, plain = {name.lower() for name in _LOADER_NAMES + _reader_names()}, {}
    for key, value in options.items():
        name = key.lower().removeprefix(_PREFIX)
        known = name in names or name.startswith(("fs.", "resourcetag."))
        if not known and (name, reader) != ("schema", "read_files") and lax != "false":
            raise CodeError(f"Unknown option `{key}`.", hint=_hint(key, reader))
        # Spark's own readers take no notice of Auto Loader's options.
        if value is not None and (reader in AUTO_LOADERS or not _is_loaders(key)):
            plain[name] = str(value)
    for name, allowed in _restricted().items():
        if name.lower() in plain and plain[name.lower()].lower() not in allowed:
            raise UnsupportedError(f"The option `{name}` = {plain[name.lower()]} is not supported.")
    for other, name in _SAME_AS.items():
        if other in plain:
            plain.setdefault(name, plain[other])
    return plain


def _restricted() -> Mapping[str, tuple[str, ...]]:
    return _ONLY_AS | {k: v for each in FORMATS.values() for k, v in each.only_as.items()}


def _reader_names() -> list[str]:
    """As in Spark, a read also accepts the options of the other formats."""
    own = (name for each in FORMATS.values() for name in each.option_names.split())
    return [*(_READER + _IGNORED).split(), *own, *_restricted()]


def _is_loaders(key: str) -> bool:
    return key.lower().startswith(_PREFIX) or key.lower() in _LOADER_ONLY


def _hint(key: str, reader: str) -> str:
    if key.lower().startswith("sep"):
        return nearest("sep", _reader_names())
    if reader != "cloudfiles":
        return nearest(key, _reader_names() + (_LOADER_NAMES if reader == "read_files" else []))
    # The prefix is the same for all, and would make any two names look alike.
    hint = nearest(key.rpartition(".")[2], _LOADER_NAMES + _reader_names())
    for name in _LOADER_NAMES:
        hint = hint.replace(f"`{name}`", f"`cloudFiles.{name}`")
    return hint
