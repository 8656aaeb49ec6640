"""Charges on a grid, convolved by FFT with a kernel that is even along every axis."""

import numpy as np
import scipy.fft

from tsnemble.numerics.arrays import Doubles, Floats, Ints, brief_kernel
from tsnemble.numerics.lanes import WIDTH, load, total
from tsnemble.numerics.team import Team, blocks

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
        for axis, period in enumerate(self._periods):
            # Spreading and reading back blur twice. On average that is the spline of degree 7.
            steps = np.arange(period // 2 + 1)
            blur = np.cos(np.outer(steps, np.arange(4) * 2 * np.pi / period)) @ [2416, 2382, 240, 2]
            spectrum *= np.float32(5040 / blur).reshape(-1, *[1] * (kernel.ndim - 1 - axis))
            if axis < kernel.ndim - 1:  # the real transform needs only half of the last axis
                spectrum = spectrum.take(np.r_[steps, steps[-2:0:-1]], axis)
        self._spectrum = spectrum

    def __call__(self, team: Team) -> tuple[Floats, float]:
        """The potential, flat and laid out like `charges`, and Σ charge × potential."""
        if self._padded:
            waves = scipy.fft.rfftn(self.charges)
            _multiply(waves.ravel().view(np.float32), self._spectrum.ravel())
            potential = scipy.fft.irfftn(waves, overwrite_x=True).ravel()
        else:
            potential = self._axis_by_axis(team).ravel()
        return potential, _dot(self.charges.ravel(), potential)

    def _axis_by_axis(self, team: Team) -> Floats:
        """Skip the lines that hold only padding, and share the others among the threads."""
        charges, periods = self.charges, self._periods
        halves = np.empty((*charges.shape[:-1], periods[-1] // 2 + 1), np.complex64)
        potential = np.empty_like(charges)

        def forward(start: int, stop: int) -> None:
            halves[start:stop] = scipy.fft.rfft(charges[start:stop], periods[-1])

        def across(start: int, stop: int) -> None:
            slab = halves[..., start:stop]
            for axis, period in enumerate(periods[:-1]):
                slab = scipy.fft.fft(slab, period, axis)
            slab *= self._spectrum[..., start:stop]
            for axis, length in reversed(list(enumerate(charges.shape[:-1]))):
                slab = scipy.fft.ifft(slab, axis=axis, overwrite_x=True)
                slab = slab[:length] if axis == 0 else slab[:, :length]
            halves[..., start:stop] = slab

        def backward(start: int, stop: int) -> None:
            lines = scipy.fft.irfft(halves[start:stop], periods[-1])
            potential[start:stop] = lines[..., : charges.shape[-1]]

        for step, axis in [(forward, 0), (across, -1), (backward, 0)]:
            length = halves.shape[axis]
            team.map(step, blocks(length, max(8, length * _VALUES_PER_BLOCK // halves.size)))
        return potential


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
