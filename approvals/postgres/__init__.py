"""Django's PostgreSQL backend, with writers that take turns. Nothing imports it unless that is the store."""
