"""Chromium, watched for errors."""

import os
from contextlib import contextmanager
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need

# The headless shell is the same engine without the windows, which cost more than our pages do.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1200, "height": 860}
# Playwright acts on whatever is visible, which on a busy machine may be before the page's scripts have run.
HIDE_UNTIL_LOADED = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("html { visibility: hidden }");
    document.adoptedStyleSheets = [sheet];
    addEventListener("load", () => (document.adoptedStyleSheets = []));
}"""
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    path = need(*BROWSERS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


class Visitor:
    """One person, with cookies of their own."""

    def __init__(self, browser, url, *, viewport=DESKTOP, **options):
        self.context = browser.new_context(base_url=url, viewport=viewport, **options)
        if options.get("java_script_enabled", True):
            self.context.add_init_script(HIDE_UNTIL_LOADED)
        self.page = self.context.new_page()
        self.page.set_default_timeout(60_000)
        self.errors = []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def sign_in(self, name, password, at="/"):
        self.page.goto(at)
        self.page.get_by_label("Username").fill(name)
        self.page.get_by_label("Password").fill(password)
        self.page.get_by_role("button", name="Sign in").click()
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()
        return self.page

    def say(self, text):
        self.page.get_by_label("Message").fill(text)
        self.page.keyboard.press("Enter")

    def inspect(self, name):
        """Fails on a console or CSP error, a serious axe finding, or a page wider than the screen.

        With SCREENSHOTS set to a folder, also saves a picture there.
        """
        self.page.wait_for_load_state()
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=True, caret="initial")
        assert self.errors == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        # Without `preload`, axe would fetch the stylesheet itself, which the CSP reports.
        found = Axe().run(self.page, options={"resultTypes": ["violations"], "preload": False}).response
        serious = [one for one in found["violations"] if one["impact"] in ("serious", "critical")]
        assert [(one["id"], [node["html"] for node in one["nodes"]]) for one in serious] == []

    def survey(self, name):
        """Inspects the page on a phone in the dark, then on a desktop in the light."""
        for size, viewport, scheme in [("phone", PHONE, "dark"), ("desktop", DESKTOP, "light")]:
            self.page.set_viewport_size(viewport)
            self.page.emulate_media(color_scheme=scheme)
            self.inspect(f"{name}-{size}")
