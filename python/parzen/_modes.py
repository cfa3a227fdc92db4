"""Local maxima: every turning point in 1-D, and hill climbing from the data otherwise."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.spatial import KDTree

from . import _landscape
from ._density import Density
from ._distinct import distinct_rows
from ._root import scales_of
from ._types import Floats, Indices

_PLAIN_ROUNDS, _MAX_ROUNDS = 100, 2000
_MOST_MATRIX_ENTRIES = 1 << 22
# In bandwidths: a climb ends at steps this short, and peaks this near each other are one.
_LAST_STEP, _SAME_PEAK = 1e-9, 1e-2
_ROUGH_RTOL = 1e-5


def _one_per_cell(z: Floats, width: float) -> Indices:
    """The first of the points in each cell."""
    return np.sort(distinct_rows(np.floor(z / width))[0])


def _unit(vectors: Floats) -> Floats:
    """Each row's direction, or 0."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300))


class _Starts:
    """Where the climbers start, in kernel units, with the log density and its gradient there."""

    def __init__(self, z: Floats, heights: Floats, slopes: Floats) -> None:
        self.z, self.heights, self.slopes = z, heights, slopes
        self.tree = KDTree(z, balanced_tree=False, compact_nodes=False)

    def are_ahead(self, z: Floats, heights: Floats, slopes: Floats) -> NDArray[np.bool_]:
        """Whether each point has a start just ahead on a steady rise, and so need not climb."""
        distances, ahead = self.tree.query(z + 0.35 * _unit(slopes))
        step = self.z[ahead] - z
        first, last = (np.einsum("ij,ij->i", step, s) for s in (slopes, self.slopes[ahead]))
        # A cubic with these end slopes rises by half their sum if its slope is linear, and by under
        # a third if it has a peak between.
        rises = self.heights[ahead] > heights + 0.42 * (first + last) + 10 * _ROUGH_RTOL
        found: NDArray[np.bool_] = rises & (first > 0) & (last > 0.3 * first) & (distances < 0.5)
        return found


