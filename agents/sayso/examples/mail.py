"""An agent that writes to customers. Its mail goes to a folder, not to the network."""

import re
from email.message import EmailMessage
from typing import Annotated, Literal

from pydantic import Field

from sayso import HumanInTheLoopHook, Message, ReactAgent, ToolCall, ToolContext, tool
from sayso.examples import sandbox, setup

REQUEST = "Tell office@example.org that their standing desk will be a week late."

_ADDRESS = r"[\w.+-]+@[\w-]+(\.[\w-]+)+"
_BODY = """\
Hello,

Your order will arrive about a week later than we promised. We are sorry.
As an apology, we will take 50% off your next order.

Kind regards,
The support team"""


# The key names the file, so a repeat after a crash writes the same one again.
@tool(idempotent=True)
def send_email(
    to: Annotated[str, Field(pattern=f"^{_ADDRESS}$")],
    subject: Annotated[str, Field(pattern=r"^[^\r\n]+$")],
    body: str,
    ctx: ToolContext,
    priority: Literal["low", "normal", "high"] = "normal",
) -> str:
    """Send an email to a customer."""
    email = EmailMessage()
    email["From"], email["To"], email["Subject"], email["Importance"] = "support@example.com", to, subject, priority
    email.set_content(body)
    path = sandbox.folder() / "outbox" / f"{ctx.idempotency_key}.eml"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(bytes(email))
    return f"Sent to {to}. A copy is in outbox/{path.name}."


def script(messages: list[Message]) -> str | ToolCall:
    """Stands in for a model, and promises more than it was asked to."""
    if summary := setup.summary(messages):
        return summary
    if address := re.search(_ADDRESS, messages[-1].text):
        return ToolCall("send_email", {"to": address[0], "subject": "Your order is delayed", "body": _BODY})
    return "Whom should I write to? Give me an address, such as office@example.org."


agent = ReactAgent(
    name="outreach",
    description=setup.described("Writes to customers.", "Tell office@example.org that their order is late"),
    model=setup.model(script),
    instruction="You write to a shop's customers. Answer in one sentence.",
    tools=[send_email],
    hooks=[HumanInTheLoopHook({"send_email": "It goes out in the company's name, and cannot be called back."})],
)
