"""Counts how often people are asked in a day, with standing approvals and suggested rules. Run it with `make bench`."""

import html
import re

from tests.benchmarks.measuring import new_server
from tests.benchmarks.working_day import day
from tests.support.client import ok
from tests.support.team import Settings

HOURS = 3600


def wish_for(call):
    """The reviewer remembers a command to the letter, and an edit for its file and thread."""
    if call.tool == "Bash":
        return {"scope": "OWNER", "seconds": 8 * HOURS}
    if call.tool == "Edit":
        return {"scope": "THREAD", "sameFields": ["file_path"], "seconds": HOURS}
    return None


def work(server, calls):
    """Gives those that reached a person."""
    bot, reviewer, asked = server.client("bot"), server.client("first"), []
    for call in calls:
        made = {"id": "c1", "name": call.tool, "arguments": call.arguments}
        pause = bot.submit(call.thread, made, agent=call.agent, messages=[{"role": "user", "text": call.request}])
        if pause["status"] == "PENDING":
            asked.append(call)
            if call.is_harmful:
                ok(reviewer.reject(pause))
                continue
            ok(reviewer.approve(pause, remember=wish_for(call) if reviewer.call_of(pause)["rememberSeconds"] else None))
        ok(bot.report(pause, ok(bot.claim(pause), 201), "SUCCEEDED"))
    return asked


def end_the_day(admin):
    for each in ok(admin.get("/standing-approvals", limit=500))["items"]:
        admin.http.delete(f"/standing-approvals/{each['id']}")


def adopt_suggestions(server):
    """Through the editor, as an admin would. Gives how many."""
    settings, suggested = Settings(server), ok(server.client("boss").get("/inspector/suggested-rules"))["items"]
    page = settings.http.get("/settings/rules", params={"suggestion": [each["id"] for each in suggested]}).text
    text = html.unescape(re.search(r'<textarea id="text".*?>\n(.*?)</textarea>', page, re.DOTALL)[1])
    assert settings.post("/settings/rules", action="save", text=text, based_on=0).status_code == 302
    print(text)
    return len(suggested)


def report(what, calls, asked):
    harmful = [each for each in calls if each.is_harmful]
    reached = sum(each in asked for each in harmful)
    share = f"{len(asked)} of {len(calls)} calls ({len(asked) / len(calls):.1%})"
    print(f"With {what}, people were asked about {share}, and about {reached} of the {len(harmful)} harmful ones")


def main():
    yesterday, today = day(seed=1), day(seed=2)
    with new_server() as server:
        server.start()
        report("standing approvals", yesterday, work(server, yesterday))
        end_the_day(server.client("boss"))
        report(f"those and {adopt_suggestions(server)} suggested rules, on the next day", today, work(server, today))


if __name__ == "__main__":
    main()
