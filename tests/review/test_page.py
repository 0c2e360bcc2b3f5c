"""Drive `casenotion review` in Chromium."""

import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager

import pm4py
import pytest

import pm4py_casenotion as cn
from tests.cases.auto.planted_logs import CASE, build_nested_log

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def page():
    browser_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser_path is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=browser_path, args=["--disable-quic"])
        yield browser.new_page(viewport={"width": 1280, "height": 800})
        browser.close()


@contextmanager
def run_review(directory):
    """Start the command, yield its URL, and kill it without warning."""
    command = [sys.executable, "-m", "pm4py_casenotion", "review", "log.csv", "--no-browser"]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(
                line.strip() for line in process.stdout if line.startswith("http://127.0.0.1:")
            )
        finally:
            process.kill()


def wait_for_answer_count(page, count):
    page.wait_for_selector(f".cn-review:not([aria-busy]) [data-figure=answers]:text-is('{count}')")


def test_review_from_opening_to_saved_xes_with_restart(page, tmp_path):
    log = (
        build_nested_log()
        .drop(columns=["true_case", "true_visit"])
        .replace({"activity": {"order": MARKUP}})
    )
    cn.write_log(log, tmp_path / "log.csv")
    errors, urls = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: urls.append(request.url))

    with run_review(tmp_path) as url:
        page.goto(url)
        page.get_by_role("button", name="Start from main").click()
        page.get_by_text("Does a new case begin here").wait_for()
        for count, key in enumerate("nsun", 1):
            page.keyboard.press(key)
            wait_for_answer_count(page, count)
        page.keyboard.press("z")
        wait_for_answer_count(page, 3)
        question = page.locator("main").inner_text()

    with run_review(tmp_path) as url:
        page.goto(url)
        wait_for_answer_count(page, 3)
        assert page.locator("main").inner_text() == question
        page.get_by_role("button", name="Timeline", exact=True).click()
        page.get_by_role("button", name="Add a cut before").first.click()
        wait_for_answer_count(page, 4)
        assert page.get_by_text("new case (your answer)").count() >= 1
        assert MARKUP in page.locator("main").inner_text()
        assert page.locator("img").count() == 0
        assert f"Usual starts\n{MARKUP}" in page.locator("aside").inner_text()
        case_count = int(page.locator("[data-figure=cases]").inner_text().replace(",", ""))
        page.get_by_role("button", name="Save", exact=True).click()
        for kind, name in (("log", "log_cases.xes"), ("model", "log_model.zip")):
            page.get_by_role("button", name=f"Save the {kind}").click()
            page.get_by_role("status").get_by_text(name).wait_for()

    saved = pm4py.read_xes(str(tmp_path / "log_cases.xes"))
    assert (len(saved), saved[CASE].nunique()) == (len(log), case_count)
    assert cn.segment(log, tmp_path / "log_model.zip")[CASE].nunique() == case_count
    assert errors == []
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in urls)


def test_server_rejects_requests_without_token(tmp_path):
    cn.write_log(build_nested_log(), tmp_path / "log.csv")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with run_review(tmp_path) as url:
        origin, request = url.rsplit("/", 2)[0], b'{"action": "state"}'
        assert b"caseCount" in opener.open(f"{url}api", request).read()
        for path, body in (
            ("/", None),
            ("/review.js", None),
            ("/api", request),
            ("/wrong/api", request),
        ):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                opener.open(origin + path, body)
