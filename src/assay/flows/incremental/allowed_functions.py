"""The functions that a materialized view may call and still refresh incrementally, in lower case.

Each gives the same result whenever it is given the same values. One that is random, or that reads
anything but its arguments, does not belong here. The clock functions do, because `logical/clock.py`
gives them a value, and tells when a view must be refreshed for it.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SCALAR = _names("""
    ! != % & * + - . / < << <= <=> <> = == > >= >> >>> ^ | || ~ and between div equal_null in mod
    negate negative not or positive

    assert_true case coalesce greatest if iff ifnull isnan isnotnull isnull least nanvl nullif
    nullifzero nvl nvl2 raise_error typeof when zeroifnull

    bigint binary boolean date decimal double float int smallint string timestamp tinyint

    abs acos acosh asin asinh atan atan2 atanh bin bit_count bit_get bround cbrt ceil ceiling conv
    cos cosh cot csc degrees e exp expm1 factorial floor getbit hypot ln log log10 log1p log2 pi
    pmod pow power radians rint round sec shiftleft shiftright shiftrightunsigned sign signum sin
    sinh sqrt tan tanh try_add try_divide try_mod try_multiply try_subtract width_bucket

    ascii bit_length btrim char char_length character_length chr concat concat_ws
    contains elt endswith find_in_set format_number format_string ilike initcap instr lcase left
    len length levenshtein like locate lower lpad ltrim luhn_check mask octet_length overlay
    position printf quote regexp regexp_count regexp_extract regexp_extract_all regexp_instr
    regexp_like regexp_replace regexp_substr repeat replace reverse right rlike rpad rtrim
    sentences soundex space split split_part startswith substr substring substring_index to_char
    to_number to_varchar translate trim try_to_number ucase upper

    aes_decrypt base64 crc32 decode encode hash hex is_valid_utf8 make_valid_utf8 md5 parse_url sha
    sha1 sha2 to_binary try_aes_decrypt try_parse_url try_to_binary try_url_decode
    try_validate_utf8 unbase64 unhex url_decode url_encode validate_utf8 xxhash64

    add_months convert_timezone date_add date_diff date_format date_from_unix_date date_part
    date_sub date_trunc dateadd datediff datepart day dayname dayofmonth dayofweek dayofyear extract
    from_unixtime from_utc_timestamp hour last_day make_date make_dt_interval make_interval
    make_timestamp make_timestamp_ltz make_timestamp_ntz make_ym_interval minute month monthname
    months_between next_day quarter second timestamp_micros timestamp_millis timestamp_seconds
    timestampadd timestampdiff to_date to_timestamp to_timestamp_ltz to_timestamp_ntz
    to_unix_timestamp to_utc_timestamp trunc try_make_interval try_make_timestamp
    try_make_timestamp_ltz try_make_timestamp_ntz try_to_date try_to_timestamp unix_date
    unix_micros unix_millis unix_seconds unix_timestamp weekday weekofyear window_time year

    make_time time time_bucket time_diff time_from_micros time_from_millis time_from_seconds
    time_to_micros time_to_millis time_to_seconds time_trunc to_time
    try_to_time

    curdate current_date current_timestamp current_timezone getdate localtimestamp now

    aggregate array array_append array_compact array_contains array_distinct array_except
    array_insert array_intersect array_join array_max array_min array_position array_prepend
    array_remove array_repeat array_size array_sort array_union arrays_overlap arrays_zip
    cardinality element_at exists filter flatten forall get reduce sequence size slice sort_array
    transform try_element_at zip_with

    map map_concat map_contains_key map_entries map_filter map_from_arrays map_from_entries map_keys
    map_values map_zip_with named_struct str_to_map struct transform_keys transform_values

    from_csv from_json get_json_object is_variant_null json_array_length json_object_keys json_tuple
    parse_json schema_of_csv schema_of_json schema_of_variant to_csv to_json to_variant_object
    is_valid_variant try_parse_json try_variant_get variant_get

    from_xml schema_of_xml to_xml xpath xpath_boolean xpath_double xpath_float xpath_int xpath_long
    xpath_number xpath_short xpath_string

    vector_cosine_similarity vector_inner_product vector_l2_distance vector_norm vector_normalize

    bitmap_bit_position bitmap_bucket_number bitmap_count hll_sketch_estimate hll_union
""")

GENERATORS = _names(
    "explode explode_outer inline inline_outer posexplode posexplode_outer stack window"
)

AGGREGATES = _names("""
    any any_value approx_count_distinct approx_percentile array_agg avg bit_and bit_or bit_xor
    bool_and bool_or collect_list collect_set corr count count_if covar_pop covar_samp every first
    first_value hll_sketch_agg kurtosis last last_value listagg max max_by mean median min min_by
    mode percentile percentile_approx product regr_avgx regr_avgy regr_count regr_intercept regr_r2
    regr_slope regr_sxx regr_sxy regr_syy skewness some std stddev stddev_pop stddev_samp
    string_agg sum try_avg try_sum var_pop var_samp variance
""")

WINDOW_FUNCTIONS = _names(
    "cume_dist dense_rank lag lead nth_value ntile percent_rank rank row_number"
)
