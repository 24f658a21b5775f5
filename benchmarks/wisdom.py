"""Times FFTW's plans of the usual sizes, and prints what belongs in ``radio/fftw.wisdom``.

Run it on an idle machine whenever pyFFTW brings another build of FFTW, which would ignore the old file.
"""

import pyfftw

for size in (units << shift for shift in range(3, 13) for units in (4, 5, 6)):
    source, result = (pyfftw.empty_aligned(size, "complex64") for _ in range(2))
    patience = "FFTW_PATIENT" if size <= 2048 else "FFTW_MEASURE"
    pyfftw.FFTW(source, result, flags=(patience, "FFTW_DESTROY_INPUT"))
print(pyfftw.export_wisdom()[1].decode(), end="")
