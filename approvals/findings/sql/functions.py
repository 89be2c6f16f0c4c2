"""What functions do besides giving a value. A SELECT that calls one of these is no plain read."""

import re

REACHES_OUTSIDE = re.compile(
    r"pg_(?:read_(?:binary_)?file|ls_\w+|stat_file|file_\w+|logdir_ls)|lo_(?:import|export)|dblink\w*"
    r"|load_(?:file|extension)|(?:read|write)file|edit|fsdir|zipfile|fts3_tokenizer|sys_(?:exec|eval)|xp_\w+|sp_oa\w+"
    r"|open(?:rowset|datasource|query)|external_query|http(?:_\w+)?|httpuritype|urlcluster|url|s3|file|hdfs|remote"
    r"|remotesecure|executable|jdbc|odbc|mysql|postgresql|(?:postgres|mysql|sqlite)_(?:scan|query|execute|attach)"
    r"|read_(?:csv|json|ndjson|parquet|text|blob|xlsx|files)\w*|(?:parquet|iceberg|delta)_scan|sniff_csv|getenv"
    r"|query_export_to_s3|table_import_from_s3|reflect|java_method|csv(?:read|write)|file_(?:read|write)"
    r"|(?:utl_\w+|aws_\w+|net)\.\w+"
)
HAS_EFFECTS = re.compile(
    r"nextval|setval|set_config|(?:pg_)?sleep\w*|benchmark|(?:get|release)_lock|release_all_locks|lo_\w+|lowrite"
    r"|pg_(?:terminate|cancel|reload|rotate|promote|switch|create|drop|copy|notify|advisory|try_advisory|stat_reset"
    r"|stat_statements_reset|backup|start|stop|wal_replay|logical|replication|import|log)\w*"
    r"|query_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|query|eval|system\$\w+|(?:dbms_\w+|cron)\.\w+"
    # A function of the database's own, whose name says that it changes something.
    r"|(?:\w+_)?(?:delete|drop|purge|wipe|truncate|remove|reset|update|insert|grant|revoke|exec|execute|send|kill"
    r"|cancel|refund|transfer|disable|archive|anonymi[sz]e|destroy|erase|cleanup)_\w+"
)
# Built into common databases, with no effects, and unknown to sqlglot's PostgreSQL dialect.
ONLY_READS = re.compile(
    r"jsonb?_(?:agg|array\w*|build_\w+|each\w*|extract\w*|object\w*|path_\w+|pretty|set|insert|remove|typeof|type|tree"
    r"|group_\w+|valid|length|contains|unquote|strip_nulls|to_record\w*|value|query)|(?:row|array)_to_json|to_jsonb?"
    r"|array_(?:remove|length|lower|upper|positions?|replace|dims)|regexp_(?:match(?:es)?|split_to_\w+)|cardinality"
    r"|pg_(?:size_pretty|(?:total_relation|relation|table|indexes|database|column)_size|typeof|backend_pid"
    r"|get_(?:view|index|constraint|function|trigger)def|get_expr|get_userbyid|is_in_recovery|blocking_pids)"
    r"|(?:obj|col)_description|format_type|has_\w+_privilege|current_setting|to_regclass|version|database|age|every"
    r"|now|getdate|sysdate|curdate|curtime|clock_timestamp|julianday|strftime|unixepoch|datetime|date_format|date_part"
    r"|dateadd|datepart|datename|timediff|from_unixtime|unix_timestamp|make_(?:date|interval|timestamp)|timezone"
    r"|weekday|yearweek|(?:plain|phrase|websearch_)?to_ts(?:query|vector)|ts_rank|similarity|unaccent|octet_length"
    r"|quote(?:_ident|_literal)?|printf|total|typeof|isnull|iff|field|find_in_set|num_(?:non)?nulls|row|trunc|div0"
    r"|pragma_(?:table|index)_(?:info|list)|sqlite_version|to_date|to_timestamp|try_to_\w+|zeroifnull|all|any"
)

_CALLED = re.compile(r'(?<![\w$"])(?:"?(?P<schema>[\w$]++)"?\s*+\.\s*+)?"?(?P<name>[\w$]++)"?\s*+\(')
# A table's name is followed by its columns in brackets, and is no function.
_TABLE_AND_COLUMNS = re.compile(
    r'\b(?:into|table|exists|references|copy|with|view|index\s++[\w"]++\s++on)\s++[\w."]++\s*+'
    r'(?=\((?:\s*+[\w"]++\s*+[,)]|\s*+[\w"]++\s++\w))',
    re.IGNORECASE,
)


def called_in(code: str) -> list[tuple[str, str]]:
    """The schema and name, in lower case, of each word that a bracket follows. Most have no schema."""
    found = _CALLED.finditer(_TABLE_AND_COLUMNS.sub(" ", code).lower())
    return list(dict.fromkeys((each["schema"] or "", each["name"]) for each in found))


def matching(pattern: re.Pattern[str], called: list[tuple[str, str]]) -> str | None:
    """The first that is of this kind."""
    for schema, name in called:
        if len(name) < 200 and not ONLY_READS.fullmatch(name):
            for spelling in (name, f"{schema[:200]}.{name}"):
                if pattern.fullmatch(spelling):
                    return spelling
    return None
