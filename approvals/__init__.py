"""The Sayso server: a Django project and its one app."""
