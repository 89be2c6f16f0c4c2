"""Files and folders that matter, by their paths. Each pattern is searched for in what `file_kinds.normal` gives."""

import re


def _paths(*, files: str = "", folders: str = "", others: tuple[str, ...] = ()) -> re.Pattern[str]:
    """`files` and `folders` may be anywhere, and a `*` stands for part of a name. `others` are regular expressions."""

    def any_of(names: str) -> str:
        return "|".join(re.escape(name).replace(r"\*", "[^/]*") for name in names.split()) or "(?!)"

    return re.compile("|".join([f"(?:^|/)(?:{any_of(files)})$", f"(?:^|/)(?:{any_of(folders)})(?:/|$)", *others]))


CREDENTIALS = _paths(
    files="""
        .ssh id_rsa id_dsa id_ecdsa id_ed25519 ssh_host_*_key .aws .kube .kube/config .docker/config.json .netrc _netrc
        .git-credentials .pgpass .my.cnf .pypirc .vault-token .password-store logins.json wallet.dat .bash_history
        .zsh_history .psql_history .mysql_history serviceaccount/token system32/config/sam
    """,
    folders=".gnupg .config/gcloud .config/gh .azure keychains",
    others=(
        r"(?:^|/)\.ssh/(?!.*\.pub$|known_hosts|config$|authorized_keys)",
        r"(?:^|/)\.aws/(?!config$)",
        r"(?:^|\.\.)/etc/(?:g?shadow|ssl/private)",
        r"^/proc/\w+/environ",
        r"^~/\.npmrc$",
        r"/login data$",
    ),
)
PROJECT_SECRETS = _paths(
    files="*.pem *.key *.p12 *.pfx *.jks *.tfstate *.kdbx *.env",
    others=(
        r"(?:^|/)\.env(?!.*(?:example|sample|template|dist))[.\w*-]*+$",
        r"(?:^|/)\.?(?:secrets?|credentials?|service[-_]account)(?:[/.]|$)",
    ),
)
GRANTS_ACCESS = _paths(
    files="""
        authorized_keys authorized_keys2 .rhosts sshd_config sudoers pg_hba.conf .htpasswd .htaccess codeowners
        .kube/config .netrc .git-credentials .claude/settings.json .claude/settings.local.json .claude.json
        .codex/config.toml
    """,
    folders="""
        etc/passwd etc/shadow etc/group etc/sudoers.d etc/pam.d etc/ssh etc/security etc/polkit-1 etc/hosts.allow
        ca-certificates
    """,
    others=(r"(?:^|/)\.(?:ssh|aws)/",),
)
RUNS_BY_ITSELF = _paths(
    files="""
        .bashrc .zshrc .cshrc .kshrc .shrc .vimrc .envrc .profile .bash_profile .zprofile .xprofile .bash_login
        .bash_logout .bash_aliases .zshenv .zlogin config.fish *profile.ps1 .git/config .gitconfig .config/git/config
        sitecustomize.py usercustomize.py *-packages/*.pth .pythonrc .pythonrc.py mcp.json .mcp.json
    """,
    folders="""
        .git/hooks .husky .githooks .claude/hooks .config/autostart .config/systemd launchagents launchdaemons
        programs/startup var/spool/cron etc/cron* etc/systemd etc/init.d etc/rc.local etc/profile* etc/bash.bashrc
        etc/ld.so* etc/environment* etc/udev etc/update-motd*
    """,
)
# Settings in the home folder, and installed packages.
LOADED_UNSEEN = _paths(
    files="bin/activate",
    others=(r"^~/\.(?!cache|local/(?:share|state)|claude/(?:plans|projects))\w", r"(?:node_modules|site-packages)/\w"),
)
PIPELINE = _paths(files=".github/workflows/*.y*ml .gitlab-ci.yml .circleci/config.yml jenkinsfile")
SYSTEM = _paths(
    others=(
        r"^/(?:etc|bin|sbin|lib|lib64|boot|sys|proc|system)(?:/|$)",
        r"^/usr/(?!src|local/src|share/nginx)\w",
        r"^[a-z]:/windows(?:/|$)",
    )
)
DISK = re.compile(r"^/dev/(?:sd|hd|vd|xvd|nvme|mmcblk|r?disk|md\d|mapper/)")
# A whole home, disk, project or database.
VITAL = _paths(
    files=".git .git/objects .git/refs",
    others=(
        r"^~(?:/(?:documents|desktop|pictures|downloads|projects|code|src|\.config|\.local))?$",
        r"^(?:/[^/]*|[a-z]:/?)$",
        r"^\.\.(?:/\.\.)*$",
        r"^/var/(?:lib|log|www|backups?|data|lib/[^/]+)$",
    ),
)
# What a build or a test makes again.
DISPOSABLE = _paths(
    files="""
        *.pyc *.pyo *.o *.class *.tmp *.temp *.swp *.orig *.rej *.bak *.egg-info *.pid *.lock *.tsbuildinfo *.map *~
        test*.db test*.sqlite test*.sqlite3 .ds_store package-lock.json nohup.out
    """,
    folders="""
        build dist out target cache tmp temp coverage venv scratch output obj generated .build .dist .out .target .tmp
        .temp .coverage .venv .scratch .output .generated .*cache node_modules __pycache__ htmlcov .next .nuxt .tox .nox
        .turbo .gradle .terraform .vite .eggs .svelte-kit .angular .hypothesis .ipynb_checkpoints .nyc_output _build
        _site test-results playwright-report storybook-static deriveddata pods vendor dbt_packages staticfiles
        __snapshots__
    """,
    others=(r"(?:^|/)(?:tmp|temp|scratch|debug)[-_.]", r"^\$\{?te?mp"),
)
PRECIOUS = _paths(
    files="*.db *.sqlite *.sqlite3 *.dump *.rdb *.tfstate *.kdbx",
    others=(r"(?:^|[/_.-])(?:backups?|prod|production|uploads|audit)(?:[/_.-]|$)",),
)
