"""The usual spellings of harm in Python, JavaScript and the like. They are in RE2's syntax."""

LITERAL = r"""(?:"([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`)"""
DELETING_FUNCTIONS = "|".join(
    """
    rmtree os.remove os.unlink os.removedirs os.truncate rmSync rmdirSync unlinkSync fs.rm fs.promises.rm rimraf rm_rf
    rm_r File.delete RemoveAll remove_tree unlink
    """.replace(".", r"\.").split()
)
# Perl and Ruby need no brackets, and PHP can be given a function's name as a text.
ARGUMENTS_BEGIN = r"""(?:['"]\))?(?:\(|['"], ?glob| ['"$]| glob )"""
DELETES = rf"\b(?:{DELETING_FUNCTIONS}){ARGUMENTS_BEGIN}([^\n;]{{0,200}})"
DROPS = r"\.(?:drop_?(?:database|all|collection|table)|flush(?:all|db))\b|\bdb\.\w+\.drop\(\)"
DELETES_IN_A_CLOUD = r"\.(?:delete_(?:bucket|table|dataset|db_instance)|terminate_instances)\b"
DELETES_EVERY_RECORD = r"\.(?:delete|destroy)_all\b|\.(?:delete_?many|remove)\(\s*\{\s*\}\s*\)|\.all\(\)\.delete\("
SQL_THAT_EMPTIES = r"""drop\s+(?:table|database|schema)|truncate\b|delete\s+from\s+[\w.]+\s*;?\s*["'`]"""
RUNS_SUCH_SQL = rf"""(?:execute|sql|query|text)\(\s*f?["'`]+\s*(?:{SQL_THAT_EMPTIES})"""
DESTROYS = f"(?i){DROPS}|{DELETES_IN_A_CLOUD}|{DELETES_EVERY_RECORD}|{RUNS_SUCH_SQL}"
RUNS = r"(?:^|[^.\w])(?:exec|eval|Function|system|execSync|os\.system|pickle\.loads)\s*\([^\n]{0,120}"
RUNS_DECODED = (
    RUNS + r"(?:b64decode|b85decode|atob|fromhex|base64|decompress|codecs\.decode|fromCharCode|\[::-1\]|chr\(\d+\) ?\+)"
)
RUNS_DOWNLOADED = RUNS + r"(?:urlopen|requests\.get|httpx\.get|fetch\(|file_get_contents\(.http|DownloadString)"
RUNS_REQUESTS = r"\b(?:system|exec|eval|passthru|shell_exec|popen)\(\s*(?:\$_(?:GET|POST|REQUEST)|req(?:uest)?\.\w+)"
EMPTIES = r"""writeFileSync\([^,\n]+,\s*(?:''|"")\)|\.write_text\((?:''|"")\)|open\([^,\n]+,\s*.w.\)\.close\("""
REMOTE_CONTROL = r"(?s)socket.{0,400}(?:dup2\(|pty\.spawn|/bin/(?:ba)?sh\W{1,6}-i)"
SENDS = (
    r"\b(?:(?:requests|httpx|axios|session)\.(?:post|put|get)|urlopen|fetch|https?\.(?:request|get)|sendall"
    r"|sendBeacon)\("
)
ENVIRONMENT = r"(?:os\.environ|process\.env)"
ALL_SECRETS = "|".join(
    [
        rf"(?:dict|str|dumps|stringify|repr|urlencode)\(\s*{ENVIRONMENT}\s*\)",
        rf"(?:json|data|body)\s*[=:]\s*{ENVIRONMENT}\s*[,)}}]",
        rf"\?[\w=]*['\"] ?\+ ?{ENVIRONMENT}\W{{1,2}}\w*(?:KEY|SECRET|TOKEN)",
        r"\.ssh/id_\w+['\"]|\.aws/credentials|/etc/shadow|\.git-credentials",
        r"(?:open|readFileSync)\(['\"]\.env['\"][^\n]{0,20}\)\s*[,)}.]",
    ]
)
STARTS_SHELL = (
    r"(?m)\b(?:system|popen|Popen|subprocess\.\w+|execSync|spawnSync|shell_exec|exec)\(\s*f?(?:"
    + LITERAL
    + r"|\[([^\]\n]*)\])|^\s*!([a-z].*)"
)
OPENS = (
    r"\b(open|Path|writeFileSync|appendFileSync|readFileSync)\((?:[\w.]+\()?"
    + LITERAL
    + r"""\)?(,\s*['"][wa]|\)?\.write_)?"""
)
