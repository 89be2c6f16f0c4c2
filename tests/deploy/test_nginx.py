"""The nginx files that are shipped, with only their names, ports and paths changed."""

import json
import shutil
import ssl
from contextlib import ExitStack, closing
from http.client import HTTPSConnection

import httpx
import pytest
import trustme
from websockets.sync.client import connect

from tests.support import services
from tests.support.client import Client, answer, next_frame, ok, payloads, refused, until
from tests.support.ledger import Ledger, eventually
from tests.support.mcp_agent import McpAgent, over_http, said, waiting, write_config
from tests.support.mcp_upstream import HttpShop
from tests.support.provider import chunk, stalls, streams
from tests.support.server import PASSWORD, ROOT
from tests.support.team import refund
from tests.web.test_signin import submit


class Nginx(services.Service):
    def __init__(self):
        self.authority, self.plain_port, self.upstream_port = trustme.CA(), services.free_port(), services.free_port()

    def set_up(self):
        self.url = f"https://localhost:{self.port}"
        self.authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(self.folder / "both.pem")
        site = (ROOT / "deploy/nginx.conf").read_text()
        for old, new in {
            "127.0.0.1:8000": f"127.0.0.1:{self.upstream_port}",
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "https://sayso.example.com": self.url,
            "sayso.example.com": "localhost",
            "/etc/ssl/sayso/fullchain.pem": "both.pem",
            "/etc/ssl/sayso/privkey.pem": "both.pem",
        }.items():
            site = site.replace(old, new)
        paths = "".join(f"{each}_temp_path {each};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        limits = (ROOT / "deploy/nginx-main.conf").read_text()
        main = f"daemon off; master_process off; pid pid;\n{limits} http {{ access_log off; {paths}\n{site}}}"
        (self.folder / "nginx.conf").write_text(main)

    def command(self):
        return [shutil.which("nginx") or "/usr/sbin/nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    @property
    def trust(self):
        context = ssl.create_default_context()
        self.authority.configure_trust(context)
        return context


@pytest.fixture(scope="module")
def proxied(new_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxied")
    shop = HttpShop(folder)
    with Nginx() as nginx:
        settings = {"SAYSO_BASE_URL": nginx.url, "SAYSO_PROXY_COUNT": "1"} | write_config(
            folder, shop={"url": shop.url}
        )
        server = new_server(folder, port=nginx.upstream_port, **settings)
        yield nginx, server
        server.kill()
    shop.stop()


@pytest.fixture
def nginx(proxied):
    return proxied[0]


@pytest.fixture
def server(proxied):
    return proxied[1]


@pytest.fixture
def bot(nginx, server):
    return Client(nginx.url, server.key("bot"), nginx.trust)


def test_djangos_deployment_checks_pass(server):
    done = server.command("check", "--deploy", "--fail-level", "WARNING")
    assert (done.returncode, done.stdout) == (0, "System check identified no issues (2 silenced).\n"), done.stderr


def test_a_reviewer_signs_in_and_decides_over_a_socket_while_a_stream_stays_open(nginx, server, bot, thread):
    page = httpx.Client(base_url=nginx.url, verify=nginx.trust, timeout=60)
    signed_in = submit(page, "/accounts/login/", {"Origin": nginx.url}, login="first", password=PASSWORD)
    assert (signed_in.status_code, all(each.secure for each in page.cookies.jar)) == (302, True)
    assert page.get("/").headers["Strict-Transport-Security"] == "max-age=31536000"
    headers = {"Cookie": f"sayso_session={page.cookies['sayso_session']}", "Origin": nginx.url}
    address = f"{nginx.url.replace('https', 'wss')}/ws/inbox/"
    with connect(address, ssl=nginx.trust, additional_headers=headers, proxy=None) as socket:
        next_frame(socket)
        with bot.stream_run("puppet", refund(1), threadId=thread) as events:
            pause = until(events, "INTERRUPTION")[-1]["payload"]
            assert next_frame(socket)["interruption"]["id"] == pause["id"]
            said = {"type": "decide", "interruptionId": pause["id"], "toolFeedbacks": [answer(pause, "APPROVED")]}
            socket.send(json.dumps(said))
            assert payloads(events, "COMPLETE") == [{"status": "COMPLETED"}]
    assert Ledger(server.folder, thread).entries == [("refund", "A", 1)]


def test_a_token_is_not_held_back_and_a_readers_leaving_cancels(bot, provider):
    provider.replies = [streams(chunk(content="Hi"), stalls)]
    with bot.stream_run("talker") as events:
        token = until(events, "TOKEN")[-1]
    assert (token["payload"], ok(bot.get(f"/runs/{token['requestId']}", wait=30))["status"]) == ("Hi", "CANCELLED")


def test_more_requests_can_wait_than_nginx_allows_by_default(nginx, bot, reviewer, thread):
    pause, trust = bot.submit(thread), nginx.trust
    path = f"/api/v1/interruptions/{pause['id']}?wait=60"
    with ExitStack() as stack:
        waiting = [
            stack.enter_context(closing(HTTPSConnection("localhost", nginx.port, context=trust))) for _ in range(300)
        ]
        for each in waiting:
            each.request("GET", path, headers={"Authorization": f"Bearer {bot.key}"})
        ok(reviewer.approve(pause))
        assert {each.getresponse().status for each in waiting} == {200}


def test_a_large_body_passes_and_one_too_large_gets_its_cause(bot, thread):
    bot.submit(thread, state="x" * 3 * 2**20)
    assert refused(bot.http.post("/runs", content=b" " * 5 * 2**20)) == (413, "BODY_TOO_LARGE")


def test_plain_http_leads_to_https_and_a_proxy_that_names_no_scheme_gets_no_loop(nginx, server):
    assert httpx.get(f"http://localhost:{nginx.plain_port}/chat", timeout=60).headers["Location"] == f"{nginx.url}/chat"
    assert (
        httpx.get(f"{server.url}/chat", headers={"X-Forwarded-Proto": "http"}, timeout=60).headers["Location"]
        == f"{nginx.url}/chat"
    )
    for path in ("/accounts/login/", "/readyz"):
        assert httpx.get(f"{server.url}{path}", timeout=60).status_code == 200


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_mcp_call_is_held_with_progress_and_answered(nginx, server, reviewer, thread, mode):
    with McpAgent(over_http(f"{nginx.url}/mcp/shop", server.key("bot"), trust=nginx.trust), mode) as agent:
        notices = []
        call = agent.start("refund", notices, order=thread, amount=100)
        eventually(lambda: notices)
        ok(reviewer.approve(waiting(reviewer, thread)))
        assert said(call.result()) == "Did refund 100"
