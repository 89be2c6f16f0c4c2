"""The REST API and the socket, as a user's program would use them."""

import json
import ssl
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from sayso import exactjson
from tests.support.ledger import eventually

# Plain HTTP needs no certificates, and loading them for each client is slow.
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def at_once(*acts):
    """Each act's result, with all of them let go together on threads of their own."""
    barrier = threading.Barrier(len(acts))

    def when_all_are_ready(act):
        barrier.wait()
        return act()

    with ThreadPoolExecutor(len(acts)) as pool:
        return list(pool.map(when_all_are_ready, acts))


def meanwhile(act, *arguments, **options):
    """Starts an act that will wait, and gives a function that gives its result. A failed test does not wait for it."""
    future = Future()

    def run():
        try:
            future.set_result(act(*arguments, **options))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return lambda: future.result(timeout=60)


def ok(response, status=200):
    assert response.status_code == status, response.text
    return exactjson.loads(response.text)


def refused(response):
    """The status and code of a problem document."""
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["code"]


class Client:
    def __init__(self, url, key, trust=NO_TLS):
        self.url, self.key, self.trust = url, key, trust
        self.http = None
        self.drop_connections()

    def drop_connections(self):
        if self.http:
            self.http.close()
        headers = {"Authorization": f"Bearer {self.key}"}
        self.http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, verify=self.trust)

    def get(self, path, **query):
        return self.http.get(path, params=query)

    def post(self, path, body=None, headers=None, **query):
        return self.http.post(
            path, content=None if body is None else exactjson.dumps(body), params=query, headers=headers
        )

    def start(self, input, thread_id=None, agent="puppet", wait=30, **fields):
        return ok(self.post("/runs", {"agent": agent, "input": input, "threadId": thread_id, **fields}, wait=wait), 201)

    def pause(self, input, thread_id=None, **fields):
        """Start a run, and give the interruption at which it stops."""
        run = self.start(input, thread_id, **fields)
        assert run["status"] == "INTERRUPTED", run
        return run["interruptions"][0]

    def run_of(self, pause, wait=30):
        return ok(self.get(f"/runs/{pause['runId']}", wait=wait))

    def told(self, pause):
        """What the puppet model was told of each call, once its run has completed."""
        run = self.run_of(pause)
        assert run["status"] == "COMPLETED", run
        return json.loads(run["result"])

    def again(self, pause):
        return ok(self.get(f"/interruptions/{pause['id']}"))

    def call_of(self, pause, index=0):
        return self.again(pause)["toolFeedbacks"][index]

    def decide(self, pause, *answers):
        return self.post(f"/interruptions/{pause['id']}/decisions", {"toolFeedbacks": answers})

    def approve(self, pause, **fields):
        return self.decide(pause, *(answer(pause, "APPROVED", n, **fields) for n in range(len(pause["toolFeedbacks"]))))

    def reject(self, pause, reason=None):
        return self.decide(pause, answer(pause, "REJECTED", reason=reason))

    def edit(self, pause, arguments, **fields):
        return self.decide(pause, answer(pause, "EDITED", arguments=arguments, **fields))

    def settle(self, pause, status, **fields):
        body = {"id": pause["toolFeedbacks"][0]["id"], "status": status, **fields}
        return self.post(f"/interruptions/{pause['id']}/outcomes", body)

    def resume(self, pause, body=None):
        return self.post(f"/interruptions/{pause['id']}/resume", body)

    def submit(self, thread_id, *calls, **fields):
        return ok(self.post("/interruptions", submission(thread_id, *calls, **fields)), 201)

    def claim(self, pause, headers=None, **fields):
        return self.post(f"/interruptions/{pause['id']}/claims", {"id": "c1", **fields}, headers)

    def report(self, pause, claim, status, output=None):
        return self.settle(pause, status, claimId=claim["claimId"], output=output)

    def pauses(self, thread_id, **query):
        return ok(self.get("/interruptions", threadId=thread_id, order="oldest", **query))["items"]

    def next_pause(self, thread_id, **query):
        """The thread's oldest that needs a person, once there is one."""
        return eventually(lambda: self.pauses(thread_id, status="PENDING", **query), seconds=60)[0]

    def messages(self, thread_id):
        return ok(self.get(f"/threads/{thread_id}/state"))["state"]["messages"]

    @contextmanager
    def stream(self, method, path, body=None, accept="text/event-stream", **headers):
        """Gives the events as they come. Leaving the block closes the connection."""
        headers = {"Accept": accept, **{name.replace("_", "-"): value for name, value in headers.items()}}
        with self.http.stream(method, path, json=body, headers=headers) as response:
            assert response.headers["Content-Type"].startswith(accept), response.read()
            lines = (line.removeprefix("data: ") for line in response.iter_lines())
            yield (exactjson.loads(line) for line in lines if line.startswith("{"))

    def stream_run(self, agent, input="Hello", **fields):
        return self.stream("POST", "/runs", {"agent": agent, "input": input, **fields})

    def events(self, run_id, after=0, **options):
        with self.stream("GET", f"/runs/{run_id}/events?after={after}", **options) as events:
            return list(events)

    def socket(self):
        return open_socket(self.url, {"Authorization": f"Bearer {self.key}"})


def as_its_owner_sees(interruption):
    """Without what reviewers alone are told of every call."""
    theirs = ("findings", "overBudget", "rememberSeconds", "rememberScopes")
    calls = [{key: each for key, each in call.items() if key not in theirs} for call in interruption["toolFeedbacks"]]
    return interruption | {"toolFeedbacks": calls}


def answer(pause, result, index=0, **fields):
    return {"id": pause["toolFeedbacks"][index]["id"], "result": result, **fields}


def refund_call(**fields):
    return {"id": "c1", "name": "refund", "arguments": {"order": "A", "amount": 100}, **fields}


def submission(thread_id, *calls, **fields):
    return {"threadId": thread_id, "agent": "outsider", "toolFeedbacks": calls or [refund_call()], **fields}


def open_socket(url, headers, path="/ws/inbox/"):
    return connect(
        url.replace("http", "ws") + path, additional_headers=headers, proxy=None, max_size=None, max_queue=None
    )


def next_frame(socket, wanted=lambda frame: True):
    while not wanted(frame := json.loads(socket.recv(timeout=20))):
        pass
    return frame


def until(events, event_type):
    """The events up to and including the next of this type."""
    taken = [next(events)]
    while taken[-1]["eventType"] != event_type:
        taken.append(next(events))
    return taken


def payloads(events, event_type):
    return [event["payload"] for event in events if event["eventType"] == event_type]
