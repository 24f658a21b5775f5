"""Times FFTW's plans for the slots of brief bursts, and prints what belongs in ``radio/fftw.wisdom``.

Run it on an idle machine whenever pyFFTW brings another build of FFTW, which would ignore the old file.
"""

import pyfftw

for size in (1 << shift for shift in range(3, 9)):
    source, result = (pyfftw.empty_aligned(size, "complex64") for _ in range(2))
    pyfftw.FFTW(source, result, flags=("FFTW_PATIENT", "FFTW_DESTROY_INPUT"))
print(pyfftw.export_wisdom()[1].decode(), end="")
