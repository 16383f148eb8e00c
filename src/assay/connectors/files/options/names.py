"""Which options each format takes, and what becomes of those that Assay does not act on."""

from collections.abc import Mapping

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
    maxCachedFiles discardCachedInputRatio compression samplingRatio maxColumns maxCharsPerColumn
    inputBufferSize columnPruning ignoreChanges ignoreDeletes skipChangeCommits path
    databricks.serviceCredential enableDateTimeParsingFallback"""
_READER = """
    pathGlobFilter fileNamePattern modifiedAfter modifiedBefore recursiveFileLookup basePath
    ignoreCorruptFiles ignoreMissingFiles timeZone rescuedDataColumn readerCaseSensitive
    mode columnNameOfCorruptRecord multiLine encoding charset dateFormat timestampFormat
    timestampNTZFormat locale lineSep header sep delimiter quote escape nullValue emptyValue
    nanValue positiveInf negativeInf comment skipRows enforceSchema inferSchema preferDate
    ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace primitivesAsString inferTimestamp
    allowSingleQuotes allowComments allowUnquotedFieldNames allowUnquotedControlChars
    allowNonNumericNumbers wholeText quoteAll escapeQuotes datetimeRebaseMode int96RebaseMode"""

_ONLY_AS = {
    "cleanSource": ("off",),
    "singleVariantColumn": (),
    "prefersDecimal": ("false",),
    "dropFieldIfAllNull": ("false",),
    "allowNumericLeadingZeros": ("false",),
    "allowBackslashEscapingAnyCharacter": ("false",),
    "unescapedQuoteHandling": ("stop_at_delimiter",),
    "charToEscapeQuoteEscaping": ("\\",),
}
_SAME_AS = {"delimiter": "sep", "charset": "encoding", "filenamepattern": "pathglobfilter"}
_PREFIX = "cloudfiles."

_LOADER_NAMES = (_LOADER + _LOADER_IGNORED).split()
_READER_NAMES = [*(_READER + _IGNORED).split(), *_ONLY_AS]
_KNOWN = {name.lower() for name in _LOADER_NAMES + _READER_NAMES}
_LOADER_ONLY = {name.lower() for name in _LOADER.split()} - {"cleansource"}


def checked(options: Mapping[str, str], reader: str) -> dict[str, str]:
    """The options under one lower-case name each, without the `cloudFiles.` prefix."""
    given = {key.lower(): str(value) for key, value in options.items() if value is not None}
    lax = given.get(_PREFIX + "validateoptions", given.get("validateoptions", "")).lower()
    plain = {}
    for key, value in options.items():
        name = key.lower().removeprefix(_PREFIX)
        known = name in _KNOWN or name.startswith(("fs.", "resourcetag."))
        if not known and (name, reader) != ("schema", "read_files") and lax != "false":
            raise CodeError(f"Unknown option `{key}`.", hint=_hint(key, reader))
        # Spark's own readers take no notice of Auto Loader's options.
        if value is not None and (reader in ("cloudfiles", "read_files") or not _is_loaders(key)):
            plain[name] = str(value)
    for name, allowed in _ONLY_AS.items():
        if name.lower() in plain and plain[name.lower()].lower() not in allowed:
            raise UnsupportedError(f"The option `{name}` = {plain[name.lower()]} is not supported.")
    for other, name in _SAME_AS.items():
        if other in plain:
            plain.setdefault(name, plain[other])
    return plain


def _is_loaders(key: str) -> bool:
    return key.lower().startswith(_PREFIX) or key.lower() in _LOADER_ONLY


def _hint(key: str, reader: str) -> str:
    if key.lower().startswith("sep"):
        return nearest("sep", _READER_NAMES)
    if reader != "cloudfiles":
        return nearest(key, _READER_NAMES + (_LOADER_NAMES if reader == "read_files" else []))
    # The prefix is the same for all, and would make any two names look alike.
    hint = nearest(key.rpartition(".")[2], _LOADER_NAMES + _READER_NAMES)
    for name in _LOADER_NAMES:
        hint = hint.replace(f"`{name}`", f"`cloudFiles.{name}`")
    return hint
