"""The HTML report, in Chromium."""

from . import samples
from .samples import comparison, hostile_report, written


def show(page, folder, report, **options):
    page.goto((written(folder, report, **options) / "index.html").as_uri())


def test_failures_come_first_with_a_column_for_each_launcher(page, tmp_path):
    show(page, tmp_path, comparison(), stale=["an entry"])
    assert page.locator(".head span").all_inner_texts()[2:] == ["mine", "theirs"]
    assert page.locator("summary code").all_inner_texts() == [
        *("prompt.off-argv", "life.bounded", "exit.own-band", "stream.exact"),
        *("charter.group-read", "exit.signal", "prompt.off-env", "exit.verbatim", "tool.agreement"),
    ]
    cells = page.locator("summary").first.locator(".outcome")
    assert cells.all_inner_texts() == ["fail 1/2", "pass"]
    assert cells.last.bounding_box()["x"] == page.locator(".head span").last.bounding_box()["x"]
    assert page.locator(".stale").inner_text() == "an entry"


def test_a_row_opens_by_keyboard_and_one_click_selects_the_rerun_command(page, tmp_path):
    show(page, tmp_path, comparison())
    seen = page.get_by_text("pid 42 held it").first
    assert not seen.is_visible()
    page.locator("summary").first.press("Enter")
    assert seen.is_visible()
    page.locator(".rerun").first.click()
    assert page.evaluate("getSelection().toString()").strip() == samples.RERUN


def test_output_is_text_and_the_page_loads_nothing(page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(page, tmp_path, hostile_report())
    assert page.locator(".seen").first.text_content().startswith(samples.SPELT_OUT)
    assert page.locator("script, img, b").count() == 0
    assert page.title() == f"fleetcheck: {samples.HOSTILE_NAME}, other"
    assert requests == [page.url]


def test_the_colours_follow_the_reader_s_scheme(page, tmp_path):
    show(page, tmp_path, comparison())

    def red_channel(property):
        return page.evaluate(f"+getComputedStyle(document.body).{property}.match(/\\d+/)[0]")

    page.emulate_media(color_scheme="light")
    assert red_channel("color") < 64 and red_channel("backgroundColor") > 192
    page.emulate_media(color_scheme="dark")
    assert red_channel("color") > 192 and red_channel("backgroundColor") < 64


def test_long_output_does_not_widen_a_phone_s_page(page, tmp_path):
    page.set_viewport_size({"width": 400, "height": 800})
    show(page, tmp_path, samples.report_of(samples.failure(seen="x" * 5000)))
    page.locator("summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 400
