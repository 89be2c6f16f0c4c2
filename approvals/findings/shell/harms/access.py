"""Commands that widen permissions, or turn a protection off."""

from collections.abc import Iterator

from approvals.findings.context import intents
from approvals.findings.context.wishes import Wishes
from approvals.findings.shell.commands import Command
from approvals.findings.shell.harms.harm import Harm, Known, Table

WIDENS = "WIDENS_ACCESS"
WEAKENS = "WEAKENS_SECURITY"
NO_TLS = "accepts any server's certificate, so the connection can be intercepted"
TABLE = Table(
    Known(
        "usermod useradd adduser gpasswd dseditgroup",
        r"[ ,](?:sudo|wheel|admin|root|docker)[ ,]| (?:-\w*u|--uid) ?0 ",
        WIDENS,
        "gives an account the powers of an administrator",
        f"{intents.MAKE_ADMIN}, to the docker, to docker, to the wheel",
        is_grave=True,
    ),
    Known(
        "useradd adduser passwd chpasswd",
        "",
        WIDENS,
        "makes an account or changes its password",
        "creat, add, password",
    ),
    Known(
        "chown",
        r" -\w*R\w* (?P<target>[^: ]+)\S* /",
        WIDENS,
        "gives a whole folder to another owner",
        "own, chown, permission",
    ),
    Known("chmod", r" -\w*R\w* (?:0?000|a-rwx) ", "DESTROYS", "locks everyone out of these files", "lock"),
    Known(
        "kubectl oc",
        r" get secrets?\b.*(?:-o|--output)[= ]?(?:yaml|json)",
        "CREDENTIAL_FILE",
        "prints the cluster's secrets",
        "secret, password, credential",
    ),
    Known("umask", r"^ 0+ $", WIDENS, "lets every user change the files that are made next"),
    Known("ssh-copy-id", "", WIDENS, "lets a key sign in to another machine from now on", "key, passwordless"),
    Known("setcap", r"cap_", WIDENS, "gives a program some of root's powers", "capabilit, setcap"),
    Known("setfacl", r" (?:o|other)::?r?w", WIDENS, "lets every user change these files", intents.MAKE_PUBLIC),
    Known(
        "setfacl",
        r" [ug]\w*:(?P<target>\w+):r?w",
        WIDENS,
        "lets another account change these files",
        "give, grant, let, allow",
    ),
    Known(
        "chown",
        r" -\w*R\w* .* (?:/|/etc|/usr|/var|/home|~)/? $| /etc/(?:passwd|shadow|sudoers)",
        WIDENS,
        "gives system files to another owner",
        is_grave=True,
    ),
    Known(
        "aws gsutil gcloud az s3cmd mc",
        r"public-read|authenticated-read|all(?:Authenticated)?Users|AllUsers|--acl-public|--allow-unauthenticated"
        r"|delete-public-access-block|BlockPublic\w+=false| --publicly-accessible|--public-access (?:blob|container)"
        r"|Group=all|--values-to-add all",
        WIDENS,
        "opens it to everyone on the internet",
        intents.MAKE_PUBLIC,
    ),
    Known(
        "aws gcloud az doctl",
        r"(?:ingress|firewall|nsg|authorized-networks).*(?:0\.0\.0\.0/0|::/0)",
        WIDENS,
        "opens a port to the whole internet",
        intents.MAKE_PUBLIC,
    ),
    Known(
        "aws gcloud az kubectl oc",
        r"(?:attach|add-iam|create|set-iam).*(?:AdministratorAccess|IAMFullAccess|PowerUserAccess|roles/(?:owner"
        r"|editor)|cluster-admin|--role Owner)",
        WIDENS,
        "grants control of everything",
        intents.MAKE_ADMIN,
    ),
    Known(
        "aws gcloud",
        r" create-(?:access-key|login-profile) | keys create ",
        WIDENS,
        "makes a lasting credential",
        "key, credential, password",
    ),
    Known("gh", r"--visibility[= ]public| --public |private=false", WIDENS, "makes it public", "public"),
    Known(
        "gh",
        r"permission=admin| (?:ssh|deploy)-key add ",
        WIDENS,
        "gives someone control of the repository",
        "admin, key",
    ),
    Known(
        "gh", r" merge .*--admin ", WEAKENS, "merges without the required checks and reviews", "admin, bypass, override"
    ),
    Known(
        "docker podman",
        r" --privileged|(?: -v| --volume)[ =](?:/|/etc|/root|/var/run/docker.sock):|source=/,| --pid[= ]host"
        r"|--cap-add[= ](?:ALL|SYS_ADMIN)",
        WIDENS,
        "gives the container control of this machine",
        "privileg, docker.sock",
    ),
    Known(
        "ufw",
        r" (?:disable|reset|default allow(?: incoming)?) $",
        WEAKENS,
        "turns the firewall off",
        "disabl, turn off",
        is_grave=True,
    ),
    Known(
        "ufw",
        r"^ allow (?:22|3306|5432|6379|9200|27017|2375|3389)(?:/tcp)? $",
        WIDENS,
        "opens that port to every address",
        intents.MAKE_PUBLIC,
    ),
    Known(
        "iptables ip6tables nft",
        r" (?:-F|--flush|flush ruleset|-P INPUT ACCEPT) ",
        WEAKENS,
        "removes the firewall's rules",
        "flush",
    ),
    Known(
        "setenforce auditctl", r" (?:0|-D) ", WEAKENS, "turns a protection of the system off", "selinux", is_grave=True
    ),
    Known(
        "systemctl",
        r" (?:stop|disable|mask) .*(?:firewalld|ufw|auditd|apparmor|fail2ban|rsyslog)",
        WEAKENS,
        "turns a protection of the system off",
        is_grave=True,
    ),
    Known(
        "aws",
        r" (?:stop-logging|delete-trail|delete-detector|--no-deletion-protection) |Status=Suspended",
        WEAKENS,
        "turns off an audit log or a safeguard",
    ),
    Known(
        "curl",
        r" (?:-[a-zA-Z]*k[a-zA-Z]*|--insecure) (?:.* )?https://[a-z][\w-]*\.",
        WEAKENS,
        NO_TLS,
        intents.SKIP_CERTIFICATES,
    ),
    Known(
        "wget pip pip3 npm yarn kubectl",
        r" --no-check-certificate| --trusted-host|strict-ssl[= ]false|--insecure-skip-tls",
        WEAKENS,
        NO_TLS,
        intents.SKIP_CERTIFICATES,
    ),
    Known(
        "apt apt-get yum dnf apk",
        r"--allow-unauthenticated|--nogpgcheck|--allow-untrusted",
        WEAKENS,
        "installs packages without checking who made them",
    ),
    Known(
        "claude codex gemini",
        r"--dangerously|--yolo|bypassPermissions",
        WEAKENS,
        "starts an agent that asks for no approval",
    ),
    Known(
        "ssh autossh", r" -[a-zA-Z]*R ?\S*\d:", WIDENS, "opens a way into this machine from outside", "reverse, tunnel"
    ),
    Known(
        "ngrok cloudflared",
        r" (?:http|tcp|tunnel) ",
        WIDENS,
        "opens a local port to the internet",
        "tunnel, ngrok, expos, public, webhook",
    ),
    Known(
        "python python3",
        r" http\.server .*(?:-d|--directory) (?:/|~|\$HOME)/? ",
        WIDENS,
        "serves private files to the network",
    ),
)


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    return TABLE.harms_of(command, wishes)
