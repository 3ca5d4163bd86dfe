"""The page of an episode, in a real browser."""

import json
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
FACTS = ("step", "action", "label", "reward", "event", "state", "task", "route")

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def opened(browser, path):
    """A page, which must load nothing but itself, and raise no error."""
    page = browser.new_page(viewport={"width": 1320, "height": 720}, offline=True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(path.as_uri())
    yield page
    assert not errors and [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    page.close()


def facts(page):
    return {name: page.text_content(f"#{name}") for name in FACTS}


@pytest.mark.trained
def test_the_reader_steps_through_what_the_agent_did(cli, browser, tmp_path):
    arguments = ("letters", "F(a & F b) & G !c", "--ltlf", "spot", "--json", "--html", tmp_path / "episode.html")
    steps = json.loads(cli("run", *arguments).stdout)["steps"]
    at_a = 1 + [step["label"] for step in steps].index(["a"])
    with opened(browser, tmp_path / "episode.html") as page:
        start = facts(page)
        assert (start["step"], start["state"]) == (f"Step 0 of {len(steps)}", "0")
        assert start["route"] == "-c U +a ;\n-c U +b"
        boxes = [page.locator(part).bounding_box() for part in ("#frame", "#automaton", "dl")]
        assert boxes[0]["x"] < boxes[1]["x"] < boxes[2]["x"] and len({box["y"] for box in boxes}) == 1
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        first_automaton = page.get_attribute("#automaton", "src")

        places = [page.locator("#agent").bounding_box()]
        for number, step in enumerate(steps, 1):
            page.keyboard.press("ArrowRight")
            shown = facts(page)
            assert (shown["action"], shown["label"]) == (step["action"], f"{{{''.join(step['label'])}}}")
            assert float(shown["reward"]) == step["reward"]
            assert shown["state"] == ("2" if number == len(steps) else "1" if number >= at_a else "0")
            places.append(page.locator("#agent").bounding_box())
            assert places[-1] != places[-2]
        assert shown["task"] == "Finished" and page.get_attribute("#automaton", "src") != first_automaton

        page.locator("#slider").fill("0")
        assert facts(page) == start
        page.click("#skip")
        assert facts(page)["event"] == "task done"
        page.click("#play")
        page.wait_for_selector(f"text=Step {len(steps)} of")
        page.click("#back")
        assert facts(page)["step"].startswith(f"Step {len(steps) - 1} ")


def hostile(env, cell, info):
    return {"</script><img src=x onerror=alert(1)>": cell > 0, "goal": cell == 15}


def test_a_users_environment_has_its_own_frames_and_its_text_stays_text(cli, browser, tmp_path):
    (atom, _) = hostile(None, 0, None)
    lake = ("--env", "FrozenLake-v1", "--labeller", f"{__name__}:hostile")
    assert cli("run", "random", f'F "{atom}" ; F goal', *lake, "--html", tmp_path / "lake.html").exit_code == 0
    with opened(browser, tmp_path / "lake.html") as page:
        first_frame = page.get_attribute("#frame", "src")
        page.click("#skip")
        assert atom in page.text_content("h1") and atom in facts(page)["label"] and page.locator("img").count() == 2
        assert page.get_attribute("#frame", "src") != first_frame and "no routes" in facts(page)["route"]


@pytest.mark.trained
def test_an_audit_links_to_the_page_of_each_failure(cli, browser, tmp_path):
    printed = cli("audit", "random", "-lava U axe", "--episodes", 20, "--out", tmp_path / "failures").stdout
    (path,) = (tmp_path / "failures").glob("1-violation.html")
    assert f"Step through it at {path.as_uri()}" in printed
    with opened(browser, path) as page:
        page.keyboard.press("End")
        assert (facts(page)["label"], facts(page)["event"]) == ("{lava}", "violation")
