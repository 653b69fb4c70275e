"""Drives the system's Chromium and Firefox by WebDriver, offline, and records what their consoles show."""

import csv
import json
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.wait import WebDriverWait

from tests.support import PEERS, unavailable

MAX_WAIT = 60  # seconds
SIZES = {"laptop": {"width": 1366, "height": 768}, "phone": {"width": 390, "height": 800}}
# The page's policy blocks every request, and the driver would not report that by itself.
REPORT_BLOCKED = (
    "() => addEventListener('securitypolicyviolation', (e) => console.error(e.violatedDirective))"
)
IS_SETTLED = """const { state, shown } = document.documentElement.dataset;
return Boolean(state && shown && shown === history.state)"""
FOLLOW = """const link = document.body.appendChild(document.createElement("a"));
link.href = arguments[0];
link.click();
link.remove()"""
FIND = """const [selector, text] = arguments;
const isMeant = (one) => one.checkVisibility() && one.textContent.includes(text);
return [...document.querySelectorAll(selector)].find(isMeant)"""


def program(name):
    return shutil.which(name) or unavailable(name)


def start_chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program("chromium"), True
    for flag in ("headless", "no-sandbox", "disable-gpu", "host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def start_firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program("firefox-esr"), True
    options.add_argument("-headless")
    options.preferences.update(
        {
            "network.dns.disabled": True,
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
            "browser.download.alwaysOpenPanel": False,
        }
    )
    return webdriver.Firefox(
        options, webdriver.FirefoxService(program(PEERS / "geckodriver/bin/geckodriver"))
    )


BROWSERS = {"chromium": start_chromium, "firefox": start_firefox}


class Page:
    """One tab. Elements are named by a CSS selector and, where that is not enough, a part of their text."""

    def __init__(self, browser, downloads):
        self.driver, self.downloads, self.faults = BROWSERS[browser](downloads), Path(downloads), []
        self.tab, self.is_phone = self.driver.current_window_handle, False
        self.driver.script.add_console_message_handler(lambda entry: self.faults.append(entry.text))
        self.driver.script.add_javascript_error_handler(lambda entry: self.faults.append(entry.text))
        self.driver.script.add_preload_script(REPORT_BLOCKED)
        self.driver.emulation.set_network_conditions(offline=True, contexts=[self.tab])

    def resize(self, size):
        self.driver.get("about:blank")
        self.driver.browsing_context.set_viewport(self.tab, SIZES[size])
        self.is_phone = size == "phone"

    def until(self, condition, about=""):
        return WebDriverWait(self.driver, MAX_WAIT, 0.05).until(
            lambda _: condition(), f"{about} {self.faults}"
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def call(self, function, argument):
        """Call a function that uses what the page's modules export, which `run` cannot see in Firefox."""
        wrapped = f"(text) => JSON.stringify(({function})(JSON.parse(text)))"
        return json.loads(self.driver.script.execute(wrapped, json.dumps(argument))["value"])

    def settled(self):
        """Wait until the page shows what its address names."""
        self.until(lambda: self.run(IS_SETTLED), "The page did not settle.")
        return self

    def open(self, wh, fragment="summary"):
        """Load a report or, if it is loaded, follow a link within it."""
        address = (wh.path / "report.html").as_uri()
        if self.driver.current_url.startswith(address):
            self.run(FOLLOW, f"#{fragment}")
        else:
            self.driver.get(f"{address}#{fragment}")
        return self.settled()

    def reload(self):
        self.driver.refresh()
        return self.settled()

    def back(self):
        self.driver.back()
        return self.settled()

    def find(self, selector, text=""):
        return self.until(lambda: self.run(FIND, selector, text), f"No {selector} shows {text!r}.")

    def each(self, selector, expression, within=None):
        """Evaluate an expression of `one` for each element."""
        script = "return [...(arguments[1] ?? document).querySelectorAll(arguments[0])]"
        return self.run(f"{script}.map((one) => {expression})", selector, within)

    def texts(self, selector, within=None):
        return self.each(selector, "one.textContent.trim()", within)

    def cells(self, holder):
        """The text of each row of the tables in an element."""
        return self.each("tbody tr", "[...one.cells].map((cell) => cell.textContent.trim())", holder)

    def card(self, title):
        return self.run("return arguments[0].parentElement", self.find(".shown .card > h4", title))

    def centred(self, element):
        """Scroll an element away from the bar of sections, which would take the click."""
        self.run("arguments[0].scrollIntoView({ block: 'center', inline: 'center' })", element)
        return element

    def click(self, selector, text=""):
        self.centred(self.find(selector, text)).click()
        return self.settled()

    def unfold(self, selector):
        self.each(selector, "one.open = true")

    def point_at(self, element, across, down):
        """Return actions that put the mouse, or on a phone a finger, at shares of an element's size."""
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", element)
        actions = ActionChains(self.driver, 0, [PointerInput(*["touch" if self.is_phone else "mouse"] * 2)])
        x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
        return actions

    def type(self, selector, *keys):
        """Replace the text of a box."""
        box = self.centred(self.find(selector))
        box.clear()
        box.send_keys(*keys)

    def choose(self, label, text):
        menu = self.centred(self.find(f".shown select[aria-label='{label}']"))
        self.run(
            "return [...arguments[0].options].find((one) => one.text === arguments[1])", menu, text
        ).click()

    def download(self, holder, label="Download CSV"):
        for path in self.downloads.iterdir():
            path.unlink()
        self.centred(holder.find_element("xpath", f".//button[.='{label}']")).click()

        def finished():
            paths = list(self.downloads.iterdir())
            return (
                len(paths) == 1
                and paths[0].suffix in (".csv", ".txt")
                and paths[0].stat().st_size
                and paths[0]
            )

        return self.until(finished, "Nothing was downloaded.")

    def csv_rows(self, holder):
        with self.download(holder).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def pasted(self):
        box = self.run("return document.body.appendChild(document.createElement('textarea'))")
        box.send_keys(Keys.CONTROL, "v")
        return self.run("arguments[0].remove(); return arguments[0].value", box)
