"""Keeps the words that people saw or wrote, in one letter case, for searches to look in.

A change only marks its run or interruption. A sweep then gathers the words, and so does each search before it looks, so
no write pays for it and no search is behind. The words are plain rows, which are erased with their thread: a full-text
index would keep the pieces of an erased text.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Min, QuerySet

from approvals.db import database, transactions
from approvals.db.writing import insert
from approvals.models import Checkpoint, Execution, Feedback, Interruption, Run, SearchText
from sayso import Message, UserMessage, exactjson
from sayso.graph import codec

BATCH_ROWS = 50
BATCH_BYTES = 2**20


def folded(text: str) -> str:
    """The form in which words are kept and looked for. It is the same on every database."""
    return unicodedata.normalize("NFKC", exactjson.storable(text)).casefold().replace("\0", "\ufffd")


async def catch_up() -> None:
    """Call it before a search."""
    batches_left = await database.call(_batches_behind)
    # Counted first, since on a busy server there is always more.
    while batches_left and await database.call(index_batch):
        batches_left -= 1


def _batches_behind() -> int:
    """At the most, since a batch of large rows may have only one."""
    return max(rows.filter(is_searchable=False).count() for rows in (Run.objects, Interruption.objects))


def sweep() -> bool:
    """It waits for a full batch, which costs far less for each row."""
    return len(_unindexed(Run.objects.all())) == BATCH_ROWS and index_batch()


def index_batch() -> bool:
    """Gives whether there may be more."""
    if not _has_backlog():
        return False
    with transactions.atomic():
        runs, interruptions = _next_batch(Run.objects.all()), _next_batch(Interruption.objects.all())
        SearchText.objects.filter(run__in=runs, interruption=None).delete()
        SearchText.objects.filter(interruption__in=interruptions).delete()
        insert([*_of_runs(runs), *_of_interruptions(interruptions)])
        Run.objects.filter(pk__in=runs).update(is_searchable=True)
        Interruption.objects.filter(pk__in=interruptions).update(is_searchable=True)
    return _has_backlog()


def _has_backlog() -> bool:
    return bool(_unindexed(Run.objects.all()) or _unindexed(Interruption.objects.all()))


def _unindexed(rows: QuerySet[Any]) -> list[tuple[int, int]]:
    return list(rows.filter(is_searchable=False).order_by("pk").values_list("pk", "size")[:BATCH_ROWS])


def _next_batch(rows: QuerySet[Any]) -> list[int]:
    pks, total = [], 0
    for pk, size in _unindexed(rows):
        pks.append(pk)
        total += size
        if total > BATCH_BYTES:
            break
    return pks


def _of_runs(pks: list[int]) -> Iterator[SearchText]:
    runs = Run.objects.select_related("thread").in_bulk(pks)
    texts: dict[int, list[Any]] = {pk: [] for pk in runs}
    for run_pk, changes in _first_changes(runs.values()):
        texts[run_pk].append(_input_in(changes))
    unreviewed = Execution.objects.filter(checkpoint__run__in=pks, feedback=None)
    for run_pk, call_id, call in unreviewed.values_list("checkpoint__run", "call_id", "unreviewed"):
        texts[run_pk] += [call_id, call and [call["tool"], call["arguments"]]]
    gated = Feedback.objects.filter(interruption__run__in=pks)
    for run_pk, call_id in gated.values_list("interruption__run", "call_id"):
        texts[run_pk].append(call_id)
    for pk, run in runs.items():
        error = run.error and [run.error["code"], run.error["message"]]
        own = [run.thread.name, run.owner_name, run.agent, run.requested_by, run.title, run.metadata, run.queued_input]
        yield SearchText(run_id=pk, words=_words([own, run.result, error, texts[pk]]))


def _first_changes(runs: Iterable[Run]) -> list[tuple[int, str]]:
    firsts = Checkpoint.objects.filter(run__in=runs).values_list("run", "thread").annotate(first=Min("sequence"))
    sequences = {run_pk: first for run_pk, _, first in firsts}
    found = Checkpoint.objects.filter(run__in=sequences, sequence__in=set(sequences.values()))
    rows = found.values_list("run", "sequence", "changes")
    return [(run_pk, changes) for run_pk, sequence, changes in rows if sequence == sequences[run_pk]]


def _input_in(stored_changes: str) -> list[Any]:
    """What a run was asked: its input's values, and of a conversation only what the user said last."""
    try:
        changes = codec.decode(stored_changes)
    except Exception:  # One run that cannot be read must not stop every search.
        return []
    values: list[Any] = []
    for change in changes:
        if change.key == "messages" and isinstance(change.value, list | tuple):
            values += [each.text for each in change.value if isinstance(each, UserMessage)][-1:]
        else:
            values.append(change.value)
    return values


def _of_interruptions(pks: list[int]) -> Iterator[SearchText]:
    rows = Interruption.objects.select_related("run__thread").in_bulk(pks)
    texts: dict[int, list[Any]] = {pk: [] for pk in rows}
    notes: dict[int, list[Any]] = {pk: [] for pk in rows}
    for call in Feedback.objects.filter(interruption__in=pks).defer("schema").prefetch_related("decisions"):
        facts = [[fact["label"], None if fact.get("kind") == "image" else fact["value"]] for fact in call.facts]
        texts[call.interruption_id] += [call.name, call.description, facts, call.reason]
        texts[call.interruption_id] += [call.arguments, call.original_arguments, call.response]
        for decision in call.decisions.all():
            texts[call.interruption_id] += [decision.by_id, decision.arguments, decision.reason]
            notes[call.interruption_id].extend([decision.note, decision.response])
    for pk, row in rows.items():
        ungated = [[call["name"], call["arguments"]] for call in row.automatically_approved]
        own = [row.run.thread.name, row.owner_name, row.path, row.run.requested_by, row.run.metadata]
        words = _words([own, ungated, texts[pk]])
        yield SearchText(run_id=row.run_id, interruption_id=pk, words=words, reviewers_words=_words(notes[pk]))


def _words(values: list[Any]) -> str:
    """Each once. A search is for single words, or parts of them, so their order does not matter."""
    texts: set[str] = set()
    _gather_texts(values, texts)
    return " ".join(set(folded(" ".join(texts)).split()))


def _gather_texts(values: Iterable[object], texts: set[str]) -> None:
    # One call may have two million values, and writes wait for this. So a plain value costs no call of its own.
    for value in values:
        match value:
            case str() | int():
                texts.add(str(value))
            case None:
                pass
            case dict():
                _gather_texts(value.keys(), texts)
                _gather_texts(value.values(), texts)
            case list() | tuple() | set() | frozenset():
                _gather_texts(value, texts)
            case Message():
                texts.add(value.text)
            case _:
                texts.add(str(value))
