"""Brute force in extended precision, from the definitions, sharing nothing with parzen."""

import itertools
import math

import mpmath
import numpy as np
from scipy import integrate, special

LONG = np.longdouble
PI = LONG(4) * np.arctan(LONG(1))
PROFILES = {
    "gaussian": lambda u: np.exp(-u * u / 2),
    "exponential": lambda u: np.exp(-u),
    "box": lambda u: np.ones_like(u),
    "triangle": lambda u: 1 - u,
    "epanechnikov": lambda u: 1 - u * u,
    "biweight": lambda u: (1 - u * u) ** 2,
    "triweight": lambda u: (1 - u * u) ** 3,
    "tricube": lambda u: (1 - u**3) ** 3,
    "cosine": lambda u: np.cos(PI * u / 2),
}
KERNELS = list(PROFILES)
REACH = {"gaussian": 12, "exponential": 45}


def log_profile(kernel, u):
    if kernel in REACH:
        return -u * u / 2 if kernel == "gaussian" else -u
    with np.errstate(divide="ignore"):
        return np.log(np.where(u <= 1, np.maximum(PROFILES[kernel](np.minimum(u, 1)), 0), 0))


def log_volume(kernel, d, p):
    ball = d * math.log(2) + d * math.lgamma(1 + 1 / p) - math.lgamma(1 + d / p)
    if kernel == "gaussian":
        return ball + math.lgamma(d / 2 + 1) + d / 2 * math.log(2)
    if kernel == "exponential":
        return ball + math.lgamma(d + 1)
    radial = integrate.fixed_quad(lambda r: r ** (d - 1) * PROFILES[kernel](r), 0, 1, n=30)[0]
    return ball + math.log(d * radial)


def inverse_root(bandwidth, d):
    """H^(-1/2), the symmetric one."""
    bandwidth = np.asarray(bandwidth, dtype=float)
    if bandwidth.ndim < 2:
        return np.diag(1 / np.broadcast_to(bandwidth, d).astype(LONG))
    with mpmath.workdps(40):
        values, vectors = mpmath.eigsy(mpmath.matrix(bandwidth.tolist()))
        root = vectors * mpmath.diag([1 / mpmath.sqrt(v) for v in values]) * vectors.T
        return np.array([[LONG(mpmath.nstr(x, 25)) for x in row] for row in root.tolist()])


