"""Loads the server in the process that test servers are forked from, and gives each fork its own settings.

Only that process imports this. Setting Django up and importing the routes is most of a server's start.
"""

import gc
import mimetypes
import os
import sys
from importlib import import_module

import django
from asgiref.local import Local
from django.conf import settings
from django.db import connections
from django.db.migrations.loader import MigrationLoader
from django.urls import get_resolver
from django.utils.functional import empty

# None of these installs Twisted's reactor, whose event loop the forks would share.
MODULES = """
    aiosmtplib approvals.cli approvals.server.application approvals.server.urls approvals.management.commands.demo
    cryptography.x509 django.contrib.auth.hashers django.db.migrations.executor
    django.template.defaulttags twisted.internet.endpoints twisted.web.http whitenoise.middleware
    approvals.web.outages allauth.account.middleware approvals.mcp.gateway daphne.http_protocol daphne.ws_protocol
    twisted.internet.asyncioreactor tests.support.hosted tests.support.talking tests.support.teams
    approvals.findings.sql.trees approvals.findings.sql.conditions confusable_homoglyphs.confusables
    publicsuffixlist regex slack_sdk websockets.asyncio.client
    tree_sitter tree_sitter_bash yaml
    allauth.account.auth_backends approvals.rules.cel.programs django.contrib.auth.views tests.support.asking
    django.contrib.messages.storage.fallback django.contrib.sessions.middleware encodings.idna
""".split()  # noqa: SIM905
IS_ON_POSTGRES = bool(os.environ.get("TEST_POSTGRES_URL"))
BOUND_TO_SETTINGS = ("allauth", "approvals", "channels", "django", "ninja", "procrastinate", "whitenoise")


def load():
    for name in [name for name in os.environ if name.startswith("SAYSO_")]:
        del os.environ[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.settings"
    if IS_ON_POSTGRES:
        os.environ["SAYSO_DATABASE_URL"] = "postgresql://127.0.0.1/never-opened"
    gc.disable()
    django.setup()
    for name in MODULES + (["approvals.hosted.worker", "approvals.wakeups.relay"] if IS_ON_POSTGRES else []):
        import_module(name)
    import_module("approvals.findings.warming").load()
    get_resolver().reverse_dict  # noqa: B018 - Reading it compiles each route's pattern.
    mimetypes.init()
    MigrationLoader(None)
    assert "twisted.internet.reactor" not in sys.modules
    gc.freeze()  # Or each fork's collections would walk all of this, and so copy it.
    gc.enable()


def forget_settings():
    """In a fork, once it has its environment. Settings that install other apps need everything loaded anew."""
    if os.environ.get("SAYSO_OIDC_URL") or bool(os.environ.get("SAYSO_DATABASE_URL")) != IS_ON_POSTGRES:
        for name in [name for name in sys.modules if name.partition(".")[0].startswith(BOUND_TO_SETTINGS)]:
            del sys.modules[name]
        return
    del sys.modules["approvals.settings"]
    settings._wrapped = empty
    vars(connections).pop("settings", None)
    connections._settings, connections._connections = None, Local(connections.thread_critical)


sys.dont_write_bytecode = False
load()
