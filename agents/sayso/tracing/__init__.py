"""OpenTelemetry spans, by the GenAI conventions. Only the API is used, so with no SDK nothing is recorded."""
