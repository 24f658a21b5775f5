"""The site that the page's tests look at, and the truth about it."""

import math

from msgspec.structs import replace

from household import HOUR, START, device, feed, neighbours, statuses, stranger

TOKEN = "correct-horse-battery-staple"
#: A name that is markup, a script's end, a formula and a label's end all at once.
ODD_NAME = '=</script><img src=x onerror="document.title=1">\\"{{7*7}}'
#: An identity that no path or object key would survive.
ODD_ID = "../__proto__/a?b#c&d %"
END = START + 2 * HOUR

#: Metres east and north.
LISTENERS = {"southwest": (0, 0), "southeast": (400, 0), "northwest": (0, 400), ODD_NAME: (400, 400)}
STRANGER_PLACE = (90, 300)


def degrees(east_m, north_m):
    return {
        "latitude": 60 + north_m / 111_195,
        "longitude": 10 + east_m / 111_195 / math.cos(math.radians(60)),
    }


def heard_from(place, observations):
    return [
        replace(one, power_db=one.power_db + 60 - 30 * math.log10(math.dist(place, LISTENERS[one.listener])))
        for one in observations
    ]


def build_site(folder):
    """Seven known devices, a stranger from 1.5 h, and a listener that is jammed at the end."""
    everywhere = {"listeners": tuple(LISTENERS)}
    covering = [
        statuses(name, 0, 2 * HOUR - 100, **degrees(*place))
        + statuses(name, 2 * HOUR - 100, 2 * HOUR, noise_db=-20.0 if name == "southeast" else -40.0)
        for name, place in LISTENERS.items()
    ]
    feed(
        folder,
        heard_from((200, 200), neighbours(2 * HOUR, **everywhere)),
        device(ODD_ID, 433.2e6, 45, 0.03, end_s=2 * HOUR, listeners=("southwest",)),
        heard_from(STRANGER_PLACE, stranger(1.5 * HOUR, 2 * HOUR, **everywhere)),
        *covering,
    )
