"""Render the report in Chromium and inspect its layout, escaping and script."""

import shutil

import pytest

import pm4py_casenotion as cn

MARKUP = "</script><b>"
LABELS = {
    "pre_booking": MARKUP,
    "map_dashboard": "$5 or $6 <img src=x onerror=alert(1)>",
    "booking": "予約を確認する",
    "active_trip": "a very long label " * 30,
    "menu": "bell\x07 & \u202emenu",
}
INSPECT_FIGURES_SCRIPT = """() => [...document.querySelectorAll("figure")].map((figure) => {
  const svg = figure.querySelector("svg"), frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent.trim());
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const haveOverlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.4 * Math.min(a.height, b.height);
  const filterTexts = (predicate) =>
    texts.filter((_, index) => predicate(boxes[index])).map((text) => text.textContent);
  return {
    title: figure.querySelector("h3").textContent,
    rendered: frame.width > 300 && frame.height > 20 && svg.querySelectorAll("path").length > 1,
    texts: filterTexts(() => true),
    clipped: filterTexts((box) => box.left < frame.left - 1 || box.right > frame.right + 1
      || box.top < frame.top - 2 || box.bottom > frame.bottom + 2),
    overlapping: filterTexts((a) => boxes.some((b) => a !== b && haveOverlap(a, b))),
  };
})"""


@pytest.fixture(scope="module")
def browser_session(tmp_path_factory, clicks):
    browser_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser_path is None:
        pytest.skip("Chromium is not installed")
    playwright = pytest.importorskip("playwright.sync_api")
    log = clicks.assign(screen=clicks["screen"].replace(LABELS), user=MARKUP + clicks["user"])
    game = {
        "success": "booking_confirmed",
        "actors": dict.fromkeys(log["screen"], "user") | {"booking_confirmed": "provider"},
        "abandoned_after": "1h",
        "cut_at_outcome": True,
        "resamples": 10,
    }
    path = tmp_path_factory.mktemp("browser") / "report.html"
    cn.save_report(log, path, title=MARKUP, game=game, goal="booking_confirmed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=browser_path, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
        errors, requests = [], []
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page, errors, requests
        browser.close()


def test_report_loads_without_errors_or_network_requests(browser_session):
    page, errors, requests = browser_session
    assert errors == []
    assert requests == [page.url]


def test_plot_labels_are_not_clipped_or_overlapping(browser_session):
    page = browser_session[0]
    figures = page.evaluate(INSPECT_FIGURES_SCRIPT)
    for figure in figures:
        assert figure["rendered"], figure["title"]
        assert figure["clipped"] == [], figure["title"]
        assert figure["overlapping"] == [], figure["title"]
    min_plot_counts = {"process": 1, "segment": 4, "patterns": 3, "clusters": 2, "game": 5}
    assert all(
        page.locator(f"#{name} svg").count() >= count for name, count in min_plot_counts.items()
    )
    assert "A figure is omitted" not in page.inner_text("main")


def test_markup_in_labels_is_escaped(browser_session):
    page = browser_session[0]
    plot_texts = {
        text for figure in page.evaluate(INSPECT_FIGURES_SCRIPT) for text in figure["texts"]
    }
    assert {MARKUP, LABELS["map_dashboard"], LABELS["booking"]} <= plot_texts
    assert page.inner_text("h1") == page.title() == MARKUP
    assert MARKUP in page.inner_text("#process table")
    assert MARKUP in page.inner_text("#segment table >> nth=0")
    assert page.locator("img, b:not(#reproduce li > b)").count() == 0
    assert page.locator("script").count() == 1


def test_heading_click_sorts_table_numerically(browser_session):
    page, errors, _ = browser_session
    table = page.locator(".table", has_text="Cases by group")

    def read_event_counts():
        cells = table.locator("td:nth-child(4)").all_inner_texts()
        return [int(cell.replace(",", "")) for cell in cells]

    initial_counts = read_event_counts()
    assert sorted(initial_counts) not in (initial_counts, sorted(initial_counts, key=str))
    table.get_by_role("button", name="Events").click()
    assert read_event_counts() == sorted(initial_counts)
    table.get_by_role("button", name="Events").click()
    assert read_event_counts() == sorted(initial_counts, reverse=True)
    assert errors == []


@pytest.mark.parametrize(("media", "width"), [("print", 680), ("screen", 1280)])
def test_report_has_no_horizontal_overflow(browser_session, media, width):
    page = browser_session[0]
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
