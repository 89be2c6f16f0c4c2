"""Settings for the tests that use the database in their own process. The rest start a real server."""

import atexit
import os
import shutil
import tempfile

os.environ["SAYSO_DATA_DIR"] = tempfile.mkdtemp(prefix="sayso-tests-")
os.environ["SAYSO_AGENTS"] = "tests.support.hosted:AGENTS"
os.environ["SAYSO_DATABASE_URL"] = os.environ.get("TEST_POSTGRES_URL", "")
atexit.register(shutil.rmtree, os.environ["SAYSO_DATA_DIR"], ignore_errors=True)

from approvals.settings import *  # noqa: E402, F403
from approvals.settings import DATABASES, SAYSO  # noqa: E402

if not SAYSO.database_url:
    # A file, so that threads which race each get a connection of their own.
    DATABASES["default"]["TEST"] = {"NAME": SAYSO.data_dir / "test.sqlite3"}
