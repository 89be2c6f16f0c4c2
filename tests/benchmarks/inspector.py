"""Times the inspector's first screen in a real browser, for a short thread and a long one. Run it with `make bench`."""

import statistics
import tempfile
from functools import partial

from playwright.sync_api import sync_playwright

from tests.benchmarks.measuring import milliseconds
from tests.browser.conftest import launch, sign_in
from tests.support.server import Server

SIZES, ROUNDS = (20, 2000), 15


def first_screen(page, server, size):
    page.goto(f"{server.url}/inspector/thread?owner=bot&id={size}")
    page.wait_for_function("() => document.querySelector('#tab > *')")


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server, page = Server(folder), launch(playwright).new_page()
        server.make_accounts()
        try:
            bot = server.start().client("bot")
            for size in SIZES:
                assert bot.start({"n": 2, "to": size}, str(size), "counter", wait=60)["status"] == "COMPLETED"
            sign_in(page, server.url, "boss")
            page.wait_for_selector("#connection")
            loads = [partial(first_screen, page, server, size) for size in SIZES]
            rounds = [[milliseconds(load) for load in loads] for _ in range(ROUNDS)]
        finally:
            server.kill()
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for size, median in zip(SIZES, medians, strict=True):
        print(f"Inspector, {size:4} checkpoints   median {median:6.0f} ms   {median / medians[0]:5.2f} x the first")


if __name__ == "__main__":
    main()