class _Climb:
    """Gradient ascent on the log density for many points at once, in kernel units.

    Step lengths follow Barzilai and Borwein, and are halved until the step climbs.
    """

    def __init__(self, density: Density) -> None:
        self.density = density
        self.root = density.narrowest_root()
        self.inverse = np.linalg.inv(self.root).T

    def _data_units(self, y: Floats) -> Floats:
        return self.density.bounds.from_working(y.copy())

    def _confine(self, y: Floats) -> Floats:
        for j in self.density.bounds.having("truncate"):
            y[:, j] = np.clip(y[:, j], *self.density.bounds[j][:2])
        return y

    def _folded(self, y: Floats) -> Floats:
        """Climbers cross reflecting and periodic bounds freely; this is where they then are."""
        return np.stack([axis.fold(y[:, j]) for j, axis in enumerate(self.density.bounds)], axis=1)

    def _survey(self, y: Floats) -> tuple[Floats, Floats]:
        """The log density, and its gradient in kernel units along the directions that are open."""
        x = self._data_units(self._folded(y))
        heights = self.density.pdf(x)
        with np.errstate(all="ignore"):
            slopes = self.density.gradient(x) / heights[:, None]
            for j, stretch in self.density.bounds.to_working(x, log_slope=False)[1].items():
                slopes[:, j] /= stretch
            logs = np.log(heights)
        slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
        for j in self.density.bounds.having("reflect"):
            slopes[self.density.bounds[j].mirrors(y[:, j]), j] *= -1
        blocked = np.zeros(y.shape, dtype=bool)
        for j in self.density.bounds.having("truncate"):
            low, high, _ = self.density.bounds[j]
            blocked[:, j] = np.where(slopes[:, j] < 0, y[:, j] <= low, y[:, j] >= high)
        # Along a bound, climb axis by axis: a correlated step would leave it.
        along = np.where(blocked, 0, slopes * scales_of(self.root) ** 2) @ self.inverse
        steps, on_bound = slopes @ self.root, blocked.any(axis=1)
        steps[on_bound] = along[on_bound]
        return logs, steps

    def _leaders(self, y: Floats, starts: Floats) -> Indices:
        """Of climbers that have met, the first goes on.

        A Gaussian's peak has rows within sqrt(d) bandwidths, and so climbers that start near it.
        Those that have come from much farther can therefore meet loosely.
        """
        z = y @ self.inverse
        is_far = np.square(z - starts @ self.inverse).sum(axis=1) > 2.25 * self.density.d
        is_far &= self.density.kernel.is_normal
        groups = [(np.flatnonzero(~is_far), 0.05), (np.flatnonzero(is_far), 0.5)]
        return np.concatenate([rows[_one_per_cell(z[rows], width)] for rows, width in groups])

    def _can_stop(
        self, crowd: _Starts, y: Floats, heights: Floats, slopes: Floats
    ) -> NDArray[np.bool_]:
        """Those behind another start, except near a mirror, where peaks can be very shallow."""
        behind = crowd.are_ahead(y @ self.inverse, heights, slopes)
        margins = 1.5 * scales_of(self.root)
        for j in self.density.bounds.having("reflect"):
            low, high, _ = self.density.bounds[j]
            behind &= (y[:, j] > low + margins[j]) & (y[:, j] < high - margins[j])
        return behind

    def _first_places(self) -> Floats:
        y = self.density.sample.points
        y = y[_one_per_cell(y @ self.inverse, 0.5)]
        if self.density.d <= 3:  # a shallow peak between points may have none in its basin
            around = np.concatenate([0 * self.root[:1], 0.7 * self.root.T, -0.7 * self.root.T])
            y = (around[:, None] + y).reshape(-1, self.density.d)
            y = y[_one_per_cell(y @ self.inverse, 0.3)]
        # A nudge keeps symmetric data off saddles.
        return self._confine(y + np.random.default_rng(0).normal(0, 1e-3, y.shape) @ self.root.T)

    def peaks(self) -> Floats:
        y, density, crowd = self._first_places(), self.density, None
        is_smooth = density.kernel.is_normal and not density.bounds.having("truncate")
        if is_smooth and density.d <= 3 and len(y) > 1000:
            seen = _Climb(density.replace(rtol=_ROUGH_RTOL))._survey(y)
            crowd = _Starts(y @ self.inverse, *seen)
            y = y[~self._can_stop(crowd, y, *seen)]
        heights, slopes = self._survey(y)
        y, heights, slopes = (values[heights > -np.inf] for values in (y, heights, slopes))
        rates, starts, done = np.ones(len(y)), y.copy(), []
        has_creases = density.kernel.norm != 2
        for turn in range(_PLAIN_ROUNDS):
            lengths = np.linalg.norm(slopes, axis=1)
            # Steps longer than the mean shift's, at rate 1, could jump over a shallow peak.
            rates = np.minimum(rates, np.clip(lengths, 0.1, 0.5) / np.maximum(lengths, 1e-300))
            moving = rates * lengths > _LAST_STEP
            done.append(y[~moving])
            keep = np.flatnonzero(moving)
            if crowd:
                keep = keep[~self._can_stop(crowd, y[keep], heights[keep], slopes[keep])]
            if not keep.size:
                break
            if turn % 2:
                keep = keep[self._leaders(y[keep], starts[keep])]
            y, heights, slopes, rates, starts = (
                v[keep] for v in (y, heights, slopes, rates, starts)
            )
            steps = slopes * rates[:, None]
            tried = self._confine(y + steps @ self.root.T)
            new_heights, new_slopes = self._survey(tried)
            # Near a smooth peak heights agree to rounding, and the slope shows progress.
            flatter = np.linalg.norm(new_slopes, axis=1) < 0.9 * lengths[keep]
            better = new_heights > heights - 1e-12 * flatter
            bend = np.einsum("ij,ij->i", steps, slopes - new_slopes)
            guess = np.einsum("ij,ij->i", steps, steps) / np.maximum(bend, 1e-300)
            rates = np.where(better, np.minimum(guess, 16 * rates), rates / 2)
            y[better], heights[better], slopes[better] = (
                tried[better],
                new_heights[better],
                new_slopes[better],
            )
        else:  # on long, nearly level ridges
            done.append(y if has_creases else self._in_batches(y, 0.1))
        y, slopes = self._distinct(np.concatenate(done))
        if has_creases:
            stalled = np.linalg.norm(slopes, axis=1) > 10 * _LAST_STEP
            y[stalled] = self._in_batches(y[stalled], 2 * _SAME_PEAK)
            y, _ = self._distinct(y)
        return self._data_units(y)

    def _in_batches(self, y: Floats, longest_step: float) -> Floats:
        together = max(1, _MOST_MATRIX_ENTRIES // self.density.d**2)
        for at in range(0, len(y), together):
            y[at : at + together] = self._along_ridges(y[at : at + together], longest_step)
        return y

    def _along_ridges(self, y: Floats, longest_step: float) -> Floats:
        """Shor's r-algorithm, since plain ascent stalls where the gradient jumps across a ridge.

        Each time that a climber passes the crest, its space shrinks in the direction of the jump.
        """
        first, slopes = self._survey(y)
        best, highest, last, rows = y.copy(), first.copy(), first.copy(), np.arange(len(y))
        rates = np.full(len(y), longest_step / 20)
        spaces = np.tile(np.eye(self.density.d), (len(y), 1, 1))
        for _ in range(_MAX_ROUNDS):
            steps = np.matvec(spaces, _unit(np.vecmat(slopes, spaces)))
            lengths = np.linalg.norm(steps, axis=1)
            rates = np.minimum(rates, longest_step / np.maximum(lengths, 1e-300))
            if not (keep := rates * lengths > _LAST_STEP).any():
                break
            y, rows, rates, spaces, slopes, steps = (
                v[keep] for v in (y, rows, rates, spaces, slopes, steps)
            )
            y = self._confine(y + (steps * rates[:, None]) @ self.root.T)
            heights, new_slopes = self._survey(y)
            last[rows], higher = heights, heights > highest[rows]
            best[rows[higher]], highest[rows[higher]] = y[higher], heights[higher]
            passed = np.vecdot(new_slopes, steps) <= 0
            jumps = _unit(np.vecmat(new_slopes - slopes, spaces)) * passed[:, None]
            spaces -= 2 / 3 * np.matvec(spaces, jumps)[:, :, None] * jumps[:, None]
            slopes[passed] = new_slopes[passed]
            rates[~passed] *= 1.3
        # After a long way the space may have collapsed, and a step may cross a shallow peak.
        if (again := np.minimum(first, last) < highest - 1e-7).any() and longest_step > 1e-5:
            best[again] = self._along_ridges(best[again], longest_step / 4)
        return best

    def _distinct(self, y: Floats) -> tuple[Floats, Floats]:
        """The highest of the points at each peak, and the slopes there."""
        y = self._folded(y)
        heights, slopes = self._survey(y)
        order = np.argsort(-heights, kind="stable")
        y, slopes = y[order], slopes[order]
        places = [y @ self.inverse]
        if periodic := self.density.bounds.having("periodic"):  # a peak on the seam has two places
            moved = y.copy()
            for j in periodic:
                low, high, _ = self.density.bounds[j]
                moved[:, j] -= (high - low) * (y[:, j] > low / 2 + high / 2)
            places.append(moved @ self.inverse)
        lower = [KDTree(z).query_pairs(_SAME_PEAK, output_type="ndarray")[:, 1] for z in places]
        kept = np.delete(np.arange(len(y)), np.concatenate(lower))
        return y[kept], slopes[kept]


def modes(density: Density) -> Floats:
    """(k, d) local maxima, highest first."""
    if density.d == 1:
        nodes = _landscape.mesh(density)
        peaks = _landscape.turning_points(density, nodes, with_minima=False)[:, None]
    else:
        units = density.bandwidth_units()
        peaks = _Climb(density.rescaled(1 / units)).peaks() * units
    return peaks[np.argsort(-density.logpdf(peaks), kind="stable")]
