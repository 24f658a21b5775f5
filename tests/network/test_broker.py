import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.network.broker import PASSWORD_VARIABLE, Broker, listener_of


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("mqtt://roof.example", Broker(host="roof.example", port=1883)),
        (" MQTTS://Roof.example/ ", Broker(host="roof.example", port=8883, tls=True)),
        ("mqtt://ann@[::1]:99/old%20town", Broker(host="::1", port=99, hub="old town", user="ann")),
    ],
)
def test_url_gives_address_account_and_hub(url, expected):
    assert Broker.from_url(url) == expected


@pytest.mark.parametrize(
    "url",
    [
        "roof:1883",
        "http://roof",
        "mqtt://",
        "mqtt://roof:99999",
        "mqtt://a..b",
        "mqtt://a:hunter2@roof",
        "mqtt://a:hunter2#@roof",
        "mqtt://roof?password=hunter2",
    ],
)
def test_bad_url_is_refused_without_showing_a_password(url):
    with pytest.raises(InputError) as refusal:
        Broker.from_url(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("saved", [b"hunter 2", b"hunter 2\n", b"\xef\xbb\xbfhunter 2\r\n\r\n"])
def test_password_file_outranks_the_environment_and_is_never_shown(tmp_path, monkeypatch, saved):
    monkeypatch.setenv(PASSWORD_VARIABLE, "other")
    (tmp_path / "password").write_bytes(saved)
    broker = Broker.from_url("mqtt://roof", password_file=tmp_path / "password")
    assert broker.password == "hunter 2"
    assert "hunter" not in f"{broker} {broker!r}"
    assert Broker.from_url("mqtt://roof").password == "other"


def test_an_authority_without_tls_is_refused():
    with pytest.raises(InputError, match="mqtts://"):
        Broker.from_url("mqtt://roof", ca_file="ca.crt")


@given(st.text(min_size=1, max_size=200))
def test_any_name_is_one_level_of_a_topic(name):
    topic = Broker(host="roof", port=1).batch_topic(name)
    assert topic.count("/") == 3
    assert not {"+", "#", "\0"} & set(topic)
    assert listener_of(topic) == name


@pytest.mark.parametrize("level", ["n%6Frth", "", "x" * 201, "%ff"])
def test_a_name_has_only_one_spelling(level):
    with pytest.raises(InputError):
        listener_of(f"rogue/{level}/main/batch")
