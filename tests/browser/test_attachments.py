import base64
import json
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, button, keep_screenshot, sign_in
from tests.support.files import SVG, png
from tests.support.provider import calls, says
from tests.support.talking import CHART

PASTE_A_LARGE_PHOTO = """async input => {
    const canvas = new OffscreenCanvas(2400, 100);
    canvas.getContext("2d").fillRect(0, 0, 1200, 100);
    const clipboardData = new DataTransfer();
    const parts = [await canvas.convertToBlob({type: "image/jpeg"}), new Uint8Array(3e6)];
    clipboardData.items.add(new File(parts, "large.jpg", {type: "image/jpeg"}));
    input.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
}"""


def file(name, data, media_type="application/octet-stream"):
    return {"name": name, "mimeType": media_type, "buffer": data}


def expect_pictures(place, *widths):
    expect(place.locator(".attachments img")).to_have_count(len(widths))
    for image, width in zip(place.locator(".attachments img").all(), widths, strict=True):
        image.scroll_into_view_if_needed()
        expect(image).to_have_js_property("naturalWidth", width)


def test_files_are_attached_in_chat_and_shown_there_on_the_card_and_in_the_inspector(page, server, admin, provider):
    photo = png(width=200)
    provider.replies = [calls("draw"), calls("refund", order="A", amount=1), says("Done")]
    sign_in(page, f"{server.url}/chat", "boss")
    message = page.get_by_role("textbox", name="Message")
    expect(message).to_be_enabled()
    page.get_by_label("Agent").select_option("viewer")
    with page.expect_file_chooser() as chooser:
        button(page, "Attach").click()
    chooser.value.set_files(
        [
            file("photo.png", photo),
            file("<b>.svg", SVG, "image/svg+xml"),
            file("wrong.txt", b"x"),
            file("all.zip", bytes(3_000_001)),
        ]
    )
    expect(page.locator("#toast")).to_contain_text("all.zip has 3.0 MB")
    button(page, "Remove wrong.txt").click()
    message.evaluate(PASTE_A_LARGE_PHOTO)
    message.press("Enter")

    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    expect_pictures(page.locator("#transcript"), 200, 2048, 240)
    sent = json.dumps(provider.requests[1])
    assert (base64.b64encode(photo).decode() in sent, CHART.base64() in sent, "wrong.txt" in sent) == (
        True,
        True,
        False,
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="<b>.svg").click()
    assert Path(download.value.path()).read_bytes() == SVG

    page.locator("#files").set_input_files(file("later.png", png()))
    message.press("Enter")
    expect_pictures(page.locator("#queue"), 240)
    button(page, "Take back").click()
    expect(page.locator("#attached")).to_contain_text("later.png")
    assert accessibility_faults(page) == []
    keep_screenshot(page, "attachments-in-chat")

    thread = page.url.partition("thread=")[2]
    pause = admin.next_pause(thread)
    page.goto(f"{server.url}/interruptions/{pause['id']}")
    expect(page.get_by_role("group", name="What the user asked").get_by_role("link", name="photo.png")).to_be_visible()
    keep_screenshot(page, "attachments-in-the-request")
    expect_pictures(page, 200, 2048, 240)
    keep_screenshot(page, "attachments-on-the-card")
    page.goto(f"{server.url}/inspector/thread?owner=boss&id={thread}")
    expect(page.get_by_role("img", name="Open chart.png").first).to_be_visible()
    admin.post(f"/runs/{pause['runId']}/cancel")
