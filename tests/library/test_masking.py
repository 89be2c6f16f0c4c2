import pytest

from sayso.masking import Masker, trace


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
        {"command": "curl -H 'Authorization: Token SECRET-1' -u app:SECRET-2 example.com"},
        {"argv": ["mysql", "--password", "SECRET-1"], "headers": [["X-Api-Key", "SECRET-2"]], "db_pass": "SECRET-3"},
        {"file": "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\n\nSECRET1\n-----END RSA PRIVATE KEY-----"},
        {"sql": "ALTER USER app WITH PASSWORD 'SECRET-1'"},
        {"text": "the key is sk-SECRET-1234567890"},
        {"file": "-----BEGIN RSA PRIVATE KEY-----\nSECRET1\n-----END RSA PRIVATE KEY-----"},
    ],
    ids=str,
)
def test_a_secret_is_hidden(arguments):
    masked = str(Masker(arguments).value(arguments))
    assert ("SECRET" in masked, "[hidden]" in masked) == (False, True)


@pytest.mark.parametrize("password", ["SECRET\\1", "SECRET\n", 123456789])
def test_a_secret_is_hidden_however_an_error_quotes_it(password):
    assert (
        trace(ValueError(f"{password} {password!r}".replace("'", "")), {"password": password})
        == "ValueError: [hidden] [hidden]"
    )


def test_other_values_are_left_alone():
    arguments = {
        "order": "A-1",
        "max_tokens": 5,
        "passenger": "x",
        "bypass": 1,
        "author": "Basic needs",
        "url": "https://example.com:8000/a@b",
    }
    assert Masker(arguments).value(arguments) == arguments
