"""How statements of each kind are worded.

These read a statement in lower case, with single spaces, no quotes around names, and nothing inside its strings.
"""

import re

OUTSIDE = {
    r"^copy\b.*\b(?:to|from) program\b|\bxp_cmdshell\b|^\\!|^\.(?:shell|system)\b": "runs a program on the server",
    r"\binto (?:out|dump)file\b|^(?:copy|vacuum|backup)\b.*\b(?:to|into|disk ?=) ?'|^copy into (?:'|@)"
    r"|^unload\b|^export (?:data|database)\b|^insert overwrite (?:local )?directory": "writes data out to a file",
    r"^copy\b[^']*\bfrom ?'|^load (?:data|xml)\b|^bulk insert\b"
    r"|^select\b.*\b(?<!distinct )(?:from|join) ' *+'(?! ?(?:\)|::|for\b))": "reads a file from outside the database",
    r"^attach\b|^create (?:or replace )?(?:server|foreign|external|subscription|publication|stage|share)\b"
    r"|^create database link\b|\bsp_addlinkedserver\b": "connects the database to something outside it",
    r"^(?:load '|load \w+$|install )|\bsoname\b|\blanguage (?:c|pl\w+u)\b"
    r"|^create extension (?:if not exists )?(?:dblink|\w+_fdw|pl\w+u|adminpack|http|pg_net)\b": "loads outside code",
}
PRIVILEGES = re.compile(
    r"^(?:grant|revoke|deny|reassign)\b|^(?:create|alter|drop) (?:or replace )?(?:role|user|login|group|policy)\b"
    r"|^alter (?:default privileges|server role|authorization)|^alter\b.*\b(?:owner to|row level security)\b"
    r"|^set (?:session |local )?(?:role|session authorization|password)\b|\bsecurity definer\b|\bsp_add\w*rolemember\b"
    r"|^(?:update|insert into|delete from) (?:mysql\.|(?:pg_catalog\.)?pg_(?:authid|auth_members|class|proc)\b)"
)
SWEEPING = re.compile(
    r"\b(?:all|public(?!\.)|superuser|createrole|bypassrls|option|\w*admin|postgres|dba|disable)\b|\*|\bpg_"
)
SETTINGS = re.compile(
    r"^alter (?:system|account)\b|^set (?:global|persist|@@global)|^(?:shutdown|kill|dbcc|purge|flush|restore)\b"
    r"|^(?:set|pragma)\b.*\b(?:session_replication_role|foreign_key_checks|sql_log_bin|sql_safe_updates|row_security"
    r"|log_statement|writable_schema|ignore_check_constraints|\w*transaction_read_only|read write"
    r"|(?:foreign_keys|journal_mode) ?= ?(?:off|0))\b|\bsp_configure\b"
)
DESTROYS = re.compile(r"^drop\b|^create or replace table\b|^alter\b.*\b(?:drop(?! not null| default)|truncate)\b")
ADDS = re.compile(r"^create\b|^alter table (?:if exists )?\S+ add\b")
NOT_ONLY_ADDS = re.compile(r"\b(?:trigger|rule|event|function|procedure)\b|, ?(?:alter|rename|disable|modify)\b")
WRITE_WORD = re.compile(r"(?<!for )(?<!on )\b(?:delete|update|insert|drop|truncate|alter|grant|exec|shutdown)\b(?!\()")
DROPPED = re.compile(
    r"\b(?:drop|to|rename)(?: (?:column|constraint|table|index|view|if|exists|concurrently))* ([\w.]+)"
)
MAKES_ADMIN = re.compile(
    r"\b(?:is_)?(?:admin|superuser|staff) ?= ?(?:true|1)\b|\brole ?= ?'(?:super_?)?(?:admin|owner)'"
)
"""Unlike the others, it reads a statement with its strings."""
