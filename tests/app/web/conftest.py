"""The browser is Chromium: the one that MATTAZZA_CHROMIUM names, or else the one on PATH."""

import os
import shutil

import pytest

from browsing import DESKTOP, PATIENCE
from mattazza_app.web import routes
from mattazza_env.coach.advice import load_coach
from serving import Visitor, server_saving_in

OFFLINE = [
    "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
    "--no-first-run",
]  # fmt: skip


@pytest.fixture(autouse=True)
def quick_coach(monkeypatch):
    """For an application in this process. A real server keeps the real coach."""
    monkeypatch.setattr(routes, "coach", lambda: load_coach("montecarlo:2"))


@pytest.fixture
def visitor(tmp_path):
    with Visitor(tmp_path) as visitor:
        yield visitor


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="session")
def url(data):
    with server_saving_in(data, "--seed", "0") as server:
        yield server.url


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("MATTAZZA_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "install Chromium, or set MATTAZZA_CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def page(browser, url, request):
    """The test fails on any console error that it leaves in `page.errors`, and on any request to another address."""
    with browser.new_context(base_url=url, **getattr(request, "param", DESKTOP)) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith(url) or page.errors.append(sent.url))
        yield page
    assert page.errors == []


@pytest.fixture
def stop_time(page):
    """After it is called, nothing that the page has timed happens until `page.clock` moves on."""
    page.clock.install(time=0)
    return lambda: page.clock.pause_at(3600)
