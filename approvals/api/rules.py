"""Routes for the rules. `root.AdminKey` lets only admins in."""

from functools import partial
from typing import Annotated

from django.http import HttpResponse
from ninja import Query, Router
from pydantic.alias_generators import to_camel

from approvals.api import responses
from approvals.api.auth import AuthenticatedRequest, admin_again, answers
from approvals.db import database
from approvals.inspector import rule_simulation, rule_slips
from approvals.inspector.rule_trials import Trial
from approvals.rules import format, rulebook
from approvals.rules.judging import Ruling
from approvals.rules.rulebook import Rulebook
from approvals.serializers import administration
from approvals.serializers.administration import RulesBody, RulesReport
from sayso import exactjson
from sayso.errors import InvalidRequest

MAX_REPLAYED_SHOWN = 100
ARGUMENTS_SHOWN = 200

router = Router(tags=["Rules"])

DryRun = Annotated[bool, Query(alias="dryRun", description="Only report, and change nothing")]


@router.get("/rules", response=answers(administration.Rules))
async def get_rules(request: AuthenticatedRequest) -> HttpResponse:
    """The rules in force; admins only."""
    row = await database.read(rulebook.latest)
    return responses.json({"version": row.pk, "text": row.text} if row else {"version": 0, "text": ""})


@router.put("/rules", response=answers(RulesReport))
async def put_rules(request: AuthenticatedRequest, body: RulesBody, dry_run: DryRun = False) -> HttpResponse:
    """Put rules in force, or report what they would do; admins only. Any fault refuses all of them."""
    if body.calls and not dry_run:
        raise InvalidRequest("calls: They are tried only with ?dryRun=true. Nothing was changed")
    report = await database.long_read(partial(_report, body, dry_run=dry_run))
    if not dry_run:
        saved = await database.write(
            lambda: rulebook.replace(body.text, by=admin_again(request), based_on=body.version)
        )
        report["version"] = saved.version
    return responses.json(report)


def _report(body: RulesBody, *, dry_run: bool) -> RulesReport:
    text = rulebook.as_stored(body.text)
    draft = Rulebook(0, format.read(text))
    in_force = rulebook.latest(based_on=body.version)
    report: RulesReport = {
        "version": body.version,
        "text": text,
        "isChanged": in_force is None or in_force.text != text,
        "slips": rule_slips.slips(draft.rules),
        "warnings": list(rulebook.doubts(draft.rules)),
    }
    if dry_run:
        report["replay"] = _replay(draft)
        report["tried"] = [_tried(Trial(**dict(each)), draft) for each in body.calls]
    return report


def _replay(draft: Rulebook) -> administration.Replay:
    calls = rule_simulation.replay(rulebook.current(), draft)
    different = [each for each in calls if each.differs]
    shown: list[administration.ReplayedCall] = [
        {
            "at": each.at,
            "interruptionId": str(each.interruption_uid) if each.interruption_uid else None,
            "tool": each.tool,
            "argumentsStart": exactjson.dumps(each.arguments)[:ARGUMENTS_SHOWN],
            "fate": each.fate,
            "inForce": _ruling(each.now),
            "draft": _ruling(each.draft),
        }
        for each in different[:MAX_REPLAYED_SHOWN]
    ]
    return {"count": len(calls), "different": len(different), "calls": shown}


def _tried(trial: Trial, draft: Rulebook) -> administration.TriedCall:
    ruling, examination = trial.under(draft)
    return {
        **_ruling(ruling),
        "findings": examination.codes,
        "warned": examination.is_warned,
        "programs": examination.programs,
        "statements": examination.statements,
    }


def _ruling(ruling: Ruling) -> administration.Ruling:
    terms = {to_camel(name): value for name, value in ruling.terms.model_dump().items()}
    return {
        "effect": ruling.effect,
        "rule": ruling.rule or None,
        "reason": ruling.reason,
        "overBudget": list(ruling.over_budget),
        "terms": terms if ruling.effect == "review" else None,
    }
