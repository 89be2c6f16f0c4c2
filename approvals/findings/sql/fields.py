"""Which of a call's values are SQL."""

import re

from approvals.findings.arguments import is_file_content
from approvals.findings.call import Call, Value
from approvals.findings.words import vocabulary, words_in

_NAME = r"""[\w."`\[\]#-]++"""
_OBJECT = (
    "table|view|index|schema|database|role|user|function|procedure|trigger|extension|policy|sequence|system|owned"
    "|server|publication|subscription|stage|login|default|account|warehouse|rule|event|type"
)
_LEAD = re.compile(r"(?>(?:[\s(;\ufeff]|/\*M?!\d*+|/\*.*?\*/|(?:--|#)[^\n]*+)*)", re.DOTALL)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|--[^\n]*+", re.DOTALL)
# More than a first word, or "Update the customer" and "Select a plan" would be SQL.
_OPENING = re.compile(
    rf"(?:explain\b[\w\s(),]{{0,60}}?)?(?:select\s*+(?:[*\d'(@]|distinct\b|[\w.]++\s*+[(,;]|.{{0,500}}?\bfrom\s++{_NAME}"
    r"\s*+(?:$|[;,(]|(?:\w++\s++){0,2}(?:where|join|order|group|limit|union|into)\b))"
    rf"|with\s++(?:recursive\s++)?{_NAME}\s*+(?:\([^)]*+\)\s*+)?as\b[\w\s]{{0,20}}\("
    rf"|(?:insert|replace|merge)\s++(?:\w++\s++){{0,2}}(?:into|overwrite)\s"
    rf"|update\s++(?:{_NAME}\s++){{1,3}}(?:set|join)\s"
    rf"|delete\s++(?:\w++\s++)?from\s++{_NAME}\s*+(?:$|;|(?:\w++\s++){{0,2}}(?:where|using|join|returning|limit)\b)"
    rf"|(?:create|alter|drop)\s++(?>(?:(?:or|replace|temp|temporary|unique|materialized|external)\s++)*)(?:{_OBJECT})\s"
    rf"|truncate\s++(?:table\s|{_NAME}\s*+(?:$|[;,]|cascade))"
    r"|(?:grant|revoke)\s[\w\s,()]{1,100}?\son\s.{1,200}?\s(?:to|from)\s"
    rf"|copy\s++(?:\(|{_NAME}\s*+(?:\(|(?:to|from)\s++(?:'|program|std)))|(?:begin|start transaction|commit)\s*+;"
    r"|grant\s++\w++\s++to\s++\w++\s*+(?:;|$)|vacuum\s++into\s|export\s++data\s++options|copy\s++into\s"
    r"|call\s++[\w.]++\(|unload\s*+\(|attach\s++(?:database|')|pragma\s++\w++\s*+[=(]|do\s++\$|exec(?:ute)?\s++[\w.]*?[xs]p_|load\s++data\s"
    r"|(?:set|use|show)\s[^;\n]{1,200};\s*+\w)",
    re.IGNORECASE | re.DOTALL,
)
_FIRST_WORD = re.compile(
    r"(?:select|with|insert|replace|merge|update|delete|create|alter|drop|truncate|grant|revoke|copy|begin|start|commit"
    r"|rollback|grant\s++\w++\s++to\s++\w++\s*+(?:;|$)|vacuum\s++into\s|export\s++data\s++options|copy\s++into\s"
    r"|call\s++[\w.]++\(|unload\s*+\(|attach|detach|pragma|do|exec|execute|call|load|set|reset|use|show|describe|explain|vacuum|analyze"
    r"|rename|lock|kill|shutdown|declare|prepare|install|export|unload|backup|restore|table|values|reassign)\b",
    re.IGNORECASE,
)
_DATABASE_WORDS = vocabulary("""
    sql db database postgres postgresql pg psql mysql mariadb sqlite mssql snowflake bigquery bq redshift duckdb
    clickhouse athena trino databricks warehouse supabase oracle
""")
_QUERY_WORDS = vocabulary("query queries statement statements stmt q ddl dml migration")
_PROSE_WORDS = vocabulary("""
    description title subject body message comment note notes reason explanation summary purpose prompt pattern
    justification label
""")
# These say where or how a query runs, and never what runs.
_SETTING_WORDS = vocabulary("""
    database db dbname schema catalog dataset project warehouse connection cluster instance branch datasource region
    location role workgroup dialect engine format timeout limit rows timezone env environment
""")
_PARAMETER_WORDS = frozenset({"params", "parameters", "bindings", "binds"})
_PLAIN_KEY = re.compile(r"[\w$:@.-]{1,100}")
_PLAIN_SETTING = re.compile(r"[\w./:@-]{1,200}")


