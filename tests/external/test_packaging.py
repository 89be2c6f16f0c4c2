import os
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.docs.test_examples import EXAMPLE
from tests.support.server import ROOT, STARTUP

# As if only the library and what it declares were installed.
WITHOUT = "import sys; sys.modules.update(dict.fromkeys({!r})); "
SERVER = ["django", "channels", "daphne", "ninja", "cachetools", "filelock", "approvals"]
FRAMEWORKS = ["langchain", "langgraph", "agents", "pydantic_ai", "jsonschema"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT / "agents", check=True
    )
    return next(folder.iterdir())


def python(wheel, code):
    environment = os.environ | {"PYTHONPATH": f"{wheel}{os.pathsep}{STARTUP}"}
    return subprocess.run(
        [sys.executable, "-c", code], cwd=wheel.parent, env=environment, capture_output=True, text=True
    )


def test_the_library_is_one_package_that_needs_no_server(wheel):
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {"sayso"}
    done = python(
        wheel, WITHOUT.format(SERVER + FRAMEWORKS) + "import sayso, sayso.adapters.claude_code; print(sayso.__file__)"
    )
    assert done.stdout.startswith(str(wheel)), done.stderr


def test_a_gated_tool_is_tested_with_no_server_and_no_settings(wheel, tmp_path):
    examples = EXAMPLE.findall((ROOT / "docs/gate/testing.md").read_text())
    (tmp_path / "test_refund.py").write_text("\n".join(code for code, _ in examples))
    environment = {"PYTHONPATH": f"{wheel}{os.pathsep}{STARTUP}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    code = WITHOUT.format(SERVER) + "import pytest; pytest.main(['-q'])"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith("3 passed"), done.stdout


def test_it_lives_beside_openais_agents_package(wheel):
    done = python(
        wheel, WITHOUT.format(SERVER) + "import agents, sayso.adapters.openai_agents; print(agents.Runner.__name__)"
    )
    assert done.stdout == "Runner\n", done.stderr


def test_sayso_mcp_needs_no_server(wheel):
    done = python(wheel, WITHOUT.format(SERVER) + "import sayso.mcp.cli, sayso.mcp.stdio")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("extra", ["langchain", "langgraph", "openai-agents", "pydantic-ai", "mcp"])
def test_a_missing_extra_says_what_to_install(wheel, extra):
    done = python(wheel, WITHOUT.format(FRAMEWORKS) + f"import sayso.adapters.{extra.replace('-', '_')}")
    assert f"sayso[{extra}]" in done.stderr
    assert f"pip install --upgrade {extra}" in done.stderr


def test_the_langgraph_adapter_needs_no_langchain(wheel):
    done = python(wheel, WITHOUT.format([*SERVER, "langchain"]) + "import sayso.adapters.langgraph")
    assert done.returncode == 0, done.stderr


def test_the_server_holds_the_library_with_the_same_needs():
    server, library = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (ROOT, ROOT / "agents")
    )
    assert set(library["dependencies"]) < set(server["dependencies"])
    assert library["scripts"].items() < server["scripts"].items()
    # The server's gateway needs the extra `mcp` itself.
    assert set(library["optional-dependencies"]["mcp"]) < set(server["dependencies"])
    library["optional-dependencies"]["mcp"] = []
    for field in ("version", "requires-python", "optional-dependencies"):
        assert library[field] == server[field]
