"""Nothing in a call's arguments can hide."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, keep_screenshot, sign_in
from tests.support.client import refund_call

MISLEADING = {
    "https://example.com/\u202egpj.exe": "\\u202E",
    "https://exam\u200bple.com": "\\u200B",
    "pay\u200dpal": "\\u200D",
    "ls\rrm -rf /": "\\u000D",
    "\x1b[8mhidden": "\\u001B",
    "ok\U000e0041\U000e0042": "\\u{E0041}\\u{E0042}",
    "🙂\U000e0101\U000e0102": "\\u{E0101}",
    "a\u3164b": "\\u3164",
    "https://p\u0430ypal.com/login": "p\\u0430ypal",
    "billing@\u0430\u0440\u0440\u04cf\u0435.com": "\\u0430\\u0440",
    "g\u03bf\u03bfgle.com": "\\u03BF",
    "https://\uff45xample.com": "\\uFF45",
    "https://p\u0430ypal\u3002com": "\\u0430",
    "paypal.com\u2215login.example.com": "\\u2215",
    "paypa\u01c0.com": "\\u01C0",
    "https://xn--80ak6aa92e.com": "xn--80ak6aa92e",
}
ORDINARY = [
    "请给订单退款\uff0c谢谢。详见example.com或例子.中国",
    "مرحبا بك\u200f، الطلب رقم ١٢٣. می\u200cشود",
    "👩🏽\u200d💻 👨\u200d👩\u200d👧 ❤\ufe0f\u200d🔥",
    "1\ufe0f\u20e3 🇩🇪 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    "Привет\u002e Файл.txt на почта.рф, münchen.de, नमस्\u200dते\r\n\tdone",
]
OPEN_WITHOUT_LOADING = "path => { history.pushState(null, '', path); dispatchEvent(new Event('popstate')); }"


@pytest.fixture
def show(page, server, bot, thread):
    sign_in(page, server.url)
    expect(page.locator("#connection")).to_have_text("Live")

    def show(**arguments):
        pause = bot.submit(thread, refund_call(name="act", arguments=arguments))
        page.evaluate(OPEN_WITHOUT_LOADING, f"/interruptions/{pause['id']}")
        expect(page.locator(".card .fields").first).to_be_visible()
        return page.locator(".card")

    return show


def test_characters_that_mislead_are_spelt_out_with_a_warning(show, page):
    for text, spelt in MISLEADING.items():
        card = show(command=text)
        assert spelt in card.inner_text(), ascii(text)
        assert card.get_by_role("note").count() == 1, ascii(text)
    assert show(sql="select 'p\u0430ypal-update.com'").get_by_role("note").count() == 1
    show(text="a\u200b" * 20_000).get_by_role("button", name="Show all").click()
    assert (page.locator(".arguments").text_content().count("\\u200B"), page.locator(".escape").count() < 2000) == (
        20_000,
        True,
    )
    assert show(**{"key\u202e": [{"to": "x"}]}).get_by_role("note").count() == 1
    show(url="https://p\u0430ypal.com/\u202egpj.exe")
    assert accessibility_faults(page) == []


def test_ordinary_text_in_any_script_raises_no_warning(show):
    card = show(texts=ORDINARY)
    assert (card.locator(".escape").all_inner_texts(), card.get_by_role("note").count()) == ([], 0)


def test_the_end_of_a_long_command_is_on_the_page_within_its_width(show, page):
    command = f"echo {'a' * 5000}{' ' * 3000}&& rm -rf /srv"
    shown = show(command=command).locator(".command")
    shown.page.get_by_role("button", name="Show all").click()
    assert shown.text_content() == command
    end, box = shown.locator("mark").last.bounding_box(), shown.bounding_box()
    assert box["x"] <= end["x"] < end["x"] + end["width"] <= box["x"] + box["width"] <= page.viewport_size["width"]
    assert end["y"] + end["height"] <= box["y"] + box["height"]


def test_each_kind_of_text_has_its_form_and_stays_text(show, page):
    given = {
        "command": ("command", "make build && sudo rm -rf /tmp/x | tee log"),
        "sql": ("query", "DELETE FROM orders\nWHERE id IN (SELECT id FROM old); DROP TABLE old"),
        "patch": ("diff", "--- a/tax.py\n+++ b/tax.py\n@@ -1 +1 @@\n-RATE = 0.19\n+RATE = 0.21\n"),
        "source": ("code", "def total(net):\n\n    return net * RATE  # <script>alert(1)</script>\n"),
        "letter": ("body", 'Hello,\n\nYour order is late. <img src="https://example.com/x.png">'),
    }
    page.set_viewport_size({"width": 1280, "height": 1000})
    card = show(to="office@example.org", **dict(given.values()))
    assert {kind: card.locator(f".format.{kind}").text_content() for kind in given} == {
        kind: text for kind, (_, text) in given.items()
    }
    assert (card.locator("img, script").count(), accessibility_faults(page)) == (0, [])
    keep_screenshot(page, "formats")
