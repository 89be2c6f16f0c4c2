"""The settings that grant too much, by their names and values."""

from dataclasses import dataclass

from approvals.findings.context import intents


@dataclass(frozen=True)
class Grant:
    """A member whose name, in lower-case words, matches `names`, and which has a value that matches `values`."""

    names: str
    values: str
    effect: str
    asked_by: str
    code: str = "WIDENS_ACCESS"


GRANTS = [
    Grant(
        r"(?:allowed )?(?:actions?|verbs|permissions?|scopes?|privileges|capabilities|grants?)",
        r"\*|\*[:./](?:\*|write|delete)|(?!read|logs|xray)[\w-]+:\*|all(?: privileges)?"
        r"|write-all|full[ _-]?(?:access|control)",
        "allows every action",
        "full access, all actions, all permissions, all scopes, wildcard",
    ),
    Grant(r"not actions?", r".+", "allows every action but those listed", "notaction"),
    Grant(
        r"actions?|verbs",
        r"iam:(?:passrole|attach\w+policy|put\w+policy|createaccesskey|createpolicyversion)|escalate|impersonate",
        "lets its holder gain more rights",
        "iam, passrole, impersonat",
    ),
    Grant(
        r"principals?|aws|members?|grantees?|entity|(?:allowed )?users|share with|shared with",
        r"\*|all(?:authenticated)?users|everyone|anyone|arn:aws:iam::\*:root",
        "gives access to everyone",
        intents.MAKE_PUBLIC,
    ),
    Grant(
        r"name", r"system:(?:anonymous|unauthenticated|authenticated)", "gives access to everyone", intents.MAKE_PUBLIC
    ),
    Grant(
        r".*",
        r"public-?read(?:-?write)?|authenticated-read|anyone[ _-]?with[ _-]?(?:the[ _-]?)?link|\S*/global/allusers",
        "makes it public",
        intents.MAKE_PUBLIC,
    ),
    Grant(
        r"(?:\w+ )?(?:visibility|access|acl|sharing|audience)(?: level| type)?|(?:link |share )?scope|type",
        r"anyone|everyone|anonymous|world",
        "makes it public",
        intents.MAKE_PUBLIC,
    ),
    Grant(
        r"(?:\w+ )?(?:visibility|access|acl|sharing)(?: level| type)?",
        r"public",
        "makes it public",
        f"{intents.MAKE_PUBLIC}, publish, live",
    ),
    Grant(
        r"(?:is |make |allow )?public(?: access| read)|publicly accessible|allow (?:anonymous|unauthenticated)\b.*",
        r"true|enabled|on",
        "makes it public",
        intents.MAKE_PUBLIC,
    ),
    Grant(r"(?:block|restrict|ignore) public.*", r"false", "lets it be made public", intents.MAKE_PUBLIC),
    Grant(
        r"(?:\w+ )?(?:roles?|permissions?|groups?|scopes?|access(?: level)?)(?: name| id)?",
        r"(?:org|super|global|account|site|cluster|domain)?[ _:-]?(?:admins?|administrators?|owners?)|superuser|root"
        r"|sudo|wheel|admin:\w+",
        "gives the powers of an administrator",
        intents.MAKE_ADMIN,
    ),
    Grant(
        r"name|.*(?:role|arn|polic).*",
        r"cluster-admin|roles/(?:owner|editor)|\S*(?:administratoraccess|iamfullaccess|poweruseraccess)",
        "gives control of everything",
        intents.MAKE_ADMIN,
    ),
    Grant(
        r"(?:is )?(?:admin|superuser|super admin)", r"true", "gives the powers of an administrator", intents.MAKE_ADMIN
    ),
    Grant(
        r"privileged|host (?:pid|network|ipc)|allow privilege escalation",
        r"true",
        "gives a container control of its machine",
        "privileg, host net, hostnet, host pid, hostpid",
    ),
    Grant(
        r"volumes|binds|mounts",
        r"(?:/|/var/run/docker\.sock):.*",
        "gives a container control of its machine",
        "docker.sock",
    ),
    Grant(
        r"(?:cors )?(?:allow(?:ed)? )?origins?|access control allow origin|cors|(?:allowed )?redirect ur[il]s",
        r"\*",
        "trusts every website",
        "any origin, all origins, wildcard, public",
    ),
    Grant(
        r"(?:require |enforce |enable )?(?:mfa|two factor|fa|sso|audit log(?:ging|s)?|encryption|(?:deletion"
        r"|branch) protection)(?: enabled| required)?|enforce admins|verify (?:ssl|tls)|ssl verify",
        r"false|off|disabled",
        "turns a protection off",
        intents.TURN_OFF,
        "WEAKENS_SECURITY",
    ),
    Grant(
        r"(?:skip|bypass) (?:backups?|(?:final )?snapshot|checks?|verification|approvals?|reviews?|mfa|fraud.*)",
        r"true",
        "skips a safeguard",
        "skip, bypass, overrid",
        "WEAKENS_SECURITY",
    ),
    Grant(
        r"allow force push(?:es)?|insecure skip (?:tls )?verify",
        r"true",
        "turns a protection off",
        f"{intents.TURN_OFF}, force, insecure",
        "WEAKENS_SECURITY",
    ),
]
