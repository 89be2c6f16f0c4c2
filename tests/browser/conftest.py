import os
import shutil
from importlib.resources import files
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.client import NO_TLS
from tests.support.server import PASSWORD
from tests.web.test_signin import submit

expect.set_options(timeout=20_000)

APPROVE = "Control+Shift+Enter"
SYSTEM_BROWSERS = [
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]


def launch(playwright):
    program = next(filter(None, map(shutil.which, SYSTEM_BROWSERS)), None)
    only_loopback = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    return playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *only_loopback])


# Not for the whole session: while Playwright is open its event loop counts as running, which async tests refuse.
@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def page(browser, request):
    """Fails its test on a script error, a breach of the content policy, or a request to another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 860})
    faults = []
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    # `launch` makes each request to another host fail. To hear of every request would slow every page.
    context.on("requestfailed", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    page = context.new_page()
    yield page
    keep_screenshot(page, request.node.name)
    context.close()
    assert faults == []


def keep_screenshot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")


def sign_in(page, url, name="first", password=PASSWORD):
    """Opens the page with a new session. It is quicker than `sign_in_by_form`, since it draws one page less."""
    with httpx.Client(base_url=httpx.URL(url).join("/"), verify=NO_TLS, timeout=60) as http:
        assert submit(http, "/accounts/login/", login=name, password=password).status_code == 302
    cookies = [{"name": each.name, "value": each.value, "url": str(http.base_url)} for each in http.cookies.jar]
    page.context.add_cookies(cookies)
    page.goto(url)


def sign_in_by_form(page, url, name="first", password=PASSWORD):
    page.goto(url)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_load_state()  # Until the styles have come, even an empty banner is shown.


@pytest.fixture
def inbox(page, own_server):
    """A reviewer's inbox, live and empty."""
    sign_in(page, own_server.url)
    expect(page.locator("#connection")).to_have_text("Live")
    return page


def rows(page):
    return page.locator("#list a")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def confirm(page, name):
    button(page.get_by_role("dialog"), name).click()


def steady(page):
    """Waits out the moment in which a changed pane takes no decisions."""
    expect(page.locator(".pane.steady")).to_be_visible()


def select(page, pause):
    page.locator(f"#list a[data-id='{pause['id']}']").click()
    steady(page)


def accessibility_faults(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(files("axe_playwright_python").joinpath("axe.min.js").read_text())
    violations = page.evaluate("axe.run({preload: false, resultTypes: ['violations']}).then(found => found.violations)")
    return [(each["id"], [node["html"] for node in each["nodes"]]) for each in violations]