def queries(call: Call) -> list[Value]:
    """The texts that will probably be run as SQL."""
    found = []
    for value in call.texts:
        call.check_time()
        if _is_query(value, call):
            found.append(value)
    return found


def is_declared(value: Value, call: Call) -> bool:
    """Whether its name or its schema says that it is SQL."""
    words = words_in(value.name)
    if words[-1:] == ("sql",) or (words[:1] == ("sql",) and words[-1] in {*_QUERY_WORDS, "text", "script", "command"}):
        return True
    if _QUERY_WORDS.isdisjoint(words[-1:]):
        return False
    description = str(value.schema.get("description"))[:500]
    return bool(re.search(r"\bSQL\b", description)) or "sql" in words_in(call.tool)


def _is_query(value: Value, call: Call) -> bool:
    if is_declared(value, call):
        return True
    head = value.value[:50_000]
    lead = _LEAD.match(head)
    start = lead.end() if lead else 0
    first_word = _FIRST_WORD.match(head, start)
    if first_word is None:
        return False
    words = words_in(value.name)
    if not _PROSE_WORDS.isdisjoint(words):
        return False
    is_for_a_database = not _DATABASE_WORDS.isdisjoint(words_in(call.tool))
    if not is_for_a_database and is_file_content(call, value):
        return False
    is_run = not {"run", "exec", "execute"}.isdisjoint(words_in(call.tool))
    if not _QUERY_WORDS.isdisjoint(words) and (is_for_a_database or is_run):
        return not _is_search(call)
    return bool(_OPENING.match(_COMMENT.sub(" ", head[start:])[:2000].rstrip())) and not _is_search(call)


def _is_search(call: Call) -> bool:
    words = words_in(call.tool)
    return _DATABASE_WORDS.isdisjoint(words) and not {"search", "grep"}.isdisjoint(words)


def only_queries(call: Call) -> list[Value]:
    """The call's SQL, if no other value could be what really runs. Otherwise nothing.

    An agent chooses the arguments, and could put a harmless SELECT beside a query that is not recognised.
    """
    found = call.shared(queries)
    if not found or not all(_is_in_schema(each, call) for each in found):
        return []
    if not all(_is_meant_as_sql(each, call) for each in found):
        return []
    recognised = set(found)
    for value in call.values:
        if not _PLAIN_KEY.fullmatch(str(value.name)):
            return []
        if value in recognised or value.value is None or isinstance(value.value, dict | list):
            continue
        if not _QUERY_WORDS.isdisjoint(words_in(value.name)[-1:]) or is_declared(value, call):
            return []
        if not (isinstance(value.value, str) and value.value):
            continue
        if not _is_beside_the_query(value) or _OPENING.match(value.value[:2000].strip()):
            return []
    return found


def _is_meant_as_sql(value: Value, call: Call) -> bool:
    """Looking like SQL is not enough: to a shell, `SELECT 1 > notes` empties a file."""
    if is_declared(value, call):
        return True
    is_named = not _QUERY_WORDS.isdisjoint(words_in(value.name)[-1:])
    is_for_a_database = not _DATABASE_WORDS.isdisjoint(words_in(call.tool))
    return is_named or (is_for_a_database and not _is_beside_the_query(value))


def _is_in_schema(value: Value, call: Call) -> bool:
    """A tool ignores an argument that it does not declare."""
    holder = value.parent
    if holder is None:
        return True
    properties = holder.schema.get("properties")
    if isinstance(holder.value, dict) and isinstance(properties, dict) and value.name not in properties:
        return False
    return _is_in_schema(holder, call)


def _is_beside_the_query(value: Value) -> bool:
    """Whether it is a note, a setting or a bound parameter."""
    words = [word for word in words_in(value.name) if word not in ("id", "name")]
    if words and words[-1] in _PROSE_WORDS - {"body", "message", "prompt"}:
        return True
    if words and words[-1] in _SETTING_WORDS:
        return bool(_PLAIN_SETTING.fullmatch(value.value))
    holder = value.parent
    while holder is not None:
        if not _PARAMETER_WORDS.isdisjoint(words_in(holder.name)):
            # With the query beside it, or `params` may be only the wrapper of all the arguments.
            beside = holder.parent.value if holder.parent else None
            if isinstance(beside, dict) and any({"sql", *_QUERY_WORDS} & {*words_in(key)} for key in beside):
                return True
        holder = holder.parent
    return False
