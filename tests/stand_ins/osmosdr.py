"""Radios that take their settings as gr-osmosdr 0.2.4 and librtlsdr 0.6.0 do, with all their oddities.

Each has the methods of ``osmosdr.source``, and attributes that say what the hardware would be doing. With
this folder on its path, a radio's process takes the module for osmosdr. The device string then says what is
plugged in: ``tuner=``, ``product=``, ``library=new`` and ``fault=``.
"""

import sys
import time

R82XX_GAINS = [0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297, 328, 338, 364, 372]
R82XX_GAINS += [386, 402, 421, 434, 439, 445, 480, 496]
RTL_TUNERS = {
    "E4000": ([(52e6, 2.2e9)], [-10, 15, 40, 65, 90, 115, 140, 165, 190, 215, 240, 290, 340, 420]),
    "FC0012": ([(22e6, 948e6)], [-99, -40, 71, 179, 192]),
    "FC0013": (
        [(22e6, 1.1e9)],
        [-99, -73, -65, -63, -60, -58, -54, 58, 61, 63, 65, 67, 68, 70, 71, 179, 197],
    ),
    "FC2580": ([(146e6, 308e6), (438e6, 924e6)], [0]),
    "R820T": ([(24e6, 1766e6)], R82XX_GAINS),
    "R828D": ([(24e6, 1766e6)], R82XX_GAINS),
}
#: What librtlsdr prints before osmosdr raises the same error for all.
RTL_FAULTS = {
    "permission": "usb_open error -3\n"
    "Please fix the device permissions, e.g. by installing the udev rules file rtl-sdr.rules",
    "busy": "usb_claim_interface error -6",
    "television": "\nKernel driver is active, or device is claimed by second instance of librtlsdr.\n"
    "In the first case, please either detach or blacklist the kernel module\n"
    "(dvb_usb_rtl28xxu), or enable automatic detaching at compile time.\n\nusb_claim_interface error -6",
    "stuck": "Detaching kernel driver failed!",
}


def say(text):
    print(text, file=sys.stderr, flush=True)


class Range:
    """Parts that are each a value, or a start and a stop with or without a step."""

    def __init__(self, *parts):
        self._parts = [part if isinstance(part, tuple) else (part,) for part in parts]

    def to_pp_string(self):
        return "".join(f"({', '.join(f'{number:g}' for number in part)})\n" for part in self._parts)

    def clip(self, value):
        def nearest(start, stop=None, step=0):
            inside = min(max(value, start), start if stop is None else stop)
            return start + round((inside - start) / step) * step if step else inside

        return min((nearest(*part) for part in self._parts), key=lambda offer: abs(offer - value))


class Radio:
    """What most drivers do, and what osmosdr's own wrapper adds."""

    rates, bands, filters, overall = Range(), Range(), Range(), Range()
    crystal_ppm = 0.0

    def __init__(self, stages=(), **_):
        self.stages = dict(stages)
        self.rate = self.asked_hz = self.corr = self.filter_hz = self._seen_gain = 0.0
        self.gains = {"": 0.0}
        self.is_automatic = False

    @property
    def oscillator_hz(self):
        """Where it really listens. The correction is simply multiplied in."""
        return self.asked_hz * (1 + self.corr * 1e-6) * (1 + self.crystal_ppm * 1e-6)

    def get_sample_rates(self):
        return self.rates

    def set_sample_rate(self, rate):
        self.rate = self.rates.clip(rate)

    def get_sample_rate(self):
        return self.rate

    def get_freq_range(self):
        return self.bands

    def set_center_freq(self, hz):
        self.asked_hz = hz

    def get_center_freq(self):
        return self.asked_hz

    def set_freq_corr(self, ppm):
        self.corr = ppm

    def get_bandwidth_range(self):
        return self.filters

    def set_bandwidth(self, hz):
        self.filter_hz = self.filters.clip(hz)

    def get_bandwidth(self):
        return self.filter_hz

    def set_gain_mode(self, automatic):
        self.is_automatic = automatic

    def get_gain_mode(self):
        return self.is_automatic

    def get_gain_names(self):
        return list(self.stages)

    def get_gain_range(self, name=None):
        return self.overall if name is None else self.stages[name]

    def set_gain(self, gain, name=None):
        if name is not None:
            self.gains[name] = self.stages[name].clip(gain)
            return self.gains[name]
        if gain == self._seen_gain:
            return gain
        self._seen_gain = gain
        return self.set_overall(self.overall.clip(gain))

    def set_overall(self, gain):
        self.gains = {"": gain}
        return gain


