"""Asks Slack who has clicked. It asks each time, since a member can be made a guest."""

import logging

from approvals.actions.slack_links import Member
from approvals.errors import Forbidden
from approvals.slack import api, blocks

logger = logging.getLogger(__name__)

SCOPES = ("chat:write", "users:read", "users:read.email")

_NO_FULL_MEMBER = ("deleted", "is_bot", "is_app_user", "is_restricted", "is_ultra_restricted", "is_stranger")

_team_id: str | None = None


async def own_team() -> str:
    """The id of the workspace that the bot token is for. Raises `SlackFailure`."""
    global _team_id
    if _team_id is None:
        answer = await api.call("auth.test")
        headers = {name.lower(): value for name, value in answer.headers.items()}
        granted = headers.get("x-oauth-scopes", ",".join(SCOPES)).replace(",", " ").split()
        if missing := [scope for scope in SCOPES if scope not in granted]:
            logger.warning("The Slack app lacks these scopes: %s. Add them, and install it again.", ", ".join(missing))
        _team_id = str(answer["team_id"])
    return _team_id


async def find(team_id: str, user_id: str) -> Member:
    """Raises `Forbidden` for anyone but a full member of the app's own workspace."""
    own = await own_team()
    user = (await api.call("users.info", user=user_id))["user"]
    # In an Enterprise organisation, one user can be in several workspaces.
    teams = [user.get("team_id"), *(user.get("enterprise_user") or {}).get("teams", [])]
    if team_id != own or own not in teams or any(user.get(flag) for flag in _NO_FULL_MEMBER):
        raise Forbidden("Only full members of this workspace can decide in Slack. Open the card instead.")
    email = (user.get("profile") or {}).get("email") if user.get("is_email_confirmed") is True else None
    # Anyone can take any name, so it comes last, where it cannot pass for the address.
    name = blocks.line(user.get("real_name") or user.get("name") or user_id, 80)
    return Member(own, user_id, f"{blocks.line(email or 'No confirmed email', 254)} ({name})", email or "")
