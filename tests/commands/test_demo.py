import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.client import Client, answer, ok, payloads
from tests.support.server import ROOT
from tests.web.test_signin import submit, visitor


def sign_in(demo):
    http = visitor(demo)
    name, password = demo.printed_sign_in
    assert submit(http, "/accounts/login/", login=name, password=password).status_code == 302
    return http


def admin_of(demo):
    return Client(demo.url, demo.command("addkey", "demo", SAYSO_DATA_DIR="sayso-demo").stdout.strip())


def test_approving_the_waiting_calls_has_effects_that_one_can_see(demo):
    demo.start("demo")
    assert "scripted" in demo.log
    demo.kill()
    waiting = ok(sign_in(demo.start("demo")).get("/api/v1/interruptions"))["items"]
    waiting = [each for each in waiting if each["toolFeedbacks"][0]["approvalsNeeded"] == 1]
    questions = {each["agent"]: each for each in waiting if each["toolFeedbacks"][0]["isQuestion"]}
    admin = admin_of(demo)
    [warned] = ok(admin.get("/interruptions", warned=True))["items"]
    assert "6,49" in warned["toolFeedbacks"][0]["findings"][0]["message"]
    waiting = [each for each in waiting if each["agent"] not in questions and each["id"] != warned["id"]]
    assert {fact.get("kind") for each in waiting for fact in each["toolFeedbacks"][0]["facts"]} >= {"diff", "table"}
    assert sorted(each["toolFeedbacks"][0]["name"] for each in waiting) == [
        "delete_files",
        "issue_refund",
        "issue_refund",
        "run_sql",
        "send_email",
    ]
    [by_child] = [each for each in waiting if each["subGraph"]]
    [asked] = ok(admin.get(f"/interruptions/{by_child['id']}/messages", request=True))["items"]
    assert asked["text"] == "office@example.org has sent back the standing desk. Refund it."
    sandbox = demo.folder / "sayso-demo/sandbox"
    assert len(list(sandbox.glob("files/exports/*"))) == 3
    for pause in waiting:
        ok(admin.approve(pause))
        assert admin.run_of(pause)["status"] == "COMPLETED"
    assert sorted((sandbox / "refunds.txt").read_text().splitlines()) == [
        "Refunded $24.50 on order A-1003.",
        "Refunded $40.00 on order A-1001.",
    ]
    assert [path.name for path in sandbox.glob("files/*/*")] == ["current-quarter.csv"]
    assert "To: office@example.org" in next(sandbox.glob("outbox/*.eml")).read_text()
    with closing(sqlite3.connect(sandbox / "shop.sqlite3")) as shop:
        assert shop.execute("SELECT count(*) FROM customers WHERE NOT active").fetchone() == (3,)
    address = {"street": "1 Main St", "postcode": "12345", "city": "Lyon", "day": "2030-01-02"}
    for agent, response, said in [("replacements", "A full refund", "A full refund"), ("redelivery", address, "Lyon")]:
        ok(admin.decide(questions[agent], answer(questions[agent], "ANSWERED", response=response)))
        assert said in admin.run_of(questions[agent])["result"]


def test_the_demo_has_a_rule_of_each_kind(demo):
    admin = admin_of(demo.start("demo"))
    assert "Refunded $5.00" in admin.start("Refund 5 on A-1001", agent="support")["result"]
    assert "no dropping tables" in admin.start("drop table orders", agent="database")["result"]
    [large] = ok(admin.get("/interruptions", q="A-1004"))["items"]
    colleague = Client(demo.url, demo.command("addkey", "demo-finance", SAYSO_DATA_DIR="sayso-demo").stdout.strip())
    assert [ok(each.approve(large))["status"] for each in (admin, colleague)] == ["PENDING", "RESUMED"]
    assert "Refunded $1200.00" in admin.run_of(large)["result"]


def test_the_order_risk_example_asks_a_person_only_about_a_high_risk(demo):
    admin = admin_of(demo.start("demo"))
    assert admin.start("Rate order A-1001", agent="order-risk")["result"]["riskLevel"] == "LOW"
    pause = admin.pause("Rate order a-1002", agent="order-risk")
    ok(admin.approve(pause))
    events = admin.events(pause["runId"])
    assert payloads(events, "RESULT")[0]["score"] == 0.92
    assert "".join(payloads(events, "TOKEN")).startswith("This order is rated high risk")


def test_the_tools_cannot_reach_outside_the_sandbox(demo):
    admin, outside = admin_of(demo.start("demo")), demo.folder / "outside"
    outside.write_text("")
    for agent, request, edit in [
        ("housekeeping", "Delete", {"paths": [str(outside), "../../../outside"]}),
        ("database", "SELECT 1", {"statement": f"VACUUM INTO '{outside}'"}),
        ("database", "SELECT 1", {"statement": f"ATTACH '{outside}2' AS other"}),
    ]:
        pause = admin.pause(request, agent=agent)
        ok(admin.edit(pause, edit))
        admin.run_of(pause)
    assert [(path.name, path.read_text()) for path in demo.folder.glob("outside*")] == [("outside", "")]


def run(*arguments, cwd):
    done = subprocess.run(arguments, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def installed_files(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    found = {path.relative_to(folder): path for path in paths}
    return {name: path.read_bytes() for name, path in found.items() if name.parts[0] in ("approvals", "sayso")}


@pytest.mark.timeout(600)
def test_an_install_from_a_wheel_runs_the_demo_with_styles_and_one_from_git_is_the_same(demo, tmp_path):
    uv, copy = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "sayso-d*", "tests"))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Source"]):
        run(*git, *step, cwd=copy)
    run(*uv, "build", "--out-dir", "built", str(copy), cwd=tmp_path)
    run(*uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    install = [*uv, "pip", "install", "--python", "env", "--constraint", str(ROOT / "requirements.txt")]
    run(*install, "--no-deps", "--target", "from-git", f"git+{copy.as_uri()}", cwd=tmp_path)
    run(*install, str(next(tmp_path.glob("built/*.whl"))), cwd=tmp_path)
    shutil.rmtree(copy)
    shutil.rmtree(demo.folder / "sayso-demo")
    [record] = tmp_path.glob("env/lib/*/site-packages/sayso_server-*/RECORD")
    assert {line.split("/")[0] for line in record.read_text().splitlines()} == {
        "..",
        "approvals",
        "sayso",
        record.parent.name,
    }

    assert installed_files(tmp_path / "from-git") == installed_files(record.parent.parent)
    assert (tmp_path / "from-git/bin/sayso").exists()

    demo.forks = False
    demo.program = [str(tmp_path / "env/bin/sayso")]
    http = sign_in(demo.start("demo"))
    assets = re.findall(r'"(/static/[^"]+)"', http.get("/").text)
    assert "/static/approvals/sayso.css" in assets
    assert {http.get(path).status_code for path in assets} == {200}
    assert len(ok(http.get("/api/v1/interruptions"))["items"]) == 9
