"""Steps that the tests in a browser share."""

from urllib.parse import urlencode

from household import table


def visit(page, url, place):
    page.goto(f"{url}#/{place}")
    # The page gives each step of the history a state as it arrives there.
    page.evaluate("async () => { do await new Promise(requestAnimationFrame); while (!history.state); }")
    page.wait_for_selector("main[aria-busy=false]")
    return page.locator("main").inner_text()


def refresh(page):
    """Have the page ask for its views now, as it does when it comes into sight."""
    with page.expect_response("**/api/server"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def hasten(page):
    """Make the page's timers run ten times as fast."""
    page.evaluate("(wait => void (setTimeout = (then, ms) => wait(then, ms / 10)))(setTimeout)")


def type_without_pauses(page):
    """Have every key come at one moment, as the page sees it, however slowly the machine presses them."""
    page.evaluate("void Object.defineProperty(Event.prototype, 'timeStamp', { value: 1 })")


def stop_the_clock(page):
    """Have the page's time stand still, so that presses are as near each other as a finger's would be."""
    page.evaluate("(now => void (Date.now = () => now))(Date.now())")


def let_time_pass(page):
    """Have a second pass whenever the page looks at its clock."""
    page.evaluate("(now => void (Date.now = () => (now += 1000)))(Date.now())")


def said(page):
    return page.locator(".notices").get_by_role("status")


def answer(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).click()


def approved(site):
    return sorted(id for id, word in fields(site, "standing").items() if word == "approved")


def emitter(id):
    return f"emitter?{urlencode({'id': id})}"


def listed(page):
    return page.locator("tbody a.emitter > bdi")


def fields(site, column):
    return {row["emitter"]: row[column] for row in table(site, "emitters")}
