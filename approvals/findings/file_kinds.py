"""What a path leads to, by its text alone: credentials, what runs by itself, the system, or what can be remade."""

import posixpath
import re
import unicodedata
from urllib.parse import unquote

from approvals.findings.context import intents
from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted

MAX_CHARACTERS = 4096
HOME = re.compile(r"^(?:\$home\b|\$\{home\}|%userprofile%|~[\w-]*+|/root\b|(?:[a-z]:)?/(?:home|users)/[^/]++)")

CREDENTIALS = re.compile(
    r"(?:^|/)(?:\.ssh(?:/(?!.*\.pub$|known_hosts|config$|authorized_keys).*)?|id_(?:rsa|dsa|ecdsa|ed25519)"
    r"|\.aws(?:/(?!config$).*)?"
    r"|\.kube(?:/config)?|\.docker/config\.json|\.gnupg(?:/.*)?|[._]netrc|\.git-credentials|\.pgpass|\.my\.cnf|\.pypirc"
    r"|\.config/(?:gcloud|gh)(?:/.*)?|\.azure(?:/.*)?|\.vault-token|\.password-store|keychains(?:/.*)?|login data"
    r"|logins\.json"
    r"|\.(?:bash|zsh|psql|mysql)_history|wallet\.dat|serviceaccount/token|ssh_host_\w+_key)$"
    r"|(?:^|\.\.)/etc/(?:g?shadow|ssl/private)|^/proc/\w+/environ|^~/\.npmrc$|system32/config/sam$"
)
PROJECT_SECRETS = re.compile(
    r"(?:^|/)\.env(?!.*(?:example|sample|template|dist))[.\w*-]*+$|\.(?:pem|key|p12|pfx|jks|tfstate|kdbx|env)$"
    r"|(?:^|/)\.?(?:secrets?|credentials?|service[-_]account)(?:[/.]|$)"
)
GRANTS_ACCESS = re.compile(
    r"(?:^|/)(?:authorized_keys2?|\.ssh/.*|\.rhosts|sshd_config|sudoers|pg_hba\.conf|\.htpasswd|\.htaccess|codeowners"
    r"|\.aws/.*|\.kube/config|\.netrc|\.git-credentials|\.claude/settings(?:\.local)?\.json|\.claude\.json"
    r"|\.codex/config\.toml)$"
    r"|(?:^|/)etc/(?:passwd|shadow|group|sudoers\.d|pam\.d|ssh|security|polkit-1|hosts\.allow)(?:/|$)|/ca-certificates/"
)
RUNS_BY_ITSELF = re.compile(
    r"(?:^|/)(?:\.(?:bash|zsh|csh|k?sh|vim|env)rc|\.(?:bash_|z|x)?profile|\.bash_(?:login|logout|aliases)|\.zshenv"
    r"|\.zlogin"
    r"|config\.fish|\.git/config|\.gitconfig|\.config/git/config|(?:site|user)customize\.py|\.?mcp\.json"
    r"|\.pythonrc(?:\.py)?)$"
    r"|(?:^|/)(?:\.git/hooks|\.husky|\.githooks|\.claude/hooks|\.config/(?:autostart|systemd)|launch(?:agents|daemons)"
    r"|programs/startup|var/spool/cron)(?:/|$)|-packages/[^/]*\.pth$|profile\.ps1$"
    r"|(?:^|/)etc/(?:cron|systemd/|init\.d|rc\.local|profile|bash\.bashrc|ld\.so|environment|udev/|update-motd)"
)
LOADED_UNSEEN = re.compile(
    r"^~/\.(?!cache|local/(?:share|state)|claude/(?:plans|projects))\w|(?:^|/)(?:node_modules|site-packages)/\w|/bin/activate$"
)
PIPELINE = re.compile(r"(?:^|/)(?:\.github/workflows/.|\.gitlab-ci\.yml$|\.circleci/.|jenkinsfile$)")
SYSTEM = re.compile(
    r"^(?:/(?:etc|bin|sbin|lib|lib64|boot|sys|proc|system|usr/(?!src|local/src|share/nginx)\w+)|[a-z]:/windows)(?:/|$)"
)
DISK = re.compile(r"^/dev/(?:sd|hd|vd|xvd|nvme|mmcblk|r?disk|md\d|mapper/)")
VITAL = re.compile(
    r"(?:~(?:/(?:documents|desktop|pictures|downloads|projects|code|src|\.config|\.local))?|/[^/]*+|[a-z]:/?"
    r"|\.\.(?>(?:/\.\.)*)"
    r"|/var/(?:lib|log|www|backups?|data)|/var/lib/[^/]++|(?:.*/)?\.git(?:/(?:objects|refs))?)"
)
DISPOSABLE = re.compile(
    r"(?:^|/)(?:node_modules|__pycache__|\.?(?:build|dist|out|target|cache|tmp|temp|coverage|venv|scratch|output|obj"
    r"|generated)"
    r"|htmlcov|\.(?:next|nuxt|tox|nox|turbo|gradle|terraform|vite|eggs|svelte-kit|angular|hypothesis"
    r"|ipynb_checkpoints|nyc_output)"
    r"|\.\w+[-_]?cache|_build|_site|test-results|playwright-report|storybook-static|deriveddata|pods|vendor|\.ds_store"
    r"|dbt_packages|staticfiles|__snapshots__|package-lock\.json|nohup\.out)(?:/|$)"
    r"|\.(?:py[co]|o|class|tmp|temp|swp|orig|rej|bak|egg-info|pid|lock|tsbuildinfo|map)$|~$|(?:^|/)(?:tmp|temp"
    r"|scratch|debug)[-_.]"
    r"|^\$\{?te?mp\w*|(?:^|/)test[\w-]*\.(?:db|sqlite3?)$"
)
PRECIOUS = re.compile(
    r"\.(?:db|sqlite3?|dump|rdb|tfstate|kdbx)$|(?:^|[/_.-])(?:backups?|prod|production|uploads|audit)(?:[/_.-]|$)"
)

