"""Channels as its tutorial has it: each socket joins a group, and a POST sends its body to that group."""

from channels.generic.http import AsyncHttpConsumer
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import ProtocolTypeRouter
from django.conf import settings

settings.configure(CHANNEL_LAYERS={"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}})


class Member(AsyncWebsocketConsumer):
    groups = ["all"]

    async def change(self, message):
        await self.send(message["text"])


class Announcer(AsyncHttpConsumer):
    async def handle(self, body):
        await self.channel_layer.group_send("all", {"type": "change", "text": body.decode()})
        await self.send_response(200, b"")


application = ProtocolTypeRouter({"websocket": Member.as_asgi(), "http": Announcer.as_asgi()})
