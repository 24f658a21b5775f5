"""Making a new site's database, and bringing that of an earlier release up to date.

To change the format, change ``schema.sql`` and append a step to `_STEPS`, which raises `SITE_VERSION`.
A step knows only the two versions that it lies between. A newly declared measurement needs none, and nor
does a new table, index or optional column: a site gains those as it opens.
"""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from functools import cache
from importlib import resources
from pathlib import Path

from gr_rogue.errors import InputError
from gr_rogue.quantities import MEASUREMENTS, TRAITS
from gr_rogue.site.store.database import Database

_APPLICATION_ID = int.from_bytes(b"ROGU", "big")
_DECLARED = {"observations": MEASUREMENTS, "emitters": TRAITS}


def _script(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _to_version_2(database: Database) -> None:
    database.run_script(_script("version_2.sql"))
    windowed = [
        f"{quantity}_l{listener}_w{window}"
        for listener in (1, 2, 3)
        for quantity in ("duration_s", "length_bits", "gap_s")
        for window in range(1, 13)
    ]
    further = ["transmissions", "gap_spread", "carrier_spread_hz"]
    features = ["carrier_hz", "bandwidth_hz", "bitrate", *windowed, *further]
    database.execute("INSERT INTO layouts VALUES (1, ?)", (json.dumps(features, separators=(",", ":")),))

    site, judge, health, choice = (database.load(key, dict) for key in ("site", "judge", "health", "choice"))
    clock, stretches = site.get("clock", 0.0), site.pop("stretches", [])
    last_rows = database.execute(
        "SELECT emitter, max(time) FROM feature_rows WHERE emitter IN (SELECT emitter FROM alerts) GROUP BY 1"
    )
    runs = judge.pop("runs", {})
    judge["doubts"] = {emitter: {"run": run, "time": clock} for emitter, run in runs.items()} | {
        emitter: {"run": runs.get(emitter, 0), "time": time} for emitter, time in last_rows
    }
    learning = {"stretches": stretches, "has_statuses": site.pop("has_statuses", False)}
    memory = {"clock": clock, "learning": learning, "judge": judge, "health": health}
    database.save("memory", memory)

    # What was saved beside the tracks is of a later moment, so the hub can resume from them but not go back.
    database.execute(
        """INSERT INTO checkpoints SELECT 1, 9e999, ?1, 0, ?1, ?2, value FROM state
        WHERE key = 'aggregator' AND ?1 > 0""",
        (site.pop("checkpoint_id", 0), json.dumps(memory)),
    )
    count, earliest = database.execute("SELECT count(*), min(time) FROM observations").fetchone()
    if count < site.get("observations", 0):
        site["forgotten_before"] = earliest or clock
    database.save("site", site | {"learned_s": sum(end - start for start, end in stretches)})

    models = database.execute("SELECT time, number FROM models ORDER BY number").fetchall()
    if models and models[-1][1] != choice["model"]:
        models.append((clock, choice["model"]))
    terms = [
        {"since": time, "model": model, "is_chosen": place > 0} for place, (time, model) in enumerate(models)
    ]
    database.save("choice", {"terms": terms, "revision": choice.get("revision", 0)})
    if database.scalar("SELECT 1 FROM deliveries WHERE output = 'webhook'"):
        # It had no URL in its name. Listed as an output, it hands its backlog on to the one that has.
        database.save("outputs", {"webhook": {"title": "Webhook"}})
    database.execute("DELETE FROM state WHERE key IN ('aggregator', 'judge', 'health')")


_STEPS: list[Callable[[Database], None]] = [_to_version_2]
SITE_VERSION = len(_STEPS) + 1


def require_site(database: Database, *, create: bool) -> None:
    """Refuse what is not the database of this release or an earlier one. `create` fills an empty one."""
    if not database.scalar("SELECT count(*) FROM sqlite_master"):
        if not create:
            raise InputError(f"{database.path.parent} is empty: its hub has not started yet")
        _create(database)
    if database.scalar("PRAGMA application_id") != _APPLICATION_ID:
        raise InputError(f"{database.path} is some other program's database")
    _version(database)


def make_current(database: Database, *, alone: Callable[[], AbstractContextManager]) -> None:
    """Make sure of today's format, in one transaction. Migrating takes being `alone` on the site."""
    if _is_current(database):
        return
    with database.transaction():
        # Another process may have been first.
        if not _is_current(database):
            with alone():
                for step in _STEPS[_version(database) - 1 :]:
                    step(database)
                _finish(database)


def _create(database: Database) -> None:
    database.execute("PRAGMA page_size = 4096")
    database.execute("PRAGMA journal_mode = WAL")
    with database.transaction():
        if not database.scalar("SELECT count(*) FROM sqlite_master"):
            database.run_script(_script("schema.sql"))
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            _finish(database)


def _version(database: Database) -> int:
    version = database.scalar("PRAGMA user_version")
    if not 1 <= version <= SITE_VERSION:
        raise InputError(
            f"{database.path.parent} has format version {version}: open it with a newer gr-rogue"
        )
    return version


def _is_current(database: Database) -> bool:
    return _version(database) == SITE_VERSION and not _missing_parts(database)


def _finish(database: Database) -> None:
    for statement in _missing_parts(database):
        database.execute(statement)
    database.execute(f"PRAGMA user_version = {SITE_VERSION}")


def _missing_parts(database: Database) -> list[str]:
    """Return the statements that would add what a new site has and this one lacks."""
    present = _parts(database)
    return [
        statement
        for (name, column), statement in _parts_of_a_new_site().items()
        if (name, column) not in present and (column is None or (name, None) in present)
    ]


@cache
def _parts_of_a_new_site() -> dict[tuple[str, str | None], str]:
    new = Database(Path(":memory:"))
    with closing(new.connection):
        new.run_script(_script("schema.sql"))
        for table, quantities in _DECLARED.items():
            present = new.column("SELECT name FROM pragma_table_info(?)", table)
            for name in (name for name in quantities if name not in present):
                kind = "TEXT" if quantities[name].scale == "category" else "REAL"
                new.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind}")
        return _parts(new)


def _parts(database: Database) -> dict[tuple[str, str | None], str]:
    """Return the statement that makes each column, and then each table, index and view."""
    query = """SELECT it.name, info.name, 'ALTER TABLE ' || it.name || ' ADD COLUMN ' || info.name || ' '
            || info.type || iif("notnull", ' NOT NULL', '') || ifnull(' DEFAULT ' || dflt_value, '')
        FROM sqlite_master AS it, pragma_table_info(it.name) AS info WHERE it.type = 'table'
        UNION ALL SELECT name, NULL, sql FROM sqlite_master WHERE sql NOT NULL"""
    return {(name, column): statement for name, column, statement in database.execute(query)}
