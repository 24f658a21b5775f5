"""A measurement is declared once, and what was stored before its declaration still opens."""

import json

import pytest

from gr_rogue.records import FEATURES
from grown_package import SHIFTS_HZ, output_of
from household import parse_csv


def test_feature_rows_grow_only_at_their_end():
    """Logged rows and tables without a header are read by position. Append each new column here."""
    windowed = [
        f"{quantity}_l{listener}_w{window}"
        for listener in (1, 2, 3)
        for quantity in ("duration_s", "length_bits", "gap_s")
        for window in range(1, 13)
    ]
    further = ["transmissions", "gap_spread", "carrier_spread_hz", "modulation", "duty_cycle"]
    further += ["sweep_hz_per_s", "ofdm_symbol_s"]
    assert list(FEATURES) == ["carrier_hz", "bandwidth_hz", "bitrate", *windowed, *further]


def test_one_declaration_is_carried_from_a_log_to_an_alert_at_an_older_site(grown):
    alerts = output_of(grown.hub).splitlines()
    assert {json.loads(alert)["emitter"] for alert in alerts} == {"known0"}
    assert json.loads(alerts[0])["reason"].startswith("it shifts by")
    for what in ("observations", "features"):
        exported = output_of(grown.start("export", grown.site, what))
        rows = [row for row in parse_csv(exported) if row["emitter"] == "known1"]
        assert rows[0]["shift_hz"] in ("", "nan")
        assert float(rows[-1]["shift_hz"]) == pytest.approx(SHIFTS_HZ["known1"])