class Brute:
    """Takes KDE's arguments, with a numeric bandwidth; `bounds` and `boundary` are per axis.

    Truncation is left unnormalised.
    """

    def __init__(
        self,
        data,
        bandwidth,
        kernel="gaussian",
        norm=2,
        weights=None,
        counts=None,
        adaptive=None,
        bounds=None,
        boundary=None,
    ):
        data = np.asarray(data, dtype=LONG).reshape(len(data), -1)
        self.n, self.d = data.shape
        self.kernel, self.norm = kernel, norm
        self.bounds = bounds or [(-np.inf, np.inf)] * self.d
        self.boundary = boundary or [None] * self.d
        self.data = self.working(data)[0]
        ones = np.ones(self.n, dtype=LONG)
        self.weights = (
            ones * (1 if weights is None else weights) * (1 if counts is None else counts)
        )
        self.weights /= self.weights.sum()
        self.factors = ones * (1 if adaptive is None else adaptive)
        self.whitening = inverse_root(bandwidth, self.d)
        top = abs(self.whitening).max()
        self.log_scale = np.linalg.slogdet((self.whitening / top).astype(float))[1]
        self.log_scale += self.d * np.log(top) - log_volume(kernel, self.d, norm)

    def working(self, x):
        y, log_slope = x.copy(), np.zeros(len(x), dtype=LONG)
        for j, ((low, high), kind) in enumerate(zip(self.bounds, self.boundary, strict=True)):
            if kind != "transform":
                continue
            if np.isfinite(high - low):
                share = (np.minimum(x[:, j] - low, high - x[:, j]) / (high - low)).astype(float)
                y[:, j] = special.ndtri(share) * np.where(x[:, j] < (low + high) / 2, 1, -1)
                log_slope += y[:, j] ** 2 / 2 + np.log(np.sqrt(2 * PI) / (high - low))
            else:
                margin = np.log(x[:, j] - low if np.isfinite(low) else high - x[:, j])
                y[:, j] = margin if np.isfinite(low) else -margin
                log_slope -= margin
        return y, log_slope

    def images(self, j):
        """(sign, shift) of the maps x -> sign x + shift that fold onto axis j."""
        (low, high), kind = map(LONG, self.bounds[j]), self.boundary[j]
        if kind not in ("reflect", "periodic"):
            return [(1, 0)]
        if not np.isfinite(high - low):
            return [(1, 0), (-1, 2 * (low if np.isfinite(low) else high))]
        extent = abs(np.linalg.inv(self.whitening.astype(float))[j]).sum() * self.factors.max()
        period = (high - low) * (2 if kind == "reflect" else 1)
        last = int(REACH.get(self.kernel, 1) * extent / period) + 2
        shifts = [k * period for k in range(-last, last + 1)]
        return [(1, s) for s in shifts] + [(-1, 2 * low + s) for s in shifts if kind == "reflect"]

    def each_image(self, x):
        """Each image's signs, offsets in kernel units (m, n, d), radii, and log kernel heights."""
        y, log_slope = self.working(np.asarray(x, dtype=LONG).reshape(-1, self.d))
        heights = self.log_scale - self.d * np.log(self.factors) + log_slope[:, None]
        for maps in itertools.product(*map(self.images, range(self.d))):
            signs, shifts = np.array(maps, dtype=LONG).T
            z = ((y * signs + shifts)[:, None] - self.data) @ self.whitening
            z /= self.factors[:, None]
            yield signs, z, lengths(z, self.norm), heights

    def log_kernels(self, x):
        terms = [log_profile(self.kernel, r) + heights for _, _, r, heights in self.each_image(x)]
        return terms[0] if len(terms) == 1 else log_sum(np.array(terms), 0)

    def logpdf(self, x):
        return log_sum(self.log_kernels(x) + np.log(self.weights), 1).astype(float)

    def pdf(self, x):
        return np.exp(log_sum(self.log_kernels(x) + np.log(self.weights), 1)).astype(float)

    def gradient(self, x):
        """The gradient and the sum of its terms' lengths, without transformed axes."""
        total, size = 0, 0
        for signs, z, r, heights in self.each_image(x):
            step = 1e-30j  # differentiates the profile without cancellation
            slope = PROFILES[self.kernel](r + step).imag / step.imag
            slope = slope * (r < (np.inf if self.kernel in REACH else 1)) / self.factors
            ratio = abs(z) / np.where(r > 0, r, 1)[..., None]
            normal = np.sign(z) * ratio ** (self.norm - 1)
            if self.norm == np.inf:
                normal /= np.maximum((ratio == 1).sum(-1, keepdims=True), 1)
            terms = (self.weights * np.exp(heights) * slope)[..., None] * normal @ self.whitening
            total = total + terms.sum(1) * signs
            size = size + np.linalg.norm(terms, axis=-1).sum(1)
        return total.astype(float), size.astype(float)[:, None]

    def tail(self, u):
        """The 1-D kernel's mass above u."""
        size = abs(u)
        if self.kernel == "gaussian":
            near = np.minimum(size, 1e9)
            beyond = (
                special.erfcx((near / np.sqrt(LONG(2))).astype(float)) * np.exp(-(near**2) / 2) / 2
            )
        elif self.kernel == "exponential":
            beyond = np.exp(-size) / 2
        else:
            nodes, weights = np.polynomial.legendre.leggauss(10)
            depth = np.maximum(1 - size, 0)
            values = PROFILES[self.kernel](1 - depth[..., None] * (1 + nodes.astype(LONG)) / 2)
            beyond = values @ weights * depth / 2 / math.exp(log_volume(self.kernel, 1, 2))
        return np.where(u < 0, 1 - beyond, beyond)

    def mass(self, low, high):
        """1-D, between points within the bounds; not for very narrow intervals."""
        low, high = (np.asarray(end, dtype=LONG).reshape(-1, 1) for end in (low, high))
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = self.working(low)[0], self.working(high)[0]
        total = 0
        for sign, shift in self.images(0):
            a, b = (
                (sign * end + shift - self.data.T) * self.whitening / self.factors
                for end in (low, high)
            )
            a, b = np.minimum(a, b), np.maximum(a, b)
            flip = -a > b
            total = total + self.tail(np.where(flip, -b, a)) - self.tail(np.where(flip, -a, b))
        return (total @ self.weights).astype(float)


def lengths(z, p):
    if not 16 < p < np.inf:
        return np.linalg.norm(z, p, axis=-1)
    top = abs(z).max(axis=-1)  # the powers would overflow
    return top * np.linalg.norm(z / np.where(top > 0, top, 1)[..., None], p, axis=-1)


def log_sum(logs, axis):
    top = logs.max(axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - top).sum(axis)) + top.squeeze(axis)


def assert_close(actual, expected, rtol):
    """Relative agreement wherever the value is a normal double."""
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=2.3e-308 * rtol + 1e-322)


def assert_logs_close(actual, expected, rtol):
    """Agreement to `rtol` plus the logarithm's own rounding."""
    np.testing.assert_allclose(actual, expected, rtol=2e-15, atol=rtol)
