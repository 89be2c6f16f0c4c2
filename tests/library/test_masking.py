import pytest

from sayso.masking import Masker


@pytest.mark.parametrize(
    "arguments",
    [
        {"password": "SECRET-1"},
        {"auth": {"user": "SECRET-1"}},
        {"headers": {"X-Api-Key": "SECRET-1"}},
        {"steps": [{"accessToken": "SECRET-1"}], "note": "use SECRET-1"},
        {"env": [{"name": "DB_PASSWORD", "value": "SECRET-1"}]},
        {"url": "https://app:p@SECRET-1@example.com/"},
        {"url": "https://example.com/?a=1&access_token=SECRET-1&b=2"},
        {"command": "curl -H 'Authorization: Bearer SECRET-1234' example.com"},
        {"command": "PGPASSWORD='a SECRET-1' psql"},
        {"command": "mysql --password SECRET-1"},
        {"body": '{"client_secret": "a SECRET-1"}'},
        {"sql": "ALTER USER app WITH PASSWORD 'SECRET-1'"},
        {"text": "the key is sk-SECRET-1234567890"},
        {"file": "-----BEGIN RSA PRIVATE KEY-----\nSECRET1\n-----END RSA PRIVATE KEY-----"},
    ],
    ids=str,
)
def test_a_secret_is_hidden(arguments):
    masked = str(Masker(arguments).value(arguments))
    assert ("SECRET" in masked, "[hidden]" in masked) == (False, True)


def test_other_values_are_left_alone():
    arguments = {"order": "A-1", "max_tokens": 5, "author": "Basic needs", "url": "https://example.com:8000/a@b"}
    assert Masker(arguments).value(arguments) == arguments
