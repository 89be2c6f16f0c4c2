"""`runserver`, which people type by habit."""

from approvals.management.commands import serve


class Command(serve.Command):
    help = "The same as serve. Django's own would have no sockets and no runner."
