"""Holds the tools' ledgers against what reviewers and agents were told, and against the store."""

from collections import Counter, defaultdict
from uuid import UUID

from tests.chaos.agents import BUDGETED, REMEMBERED, thread_of
from tests.chaos.storm import REMEMBER


def faults(storm):
    """Each broken promise, as a line."""
    decided, admin = defaultdict(list), storm.server.client("boss")
    for each in storm.decided:
        decided[each.number].append(each)
    shown = {}
    for number in storm.numbers:
        if number < storm.calls:
            pauses = admin.pauses(thread_of(number))
        else:
            pauses = _without_new_calls([admin.again({"id": each}) for each in storm.asked.get(number, ())])
        found = _of_call(storm.ran(number), storm.heard(number), decided[number], pauses)
        yield from (f"Call {number} {fault}." for fault in found)
        if pauses:
            shown[number] = pauses[0]["toolFeedbacks"][0]
    yield from _of_the_budget(storm, shown)
    yield from _of_standing_approvals(storm, shown)
    if (verified := storm.server.command("verifyaudit")).returncode:
        yield verified.stderr


def _of_the_budget(storm, calls):
    """A call that was found not to have run is asked anew, so it is no longer the rule's, and must be given back."""
    allowed = [number for number, call in calls.items() if call["source"] == "RULE"]
    paid = sum(amount for number in allowed for amount in storm.ran(number))
    spent = sum(
        int(each) for (each,) in storm.server.sql("SELECT amount FROM approvals_spending WHERE NOT is_given_back")
    )
    storm.counts[f"calls allowed by a budget that has room for {storm.limit // BUDGETED}"] = len(allowed)
    if not paid == spent <= storm.limit:
        yield f"The budget of {storm.limit} paid {paid}, and has {spent} as spent."


def _of_standing_approvals(storm, calls):
    stored = storm.server.sql("SELECT uid, by_id, used FROM approvals_standingapproval")
    decisions = [each for call in calls.values() for each in call["decisions"] if each["standingApprovalId"]]
    uses = Counter((each["standingApprovalId"], each["by"]) for each in decisions)
    storm.counts["standing approvals given"], storm.counts["uses of standing approvals"] = len(stored), uses.total()
    if Counter(by for _, by, _ in stored) != Counter(each.by for each in storm.decided if each.is_remembered):
        yield "The standing approvals are not those that were acknowledged."
    if uses != Counter({(str(UUID(str(uid))), by): used for uid, by, used in stored}):
        yield "The uses of standing approvals are not those that were counted."
    if any(count > REMEMBER["uses"] for count in uses.values()):
        yield "A standing approval was used too often."


def _without_new_calls(pauses):
    """An MCP call that is repeated after its end may be a new one. Before that, it must have joined."""
    if not pauses:
        return []
    first, *later = pauses
    ended_at = (first["toolFeedbacks"][0]["execution"] or {}).get("finishedAt") or first["decidedAt"] or "never"
    return [first, *(each for each in later if each["createdAt"] < ended_at)]


def _of_call(ran, heard, decided, pauses):
    if len(ran) > 1:
        yield f"ran {len(ran)} times"
    if len(pauses) != 1:
        yield f"has {len(pauses)} interruptions"
        return
    if ran and not (_is_approved(ran[0], decided) or _is_approved_unseen(ran[0], pauses[0]["toolFeedbacks"][0])):
        yield f"ran with {ran[0]}, which did not have its approvals"
    stored = {(each["by"], each["result"], each["version"]) for each in pauses[0]["toolFeedbacks"][0]["decisions"]}
    if lost := {(each.by, each.result, each.version) for each in decided} - stored:
        yield f"has lost acknowledged decisions: {lost}"
    if not heard:
        yield "never ended"
    for said in heard:
        if (f"Paid {ran[0]}." if ran else "rejected") not in said:
            yield f"ran with {ran}, and its agent was told {said!r}"


def _is_approved(amount, decided):
    """Only the last version counts. An edit is its editor's approval of the version that it makes."""
    if not decided or any(each.result == "REJECTED" for each in decided):
        return False
    versions = {each: each.version + (each.result == "EDITED") for each in decided}
    last = [each for each in decided if versions[each] == max(versions.values())]
    return {each.amount for each in last} == {amount} and len({each.by for each in last}) >= (2 if amount > 500 else 1)


def _is_approved_unseen(amount, call):
    """Whether there was room for it is checked over all calls."""
    if call["standingApprovalId"]:
        return amount == REMEMBERED
    return (call["source"], call["result"], amount) == ("RULE", "APPROVED", BUDGETED)