class Rtl(Radio):
    rates = Range(250e3, 1e6, 1.024e6, 1.8e6, 1.92e6, 2e6, 2.048e6, 2.4e6, 2.56e6)

    def __init__(self, tuner="R820T", product="RTL2838UHIDIR", library="old", fault=None, **_):
        say(f"Using device #0 Realtek {product.replace('_', ' ')} SN: 00000001")
        if fault in RTL_FAULTS:
            say(RTL_FAULTS[fault])
            raise RuntimeError("Failed to open rtlsdr device.")
        say(f"Found Rafael Micro {tuner} tuner")
        if product == "Blog_V4" and library == "new":
            say("RTL-SDR Blog V4 Detected")
        bands, gains = RTL_TUNERS[tuner]
        self.bands, self.overall = Range(*bands), Range(*(gain / 10 for gain in gains))
        super().__init__({"LNA": self.overall} | ({"IF": Range((3, 56, 1))} if tuner == "E4000" else {}))
        self.tuner = tuner
        self.set_sample_rate(1.024e6)

    @property
    def oscillator_hz(self):
        return self.asked_hz * (1 + self.crystal_ppm * 1e-6) / (1 + self.corr * 1e-6)

    def set_sample_rate(self, rate):
        if 225e3 < rate <= 300e3 or 900e3 < rate <= 3.2e6:
            self.rate = rate
        # Setting the filter retunes, at first to 0 Hz.
        if self.tuner.startswith("R") and not self.asked_hz:
            say("[R82XX] PLL not locked!")

    def set_center_freq(self, hz):
        self.asked_hz = 0 if self.tuner == "E4000" and 1.1e9 < hz < 1.25e9 else int(hz)
        # As many a warm dongle does.
        if self.tuner == "R820T" and hz > 1.5e9:
            say("[R82XX] PLL not locked!")

    def set_gain(self, gain, name=None):
        return super().set_gain(gain, name) if name == "IF" else super().set_gain(gain)


class HackRf(Radio):
    rates, bands, overall = Range(8e6, 10e6, 12.5e6, 16e6, 20e6), Range((4e6, 7246e6)), Range((0, 14, 14))
    filters = Range(1.75e6, 2.5e6, 3.5e6, 5e6, 5.5e6, 6e6, 7e6, 8e6, 9e6, 10e6, 12e6, 14e6, 15e6, 20e6)

    def __init__(self, **_):
        super().__init__({"RF": self.overall, "IF": Range((0, 40, 8)), "BB": Range((0, 62, 2))})
        self.gains, self.filter_hz = {"RF": 0, "IF": 16, "BB": 20}, 6e6

    def set_sample_rate(self, rate):
        self.rate = rate

    def set_overall(self, gain):
        self.gains["RF"] = gain
        return gain


class Airspy(Radio):
    rates, bands, overall = Range(2.5e6, 10e6), Range((24e6, 1766e6)), Range((0, 21, 1))

    def __init__(self, model="R2", **_):
        super().__init__(dict.fromkeys(("LNA", "MIX", "IF"), Range((0, 15, 1))))
        self.rates = Range(3e6, 6e6) if model == "Mini" else self.rates

    def set_sample_rate(self, rate):
        if self.rates.clip(rate) != rate:
            raise RuntimeError(f"Unsupported samplerate: {rate / 1e6:g}M")
        self.rate = rate

    def set_bandwidth(self, hz):
        raise AssertionError("any bandwidth puts in a filter that passes half of the band at most")


class AirspyHf(Airspy):
    rates, bands, overall = Range(192e3, 384e3, 768e3, 912e3), Range((0, 260e6)), Range()

    def __init__(self, **_):
        Radio.__init__(self)


class BladeRf(Radio):
    rates, bands, overall = Range((520834, 61.44e6)), Range((70e6, 6e9, 1)), Range((-15, 60, 1))
    filters = Range((200e3, 56e6, 1))

    def __init__(self, **_):
        super().__init__({"system": self.overall, "full": Range((-4, 71, 1))})
        self.filter_hz, self.is_automatic = 18e6, True

    def set_freq_corr(self, ppm):
        say("[bladeRF source] set_freq_corr: Frequency correction is not implemented.")


class Usrp(Radio):
    rates, bands = Range(*(100e6 / step for step in range(200, 3, -1))), Range((50e6, 2.2e9))
    overall = Range((0, 38, 0.5))

    def __init__(self, **_):
        super().__init__({"PGA0": Range((0, 31.5, 0.5))})

    def get_center_freq(self):
        return self.asked_hz * (1 + self.corr * 1e-6) + 0.004


class SoapyHackRf(Radio):
    rates, bands, overall = Range((1e6, 20e6)), Range((0, 7250e6)), Range((0, 116, 1))
    filters = HackRf.filters

    def __init__(self, **_):
        super().__init__({"LNA": Range((0, 40, 8)), "AMP": Range((0, 14, 14)), "VGA": Range((0, 62, 2))})
        self.filter_hz = 15e6

    def set_freq_corr(self, ppm):
        pass

    def set_overall(self, gain):
        self.gains = {"": gain, "AMP": 14 * (gain > 51)}
        return gain


RADIOS = {"rtl": Rtl, "hackrf": HackRf, "airspy": Airspy, "airspyhf": AirspyHf, "bladerf": BladeRf}
RADIOS |= {"uhd": Usrp, "soapy": SoapyHackRf}


def make(arguments):
    given = dict(argument.partition("=")[::2] for argument in arguments.split(","))
    return RADIOS[next(name for name in given if name in RADIOS)](**given)


def source(arguments):
    """The radio as a block that streams noise in real time. Each sample's real part tells its band in GHz."""
    import numpy as np
    from gnuradio import gr

    radio, rng = make(arguments), np.random.default_rng(0)

    class Block(gr.sync_block):
        taken_until = None

        def work(self, input_items, output_items):
            samples = output_items[0][:4096]
            samples[:] = radio.asked_hz / 1e9 + 0.03j * rng.standard_normal(len(samples))
            self.taken_until = (self.taken_until or time.monotonic()) + len(samples) / radio.rate
            time.sleep(max(0, self.taken_until - time.monotonic()))
            return len(samples)

    block = Block("stand-in", None, [np.complex64])
    for name in dir(radio):
        if name.startswith(("get_", "set_")):
            setattr(block, name, getattr(radio, name))
    return block
