from tests.support.client import ok
from tests.support.puppet import call, script


def ids(response):
    return [each["id"] for each in ok(response)["items"]]


def test_paging_skips_and_repeats_nothing_while_rows_arrive(bot, thread):
    made = [bot.start("Hello", thread)["id"] for _ in range(5)]
    seen, cursor = [], ""
    while cursor is not None:
        page = ok(bot.get("/runs", threadId=thread, limit=2, cursor=cursor))
        seen, cursor = seen + [each["id"] for each in page["items"]], page["nextCursor"]
        bot.start("Another", thread)
    assert seen == made[::-1]


def test_interruptions_are_filtered_and_searched(own_server, bot, reviewer):
    refund = bot.pause(script(call("refund", order='Ünï "50%"', amount=100)), "t1")["id"]
    odd = bot.pause(script(call("odd")), "t2", agent="second")
    reviewer.reject(odd)

    def found(**query):
        return ids(reviewer.get("/interruptions", **query))

    assert (found(), found(order="oldest")) == ([odd["id"], refund], [refund, odd["id"]])
    assert found(status="pending") == found(tool="REFUND") == found(agent="puppet") == found(threadId="t1") == [refund]
    assert found(status="resumed, cancelled") == [odd["id"]]
    assert found(q="üNÏ money") == found(q='"50%"') == found(q="%") == [refund]
    assert found(q="money second") == found(q="_") == []


def test_messages_are_paged_from_either_end_and_stop_at_the_pause(bot, reviewer, thread):
    bot.start("Hello", thread)
    pause = bot.pause(script(call("odd")), thread)
    reviewer.approve(pause)
    bot.told(pause)
    path = f"/interruptions/{pause['id']}/messages"
    first = ok(reviewer.get(path, limit=3))
    rest = ok(reviewer.get(path, cursor=first["nextCursor"]))
    assert [each["role"] for each in first["items"] + rest["items"]] == ["user", "assistant", "user", "assistant"]
    assert ok(reviewer.get(path, order="newest", limit=1))["items"] == rest["items"]
