"""Who may decide a call, by its terms and by the accounts as they are now."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Self

from django.db.models import QuerySet

from approvals.models import Account, Feedback, Interruption, Role
from approvals.prepared import prepared

_Membership = tuple[str, str, str | None]


def _memberships() -> QuerySet[Account, _Membership]:
    rows = Account.objects.filter(is_active=True, role__in=[Role.REVIEWER, Role.ADMIN]).order_by("username")
    return rows.values_list("username", "email", "groups__name")


@prepared
def _memberships_of(names: list[str]) -> QuerySet[Account, _Membership]:
    return _memberships().filter(username__in=names)


class Directory:
    """Active reviewers and admins, with their groups."""

    def __init__(self, rows: Iterable[_Membership]) -> None:
        self._groups: defaultdict[str, set[str]] = defaultdict(set)
        self._emails: dict[str, str] = {}
        for name, email, group in rows:
            self._groups[name].add((group or "").casefold())
            self._emails[name] = email

    @classmethod
    def of_all(cls) -> Self:
        return cls(_memberships())

    @classmethod
    def of(cls, names: Iterable[str]) -> Self:
        return cls(_memberships_of(list(set(names))))

    def members(self, groups: Sequence[str]) -> list[str]:
        """Those in any of these groups or, for none, all."""
        wanted = {each.casefold() for each in groups}
        return [name for name, held in self._groups.items() if not wanted or held & wanted]

    def is_barred(self, name: str, call: Feedback, interruption: Interruption) -> bool:
        """Whether four-eyes keeps them from it, as someone who had a hand in asking."""
        if not call.terms.four_eyes:
            return False
        run = interruption.run
        askers = {each.casefold() for each in (run.thread.owner_id, run.requested_by, *run.thread.askers) if each}
        return bool({name.casefold(), self._emails[name].casefold()} & askers)

    def deciders(self, call: Feedback, interruption: Interruption) -> list[str]:
        """Those who may decide it."""
        return [name for name in self.members(call.groups) if not self.is_barred(name, call, interruption)]

    def approvers(self, call: Feedback, interruption: Interruption) -> list[str]:
        """Those whose approval of it still counts."""
        deciders = self.deciders(call, interruption)
        return [name for name in call.approvers if name in deciders]
