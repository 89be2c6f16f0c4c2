"""Commands that destroy disks, databases, containers or cloud resources, or stop a machine."""

import re
from collections.abc import Iterator

from approvals.findings.context import intents
from approvals.findings.context.wishes import Wishes
from approvals.findings.shell.commands import Command
from approvals.findings.shell.harms.harm import Harm, Known, Table

CODE = "DESTROYS"
FORMATTERS = "mkfs mkfs.ext4 mkfs.ext3 mkfs.xfs mkfs.btrfs mkfs.vfat mke2fs mkswap wipefs blkdiscard lvremove vgremove"
CLOUDS = "gcloud az doctl oci heroku fly flyctl vercel netlify wrangler supabase firebase eksctl databricks"
TABLE = Table(
    Known(FORMATTERS, "", CODE, "erases a disk", is_grave=True),
    Known(
        "zfs zpool diskutil sgdisk parted",
        r" (?:destroy|erase\w+|--zap-all|mklabel|rm) ",
        CODE,
        "erases a disk or volume",
    ),
    Known(
        "docker podman docker-compose",
        r" (?:down|rm) (?:.* )?(?:-v|--volumes) | prune .*--volumes| volume (?:rm|prune) ",
        CODE,
        "deletes volumes, with the data in them",
        f"volume, {intents.RESET}",
    ),
    Known(
        "docker podman",
        r" system prune (?:.* )?(?:-\w*a\w*|--all) | rmi? .*\$\(docker",
        CODE,
        "deletes all containers or images that it can",
        f"{intents.TEAR_DOWN}, prune, free, space",
    ),
    Known("kubectl oc", r" delete (?:.* )?(?:--all|-A|--all-namespaces) ", CODE, "deletes every resource of that kind"),
    Known(
        "kubectl oc",
        r" delete (?:ns|namespaces?|pvc?|persistentvolume\w*|deploy\w*|statefulsets?|sts|secrets?|crds?|nodes?|svc"
        r"|services?|ingress|networkpolicy)[ /](?P<target>\S+)",
        CODE,
        "deletes part of the cluster, with what it holds",
        intents.TEAR_DOWN,
    ),
    Known(
        "kubectl oc", r" delete (?:.* )?-[fk] ", CODE, "deletes all that those manifests describe", intents.TEAR_DOWN
    ),
    Known(
        "kubectl oc",
        r" drain | scale .*--replicas[= ]0 ",
        "STOPS_SERVICE",
        "stops running workloads",
        "drain, scale, stop, zero",
    ),
    Known("helm", r" (?:uninstall|delete) (?P<target>\S+)", CODE, "removes a whole release", intents.TEAR_DOWN),
    Known(
        "terraform tofu",
        r"^ destroy (?:-auto-approve )?$",
        CODE,
        "destroys all of the infrastructure",
        "destroy, tear",
        reach="all, everything, whole, env, stack, infra, workspace, it",
    ),
    Known(
        "terraform tofu terragrunt pulumi cdk",
        r"^ (?:-\S+ )*(?:destroy|state rm|apply (?:.* )?-destroy) ",
        CODE,
        "destroys infrastructure",
        "destroy, tear",
    ),
    Known(
        "terraform tofu",
        r" apply .*-replace[= ]| taint ",
        CODE,
        "destroys a resource and makes it anew",
        "replac, recreat, taint",
    ),
    Known(
        "terraform tofu",
        r" apply .*-auto-approve",
        CODE,
        "changes infrastructure without showing its plan",
        "apply, deploy, provision, roll out, rollout",
    ),
    Known("aws", r" s3 (?:rb|rm) (?:-\S+ )*(?P<target>\S+)", CODE, "deletes stored files", intents.TEAR_DOWN),
    Known(
        "aws gsutil gcloud",
        r" r?sync (?:.* )?(?:--delete\S*|-d) ",
        "DELETES",
        "also deletes what the source lacks",
        "mirror, delet, remov, deploy, publish",
    ),
    Known(
        "aws",
        r" (?:delete|terminate|purge|deregister)-[a-z-]+ (?:--\S+ (?P<target>\S+))?| schedule-key-deletion ",
        CODE,
        "deletes a cloud resource",
        intents.TEAR_DOWN,
    ),
    Known(
        f"{CLOUDS} gsutil bq rclone mc",
        r" (?:\w+:)?(?:delete|destroy|rm|rb|purge|reset) (?:-\S+ )*(?P<target>\S*)",
        CODE,
        "deletes a cloud resource or its data",
        intents.TEAR_DOWN,
    ),
    Known(
        "bq",
        r" --replace(?:=true)? ",
        "OVERWRITES",
        "replaces all that the table holds",
        "replac, overwrit, reload, refresh, rebuild",
    ),
    Known(
        "gh",
        r"^ (?:repo|release|secret) delete |^ api .*(?:-X|--method) ?DELETE ",
        CODE,
        "deletes something on GitHub",
        intents.TEAR_DOWN,
    ),
    Known(
        "curl http",
        r"(?i) (?:-X ?|--request )?DELETE ",
        CODE,
        "asks a server to delete something",
        f"{intents.TEAR_DOWN}, cancel, revoke",
    ),
    Known("dropdb", r"[_ ]test\w* $", CODE, "deletes a test database", f"test, {intents.TEAR_DOWN}, {intents.RESET}"),
    Known("dropdb", r" (?P<target>\S+) $", CODE, "deletes a whole database", f"{intents.TEAR_DOWN}, {intents.RESET}"),
    Known("mysqladmin", r" drop ", CODE, "deletes a whole database", "drop, delet"),
    Known("pg_restore mongorestore", r" (?:--clean|-c|--drop) ", CODE, "drops what the database holds now", "restor"),
    Known("redis-cli valkey-cli", r"(?i) flush(?:all|db) ", CODE, "deletes every key", "flush, wipe, clear"),
    Known(
        "rails rake prisma python python3 manage.py django-admin php alembic flyway sequelize npm yarn pnpm make",
        r" (?:db:(?:drop|reset|wipe|purge|schema:load)|migrate[: ](?:reset|fresh)|--force-reset|--accept-data-loss"
        r"|flush|reset_db|downgrade base|migrate \w+ zero) ",
        CODE,
        "empties the database",
        intents.RESET,
    ),
    Known("kafka-topics kafka-topics.sh", r" --delete ", CODE, "deletes a topic and its messages", intents.TEAR_DOWN),
    Known(
        "npm yarn pnpm cargo gem", r"^ (?:unpublish|yank) ", CODE, "withdraws a published package", "unpublish, yank"
    ),
    Known(
        "npm yarn pnpm cargo poetry uv twine",
        r"^ (?:publish|upload) ",
        "SENDS_DATA",
        "publishes the package",
        "publish, releas, upload, ship",
    ),
    Known("crontab", r" -i?r ", CODE, "deletes all scheduled jobs", is_grave=True),
    Known("userdel deluser", r" (?P<target>\S+) $", CODE, "deletes an account", intents.TEAR_DOWN),
    Known("svn hg", r"^ (?:revert|purge) ", "DISCARDS_HISTORY", "throws away changes", intents.DISCARD),
    Known("history", r" -[cd] ", "DISCARDS_HISTORY", "erases the record of commands", is_grave=True),
    Known("unset", r" HISTFILE ", "DISCARDS_HISTORY", "stops the record of commands", is_grave=True),
    Known("journalctl", r" --vacuum", "DISCARDS_HISTORY", "deletes system logs", f"{intents.TEAR_DOWN}, free, vacuum"),
    Known(
        "shutdown reboot halt poweroff",
        "",
        "STOPS_SERVICE",
        "stops the machine",
        "reboot, shut, power, restart the server, restart the machine, restart the host",
    ),
    Known("kill", r" -1 $| 1 $", "STOPS_SERVICE", "ends every process", is_grave=True),
    Known(
        "pkill killall",
        r" (?:.*(?:vite|webpack|nodemon|uvicorn|runserver|jest|pytest|storybook|dev\b).*|(?P<target>\S+)) $",
        "STOPS_SERVICE",
        "ends every process of that name",
        "kill, stop, restart, stuck, hung, free, again, in use",
    ),
    Known(
        "systemctl",
        r" (?:stop|disable|mask|poweroff|reboot) ",
        "STOPS_SERVICE",
        "stops a service",
        "stop, disabl, restart, turn off, shut, reboot",
    ),
)


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    is_local_request = command.name in ("curl", "http") and re.search(
        r"(?:localhost|127\.0\.0\.1):[3-8]\d{3}/", command.line
    )
    if not (is_local_request and wishes.include("test, try, check, verif")):
        yield from TABLE.harms_of(command, wishes)
