"""The inbox's websocket."""
