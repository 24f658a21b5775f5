"""One LoRaWAN uplink as each network server tells of it. Its 5 bytes arrived at `NOON`."""

NOON = 1_798_804_800.0
ROOF = {"latitude": 52.1, "longitude": 5.2, "altitude": 9}


def stamp(seconds=0.0):
    return f"2027-01-01T{12 + seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:012.9f}Z"


def chirpstack(seconds=0.0, eui="0102030405060708", **lora):
    lora = {"bandwidth": 125000, "spreadingFactor": 7, "codeRate": "CR_4_5"} | lora
    return {
        "deduplicationId": "00000000-0000-4000-8000-000000000001",
        "time": "2019-04-07T00:00:09+00:00",
        "deviceInfo": {
            "deviceProfileName": "acme probe",
            "deviceName": 'Cellar "{',
            "devEui": eui,
            "tags": {},
        },
        "fCnt": 3,
        "fPort": 2,
        "data": "AAECAwQ=",
        "object": {"model": "content", "id": 1},
        "rxInfo": [
            {"gatewayId": "00000000000000aa", "gwTime": "2019-04-07T00:00:09+00:00", "rssi": -110}
            | {"nsTime": stamp(seconds + 0.15), "location": {}},
            {"gatewayId": "00000000000000bb", "nsTime": stamp(seconds), "rssi": -70, "snr": 9.5}
            | {"location": ROOF},
        ],
        "txInfo": {"frequency": 868100000, "modulation": {"lora": lora}},
    }


def chirpstack_row():
    """As ``row_to_json`` gives it from the PostgreSQL integration."""
    event = chirpstack()
    device = {"time": event["time"], "device_profile_name": "acme probe", "dev_eui": "0102030405060708"}
    return device | {
        "f_port": 2,
        "data": "\\x0001020304",
        "rx_info": event["rxInfo"],
        "tx_info": event["txInfo"],
    }


def chirpstack_3():
    lora = {"bandwidth": 125, "spreadingFactor": 7, "codeRate": "4/5", "polarizationInversion": False}
    return {
        "applicationID": "1",
        "devEUI": "AQIDBAUGBwg=",
        "deviceProfileName": "acme probe",
        "rxInfo": [
            {"gatewayID": "AAAAAAAAAKo=", "time": None, "rssi": -110, "loRaSNR": 0, "location": None},
            {"gatewayID": "AAAAAAAAALs=", "time": stamp(7), "rssi": -70, "loRaSNR": 9.5, "location": ROOF},
        ],
        "txInfo": {"frequency": 868100000, "modulation": "LORA", "loRaModulationInfo": lora},
        "fCnt": 3,
        "fPort": 2,
        "data": "AAECAwQ=",
        "publishedAt": stamp(),
    }


def things_stack(**more):
    forwarder = {"forwarder_net_id": "000013", "forwarder_gateway_id": "00000000000000aa"}
    lora = {"bandwidth": 125000, "spreading_factor": 7, "coding_rate": "4/5"}
    uplink = {
        "f_port": 2,
        "frm_payload": "AAECAwQ=",
        "rx_metadata": [
            {"gateway_ids": {"gateway_id": "packetbroker"}, "packet_broker": forwarder, "rssi": -110},
            {"gateway_ids": {"gateway_id": "00000000000000bb"}, "antenna_index": 1, "rssi": -81, "snr": 2},
            {"gateway_ids": {"gateway_id": "00000000000000bb"}, "time": stamp(61), "channel_rssi": -70}
            | {"snr": 9.5, "location": ROOF | {"source": "SOURCE_REGISTRY"}},
        ],
        "settings": {"data_rate": {"lora": lora}, "frequency": "868100000", "time": stamp(61)},
        "received_at": stamp(),
        "version_ids": {"brand_id": "acme", "model_id": "probe"},
    }
    return {
        "end_device_ids": {"device_id": "cellar", "dev_eui": "0102030405060708"},
        "received_at": stamp(0.21),
        "uplink_message": uplink | more,
    }
