"""The order of the feature rows' columns."""

from gr_rogue.records import FEATURES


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
