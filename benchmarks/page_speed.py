"""How large reports are, and how soon they respond in Chromium.

python benchmarks/page_speed.py REPORT.html...
"""

import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

_OFFLINE = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def row(browser: Browser, report: Path) -> str:
    page = browser.new_page(viewport={"width": 1200, "height": 800}, offline=True)
    page.set_default_timeout(120_000)
    opened = time.perf_counter()
    page.goto(report.absolute().as_uri())
    page.hover("#equity")
    page.wait_for_selector("#equity .hoverlayer text")
    answered = time.perf_counter() - opened
    page.wait_for_selector("html[aria-busy=false]")
    drawn = time.perf_counter() - opened
    page.close()
    return f"| {report} | {report.stat().st_size / 1e6:.1f} | {answered:.1f} | {drawn:.1f} |"


def main() -> None:
    print("| Report | MB | Seconds to the first tooltip | Seconds until every chart is drawn |\n|---|---|---|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)
        for report in sys.argv[1:]:
            print(row(browser, Path(report)))


if __name__ == "__main__":
    main()
