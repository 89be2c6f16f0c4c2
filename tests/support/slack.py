"""A Slack workspace on loopback: its Web API, Socket Mode, and people who click. It is written from Slack's docs."""

import hmac
import itertools
import json
import queue
import threading
import time
import traceback
from collections import defaultdict
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode
from uuid import uuid4

import httpx
import yaml
from websockets import ConnectionClosed
from websockets.sync.server import serve

from tests.support import slack_limits
from tests.support.client import NO_TLS
from tests.support.ledger import eventually
from tests.support.loopback import Loopback, QuietHandler
from tests.support.server import ROOT

TEAM, BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "T0OWN", "xoxb-test", "xapp-test", "a-signing-secret"
GRANTED = yaml.safe_load((ROOT / "deploy/slack-manifest.yaml").read_text())["oauth_config"]["scopes"]["bot"]
NEEDED = {"chat": "chat:write", "users": "users:read"}


class Refused(Exception):
    """With Slack's code for it."""


def texts(value):
    if isinstance(value, dict):
        own = [value["text"]] if isinstance(value.get("text"), str) else []
        return [*own, *texts(list(value.values()))]
    return [text for each in value for text in texts(each)] if isinstance(value, list) else []


class Message(dict):
    @property
    def shown(self):
        return "".join(texts(self["blocks"]))

    @property
    def buttons(self):
        """By label."""
        found = [each for block in self["blocks"] if block["type"] == "actions" for each in block["elements"]]
        return {each["text"]["text"]: each for each in found}


