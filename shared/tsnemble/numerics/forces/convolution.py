"""Charges on a grid, convolved by FFT with a kernel that is even along both axes."""

from functools import cache

import numpy as np
import scipy

from tsnemble.numerics.arrays import Doubles, Floats, Ints, brief_kernel
from tsnemble.numerics.simd import WIDTH, load, total
from tsnemble.numerics.threads import Threads, blocks

_IN_ONE_GO = 40_000  # padded nodes; up to here, fewer calls save more than less arithmetic would
_VALUES_PER_BLOCK = 2**15


class Convolution:
    """Fill in `charges`, whose shape may exceed the one asked for, and call it."""

    @staticmethod
    def reach(shape: Ints) -> list[int]:
        """How many steps from 0 the kernel must be given for. Twice that period keeps the charges
        from feeling their own periodic images."""
        return [scipy.fft.next_fast_len(int(length), real=True) + 1 for length in shape]

    def __init__(self, shape: Ints, kernel: Doubles) -> None:
        self._periods = [2 * (length - 1) for length in kernel.shape]
        self._padded = np.prod(self._periods) <= _IN_ONE_GO
        self.charges = np.empty(self._periods if self._padded else shape, np.float32)
        spectrum = scipy.fft.dctn(kernel.astype(np.float32), type=1)
        down, across = map(_sharpening, self._periods)
        spectrum *= np.outer(down, across)
        # The real transform needs only half of each row, but every row.
        self._spectrum = np.concatenate([spectrum, spectrum[-2:0:-1]])

    def __call__(self, threads: Threads) -> tuple[Floats, float]:
        """The potential, flat and laid out like `charges`, and Σ charge × potential."""
        if self._padded:
            waves = scipy.fft.rfftn(self.charges)
            _multiply(waves.ravel().view(np.float32), self._spectrum.ravel())
            potential = scipy.fft.irfftn(waves, overwrite_x=True).ravel()
        else:
            potential = self._axis_by_axis(threads).ravel()
        return potential, _dot(self.charges.ravel(), potential)

    def _axis_by_axis(self, threads: Threads) -> Floats:
        """Skip the lines that hold only padding, and share the others among the threads."""
        charges, (down, across) = self.charges, self._periods
        height, width = charges.shape
        halves = np.empty((height, across // 2 + 1), np.complex64)
        potential = np.empty_like(charges)

        def forward(start: int, stop: int) -> None:
            halves[start:stop] = scipy.fft.rfft(charges[start:stop], across)

        def by_column(start: int, stop: int) -> None:
            waves = scipy.fft.fft(halves[:, start:stop], down, axis=0)
            waves *= self._spectrum[:, start:stop]
            halves[:, start:stop] = scipy.fft.ifft(waves, axis=0, overwrite_x=True)[:height]

        def backward(start: int, stop: int) -> None:
            potential[start:stop] = scipy.fft.irfft(halves[start:stop], across)[:, :width]

        for step, axis in [(forward, 0), (by_column, 1), (backward, 0)]:
            length = halves.shape[axis]
            threads.map(step, blocks(length, max(8, length * _VALUES_PER_BLOCK // halves.size)))
        return potential


@cache
def _sharpening(period: int) -> Floats:
    """Undoes the blur of spreading and reading back, on average that of a spline of degree 7."""
    angles = np.outer(np.arange(period // 2 + 1), np.arange(4) * 2 * np.pi / period)
    return np.asarray(5040 / (np.cos(angles) @ [2416, 2382, 240, 2]), np.float32)


@brief_kernel
def _multiply(waves: Floats, factors: Floats) -> None:
    for index in range(len(factors)):
        waves[2 * index] *= factors[index]
        waves[2 * index + 1] *= factors[index]


@brief_kernel
def _dot(left: Floats, right: Floats) -> float:
    result, whole = 0.0, len(left) - len(left) % WIDTH
    for index in range(0, whole, WIDTH):
        result += total(load(left, index) * load(right, index))
    for index in range(whole, len(left)):
        result += left[index] * right[index]
    return result
