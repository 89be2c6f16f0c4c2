"""What `SaysoCheckpointer` sends, with the server's rules for a thread's id."""

from typing import Annotated

from pydantic import BeforeValidator, ConfigDict
from pydantic_core import PydanticCustomError

from approvals.serializers.requests import ThreadName
from sayso.remote import langgraph_wire as wire


def _not_padded(name: object) -> object:
    # Elsewhere the spaces are dropped. Here that would join two threads which LangGraph takes to be apart.
    if isinstance(name, str) and name != name.strip():
        raise PydanticCustomError("padded", "It must not begin or end with white space")
    return name


ExactName = Annotated[ThreadName, BeforeValidator(_not_padded)]
_STRICT = ConfigDict(extra="forbid")


class SaveBody(wire.Save):
    model_config = _STRICT

    thread_id: ExactName


class FindBody(wire.Find):
    model_config = _STRICT

    thread_id: ExactName | None = None


class FetchBody(wire.Fetch):
    model_config = _STRICT

    thread_id: ExactName


class DeleteBody(wire.Delete):
    model_config = _STRICT

    thread_id: ExactName