class Slack(Loopback):
    """`faults` has each payload that broke a limit. `before[method]` has functions for its next calls, in turn."""

    def __init__(self):
        self.users, self.messages, self.private, self.views, self.triggers = {}, {}, [], {}, {}
        self.calls, self.faults, self.before = [], [], defaultdict(list)
        self.connections, self._acks, self._numbers = [], defaultdict(queue.Queue), itertools.count(1)
        self._sockets = serve(self._hold, "127.0.0.1", 0)
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()
        self._http = httpx.Client(verify=NO_TLS, timeout=60)
        slack = self

        class Handler(QuietHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                is_json = "json" in self.headers.get("Content-Type", "") and body
                given = json.loads(body) if is_json else dict(parse_qsl(body))
                status, headers, answer = slack._answer(self.path, self.headers["Authorization"], given)
                with suppress(OSError):  # The server has been killed.
                    self.send_response(status)
                    for name, value in {"Content-Type": "application/json", **headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(json.dumps(answer).encode())

        super().__init__(Handler, "/api")
        self.settings = {
            "SAYSO_SLACK_API_URL": self.url,
            "SAYSO_SLACK_BOT_TOKEN": BOT_TOKEN,
            "SAYSO_SLACK_APP_TOKEN": APP_TOKEN,
            "SAYSO_SLACK_SIGNING_SECRET": SIGNING_SECRET,
        }

    def close(self):
        super().close()
        self._sockets.shutdown()
        self._http.close()

    def limit(self, method, seconds):
        """Its next call gets 429."""
        self.before[method].append(lambda: (429, {"retry-after": str(seconds)}, {"ok": False, "error": "ratelimited"}))

    def _answer(self, path, authorization, given):
        method = path.removeprefix("/api/")
        self.calls.append((method, time.monotonic(), given))
        try:
            if self.before[method] and (instead := self.before[method].pop(0)()):
                return instead
            if authorization != f"Bearer {APP_TOKEN if method.startswith('apps.') else BOT_TOKEN}":
                raise Refused("invalid_auth")
            assert NEEDED.get(method.partition(".")[0], GRANTED[0]) in GRANTED
            answer = {"ok": True, **getattr(self, f"_{method.replace('.', '_').lower()}")(given)}
        except Refused as refusal:
            answer = {"ok": False, "error": str(refusal)}
        except Exception:
            self.faults.append(traceback.format_exc())
            answer = {"ok": False, "error": "invalid_blocks"}
        return 200, {"x-oauth-scopes": ",".join(GRANTED)}, answer

    def _auth_test(self, given):
        return {"team_id": TEAM, "user_id": "U0BOT"}

    def _users_info(self, given):
        assert "users:read.email" in GRANTED
        return {"user": self.users[given["user"]]}

    def _chat_postmessage(self, given):
        slack_limits.check_message(given)
        assert (given["unfurl_links"], given["unfurl_media"], given["mrkdwn"]) == (False, False, False)
        if "ABSENT" in given["channel"]:
            raise Refused("not_in_channel")
        where = {"channel": given["channel"].replace("#", "C0").upper(), "ts": f"1700000000.{next(self._numbers):06}"}
        self.messages[where["ts"]] = Message(given | where)
        return where

    def _chat_update(self, given):
        slack_limits.check_message(given)
        if self.messages.get(given["ts"], {}).get("channel") != given["channel"]:
            raise Refused("message_not_found")
        self.messages[given["ts"]] = Message(given)
        return {}

    def _chat_postephemeral(self, given):
        slack_limits.check_message(given)
        self.private.append(Message(given))
        return {}

    def _views_open(self, given):
        slack_limits.check_view(given["view"])
        if time.monotonic() > self.triggers.pop(given["trigger_id"]) + 3:
            raise Refused("expired_trigger_id")
        self.views[given["trigger_id"]] = given["view"]
        return {}

    def _apps_connections_open(self, given):
        return {"url": f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}/link/?ticket={uuid4()}"}

    def _hold(self, connection):
        with suppress(ConnectionClosed):
            connection.send(json.dumps({"type": "hello", "num_connections": len(self.connections) + 1}))
            self.connections.append(connection)
            try:
                for frame in connection:
                    ack = json.loads(frame)
                    self._acks[ack["envelope_id"]].put(ack.get("payload"))
            finally:
                self.connections.remove(connection)

    def by_socket(self, payload, connection=None):
        """Gives the acknowledgement's payload."""
        envelope = {"type": "interactive", "envelope_id": str(uuid4()), "accepts_response_payload": True}
        ack = self._acks[envelope["envelope_id"]]
        (connection or eventually(lambda: self.connections)[-1]).send(json.dumps(envelope | {"payload": payload}))
        return ack.get(timeout=20)

    def post(self, server, body, *, age=0, secret=SIGNING_SECRET, **headers):
        at = str(int(time.time() - age))
        signature = hmac.digest(secret.encode(), f"v0:{at}:{body}".encode(), "sha256").hex()
        signed = {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={signature}"}
        headers = {"Content-Type": "application/x-www-form-urlencoded", **signed, **headers}
        return self._http.post(f"{server.url}/slack/interactions", content=body, headers=headers)

    def by_http(self, server, payload):
        answer = self.post(server, urlencode({"payload": json.dumps(payload)}))
        assert answer.status_code == 200, answer.text
        return answer.json() if answer.content else None

    def in_channel(self, channel):
        return [each for each in list(self.messages.values()) if each["channel"] == channel]

    def message_of(self, pause, channel, saying="", index=0):
        """Once it says that."""

        def found():
            own = [each for each in self.in_channel(channel) if pause["id"] in json.dumps(each)][index:]
            return own and saying in own[0].shown and own[0]

        try:
            return eventually(found)
        except AssertionError:
            raise AssertionError([[each.shown for each in self.in_channel(channel)], self.faults]) from None


class Person:
    """A user of the workspace. `deliver` takes their payloads to Sayso."""

    def __init__(self, slack, deliver, email=None, **more):
        self.slack, self.deliver, self.id = slack, deliver, f"U{uuid4().hex[:10].upper()}"
        profile = {"email": email or f"{self.id.lower()}@example.com"}
        user = {"id": self.id, "team_id": TEAM, "real_name": "A member", "is_email_confirmed": True, "profile": profile}
        self.user = slack.users[self.id] = user | more
        self._read = 0

    def payload(self, kind, **more):
        trigger_id = str(uuid4())
        self.slack.triggers[trigger_id] = time.monotonic()
        who = {"team": {"id": TEAM}, "user": {"id": self.id, "team_id": self.user["team_id"]}}
        return {"type": kind, "trigger_id": trigger_id, **who, **more}

    def clicking(self, message, label, **changed):
        """The payload. The double has no method at its `response_url`, so to use that would be a fault."""
        action = message.buttons[label] | {"block_id": "b", "action_ts": str(time.time())} | changed
        where = {"channel": {"id": message["channel"]}, "response_url": f"{self.slack.url}/response"}
        return self.payload("block_actions", actions=[action], message=message, **where)

    def click(self, message, label, **changed):
        assert self.deliver(self.clicking(message, label, **changed)) is None

    def open(self, message, label):
        """Gives the modal."""
        self.deliver(payload := self.clicking(message, label))
        return eventually(lambda: self.slack.views.get(payload["trigger_id"]))

    def submit(self, view, entries):
        """Fills in inputs by their labels. Gives the errors that are shown, by label too."""
        inputs = {block["block_id"]: block for block in view["blocks"] if block["type"] == "input"}
        labels = {block_id: block["label"]["text"] for block_id, block in inputs.items()}
        assert entries.keys() <= set(labels.values()), labels
        values = {}
        for block_id, block in inputs.items():
            element, entry = block["element"], entries.get(labels[block_id])
            assert entry is not None or block["optional"]
            if "options" in element:
                held = {"selected_option": {each["text"]["text"]: each for each in element["options"]}.get(entry)}
            else:
                held = {"selected_date" if element["type"] == "datepicker" else "value": entry}
            values[block_id] = {element["action_id"]: {"type": element["type"], **held}}
        reply = self.deliver(self.payload("view_submission", view=view | {"id": "V1", "state": {"values": values}}))
        assert reply is None or reply["response_action"] == "errors"
        return {labels[block_id]: fault for block_id, fault in (reply or {"errors": {}})["errors"].items()}

    @property
    def unread(self):
        return [each for each in self.slack.private if each["user"] == self.id][self._read :]

    def told(self):
        """The next message that only they can see."""
        message = eventually(lambda: self.unread)[0]
        self._read += 1
        return message
