"""The Slack app: a message for each waiting call, and the clicks on it. Only `endpoint` is imported if it is off."""