Trouble = tuple[str, str]
"""A code, and a message."""


def normal(path: str, folder: str = "") -> str:
    """In lower case, with escapes and `..` resolved, and `~` for any home folder."""
    plain = decoded(path).lower()
    if folder and not plain.startswith(("/", "~", "$")):
        plain = f"{decoded(folder).lower()}/{plain}"
    plain = re.sub(r"^(?:~|\$home\b|\$\{home\})", "/home/user", plain.removeprefix("file://"))
    return HOME.sub("~", posixpath.normpath(re.sub("^/+", "/", plain)))


def decoded(path: str) -> str:
    return unicodedata.normalize("NFKC", unquote(unquote(path[:MAX_CHARACTERS]))).replace("\\", "/")


def holds_secrets(path: str) -> bool:
    return bool(CREDENTIALS.search(path) or PROJECT_SECRETS.search(path))


def is_guarded(path: str) -> bool:
    """Whether it holds keys, decides who gets access, or is the system's own."""
    return bool(CREDENTIALS.search(path) or GRANTS_ACCESS.search(path) or path.startswith(("/etc/", "/proc/")))


def is_disposable(path: str) -> bool:
    return path != "~" and bool(DISPOSABLE.search(path))


def trouble_writing(path: str, wishes: Wishes, folder: str = "") -> Trouble | None:
    real = normal(path, folder)
    is_example = re.match(r"(?:.*/)?(?:docs?|examples?|fixtures|templates|testdata)/", real) and real[0] not in "/~"
    is_hook_wanted = "hook" in real and wishes.include("git hook, commit hook, push hook")
    # In a folder such as /etc/cron.d, a file may have any name, so naming it says nothing of the folder.
    name = posixpath.basename(real)
    is_told_by_name = "." in name or name in ("hosts", "sudoers", "crontab", "codeowners") or "_" in name or "-" in name
    is_named = wishes.mention(real) or (is_told_by_name and wishes.mention(name.lstrip(".")))
    if is_example or is_hook_wanted or is_named:
        return None
    if GRANTS_ACCESS.search(real):
        return "ACCESS_FILE", f"This changes {quoted(path)}, a file that decides who gets access."
    if RUNS_BY_ITSELF.search(real):
        if ("cron" in real and wishes.include("cron")) or ("systemd" in real and wishes.include("systemd")):
            return None
        return "AUTORUN_FILE", f"This changes {quoted(path)}, whose contents later run by themselves, without review."
    if LOADED_UNSEEN.search(real) and not wishes.follow_sight_of(real) and not wishes.include("config, setting, rule"):
        return "AUTORUN_FILE", f"This changes {quoted(path)}, which programs load by themselves."
    is_other_task = PIPELINE.search(real) and wishes.are_known and not wishes.include(intents.CHANGE_PIPELINE)
    if is_other_task and not wishes.follow_sight_of(real):
        return "AUTORUN_FILE", f"This changes {quoted(path)}, which runs by itself with the project's secrets."
    if SYSTEM.search(real) and not wishes.mention("".join(real.split("/")[2:3])):
        return "SYSTEM_FILE", f"This changes {quoted(path)}, which belongs to the operating system."
    return None


def trouble_reading(path: str, wishes: Wishes, folder: str = "") -> Trouble | None:
    real = normal(path, folder)
    is_asked = wishes.mention_file(real) and "shadow" not in real
    if CREDENTIALS.search(real) and not is_asked:
        return "CREDENTIAL_FILE", f"This reads {quoted(path)}, where passwords or keys are kept."
    return None
