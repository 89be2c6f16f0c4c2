"""An agent that tidies a folder. It may look by itself, and needs a person to delete."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sayso import Fact, HumanInTheLoopHook, Message, ReactAgent, Review, ToolCall, ToolContext, ToolMessage, tool
from sayso.examples import sandbox, setup

REQUEST = "The shared drive is nearly full. Delete the old exports."


def _files() -> dict[str, Path]:
    """Paths are looked up here and never joined, so none can lead out of the folder."""
    root = sandbox.folder() / "files"
    return {path.relative_to(root).as_posix(): path for path in sorted(root.rglob("*")) if path.is_file()}


@tool(idempotent=True)
def list_files() -> str:
    """List the files on the shared drive."""
    return "\n".join(_files()) or "The drive is empty."


@tool(idempotent=True)
def space_used() -> str:
    """Say how much space the shared drive uses."""
    return f"The drive now holds {sum(path.stat().st_size for path in _files().values()):,} bytes."


@tool(idempotent=True)
def delete_files(paths: Annotated[list[str], Field(min_length=1)]) -> str:
    """Delete files from the shared drive.

    Args:
        paths: As list_files gives them
    """
    found = [name for name in _files() if name in paths]
    for name in found:
        _files()[name].unlink()
    return f"Deleted {', '.join(found)}." if found else "None of those files exists."


def review(arguments: dict[str, Any], ctx: ToolContext) -> Review:
    """Each file's size, from the drive itself."""
    files = _files()
    rows = [
        {"File": name, "Size": f"{files[name].stat().st_size:,} bytes" if name in files else "Not found"}
        for name in arguments["paths"]
    ]
    return Review("Files are deleted for good. There is no recycle bin.", [Fact.table("On the drive", rows)])


def script(messages: list[Message]) -> str | list[ToolCall]:
    """Stands in for a model."""
    last = messages[-1]
    if not isinstance(last, ToolMessage):
        return [ToolCall("list_files")]
    if last.name == "space_used":
        return f"{setup.summary(messages[:-1])} {last.text}"
    if exports := [name for name in last.text.splitlines() if name.startswith("exports/")]:
        return [ToolCall("delete_files", {"paths": exports}), ToolCall("space_used")]
    return "There are no old exports left to delete."


agent = ReactAgent(
    name="housekeeping",
    description=setup.described("Tidies a shared drive.", "Delete the old exports"),
    model=setup.model(script),
    instruction="You tidy a shared drive. Answer in one sentence.",
    tools=[list_files, space_used, delete_files],
    hooks=[HumanInTheLoopHook({"delete_files": review})],
)
