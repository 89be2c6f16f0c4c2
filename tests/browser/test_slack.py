from functools import partial

from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, button, confirm, keep_screenshot, sign_in
from tests.support.slack import Person, Slack


def test_an_admin_adds_a_channel_links_their_slack_user_and_unlinks_it(page, new_server, tmp_path, thread, request):
    request.addfinalizer((slack := Slack()).close)
    request.addfinalizer((server := new_server(tmp_path, **slack.settings)).kill)
    sign_in(page, f"{server.url}/settings/notices", "boss")
    page.get_by_label("Slack channel").fill("C0123ABCD")
    page.get_by_label("The request, arguments").check()
    keep_screenshot(page, "slack-channel")
    button(page, "Add the channel").click()
    expect(page.locator(".destination")).to_contain_text("It shows what calls contain.")
    assert accessibility_faults(page) == []

    pause, person = server.client("bot").submit(thread), Person(slack, partial(slack.by_http, server))
    person.click(message := slack.message_of(pause, "C0123ABCD"), "Approve")
    page.goto(person.told().buttons["Link my account"]["url"])
    keep_screenshot(page, "slack-link")
    button(page, "That is me. Link it").click()
    expect(page.get_by_role("main")).to_contain_text("Your Slack user is linked")
    keep_screenshot(page, "slack-linked")
    person.click(message, "Approve")
    slack.message_of(pause, "C0123ABCD", "Approved by: boss")

    [(number,)] = server.sql("SELECT id FROM approvals_account WHERE username = 'boss'")
    page.goto(f"{server.url}/settings/accounts/{number}")
    button(page, "Unlink").click()
    keep_screenshot(page, "slack-unlink")
    confirm(page, "Unlink")
    expect(page.get_by_role("main")).to_contain_text("The Slack user was unlinked")
