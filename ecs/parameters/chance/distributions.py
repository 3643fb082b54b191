"""The distributions that `Random` draws from. Their parameters mean what they do in NumPy's `Generator`.

They use only arithmetic and C's `log`, `exp` and the like, so that Python draws the same bits as compiled code.
"""

import math

from ecs.elements.vectors import Vec2, Vec3
from ecs.jit.views import View

LARGEST_COUNT = 1e15  # Every whole number near it is still an f64.
LARGEST_EXPONENT = 709.0  # Python raises where `exp` overflows.
SMALL_MEAN = 10.0  # Below it, Hörmann's envelopes do not cover the distribution, and a search from zero is as quick.


class Distributions(View):
    def _bits(self) -> int:
        raise NotImplementedError

    def normal(self, mean: float = 0.0, sd: float = 1.0) -> float:
        raise NotImplementedError

    def _fraction(self) -> float:
        """Uniform between 0 and 1, and never either."""
        return (((self._bits() >> 12) & (2**52 - 1)) + 0.5) * 2.0**-52

    def _f64(self, number: float) -> float:
        """Python keeps an f32 through arithmetic, and Numba through `float`."""
        return float(number) * 1.0

    def _exp(self, power: float) -> float:
        return math.exp(power) if power < LARGEST_EXPONENT else math.inf

    def chance(self, p: float) -> bool:
        """True with the probability `p`."""
        if not 0 <= p <= 1:
            raise ValueError("random.chance(p) needs a p from 0 to 1")
        return self._fraction() < self._f64(p)

    def exponential(self, scale: float = 1.0) -> float:
        """The wait for an event that comes once in `scale` on average."""
        if not 0 <= scale < math.inf:
            raise ValueError("random.exponential(scale) needs a finite scale of 0 or more")
        return -math.log(self._fraction()) * self._f64(scale)

    def lognormal(self, mean: float = 0.0, sd: float = 1.0) -> float:
        """A number whose logarithm is normal, with this mean and standard deviation."""
        if not (abs(mean) < math.inf and 0 <= sd < math.inf):
            raise ValueError("random.lognormal(mean, sd) needs finite numbers, and an sd of 0 or more")
        return self._exp(self.normal(self._f64(mean), self._f64(sd)))

    def triangular(self, left: float, mode: float, right: float) -> float:
        """A number from `left` to `right`, likeliest at `mode`."""
        low, peak, high = self._f64(left), self._f64(mode), self._f64(right)
        if not (low <= peak <= high and high - low < math.inf):
            raise ValueError("random.triangular(left, mode, right) needs finite numbers, in rising order")
        reached = self._fraction() * (high - low)
        if reached < peak - low:
            return low + math.sqrt(reached) * math.sqrt(peak - low)
        return high - math.sqrt(high - low - reached) * math.sqrt(high - peak)

    def weibull(self, shape: float, scale: float = 1.0) -> float:
        """A lifetime whose hazard rises with age if `shape` is above 1, and falls if it is below."""
        if not (0 < shape < math.inf and 0 < scale < math.inf):
            raise ValueError("random.weibull(shape, scale) needs finite numbers above 0")
        return self._exp(math.log(self.exponential()) / self._f64(shape)) * self._f64(scale)

    def pareto(self, shape: float) -> float:
        """A number from 0 up, with a tail that falls as a power. Add 1 for the classical form."""
        if not 0 < shape < math.inf:
            raise ValueError("random.pareto(shape) needs a finite shape above 0")
        power = self.exponential() / self._f64(shape)
        return math.expm1(power) if power < LARGEST_EXPONENT else math.inf

    def _log_gamma(self, shape: float) -> float:
        """The logarithm of a draw, since one of a small shape is often too small for an f64."""
        if shape >= 1:
            return math.log(self._gamma(shape))
        return math.log(self._gamma(shape + 1)) + math.log(self._fraction()) / shape

    def _gamma(self, shape: float) -> float:
        """Marsaglia and Tsang's method (2000), for a shape of 1 or more."""
        centre = shape - 1 / 3
        spread = 1 / (3 * math.sqrt(centre))
        while True:
            normal = self.normal()
            root, square = 1 + spread * normal, normal * normal
            if root > 0:
                cube, height = root * root * root, self._fraction()
                if height < 1 - 0.0331 * square * square:
                    return centre * cube
                if math.log(height) < square / 2 + centre * (1 - cube + math.log(cube)):
                    return centre * cube

    def gamma(self, shape: float, scale: float = 1.0) -> float:
        """A positive number with the mean `shape * scale`: the wait for `shape` exponential events."""
        if not (0 < shape < math.inf and 0 <= scale < math.inf):
            raise ValueError("random.gamma(shape, scale) needs a finite shape above 0, and a finite scale of 0 or more")
        drawn = self._gamma(self._f64(shape) + (shape < 1))
        if shape < 1:
            drawn *= math.exp(math.log(self._fraction()) / self._f64(shape))
        return drawn * self._f64(scale)

    def beta(self, a: float, b: float) -> float:
        """A number from 0 to 1 with the mean `a / (a + b)`."""
        first, second = self._f64(a), self._f64(b)
        if not (1e-300 < first < 1e300 and 1e-300 < second < 1e300):
            raise ValueError("random.beta(a, b) needs finite numbers above 0")
        return 1 / (1 + self._exp(self._log_gamma(second) - self._log_gamma(first)))

    def geometric(self, p: float) -> int:
        """The tries up to and including the first success, if each succeeds with the probability `p`."""
        if not 0 < p <= 1:
            raise ValueError("random.geometric(p) needs a p above 0, and at most 1")
        failures = 0.0 if p == 1 else math.log(self._fraction()) / math.log1p(-self._f64(p))
        return int(min(failures, 2.0**62)) + 1

    def _log_poisson(self, count: float, mean: float) -> float:
        """The logarithm of a count's probability, in a form that does not cancel when both are large."""
        if count < 16:
            factorial = 1.0
            for factor in range(2, int(count) + 1):
                factorial *= factor
            return count * math.log(mean) - mean - math.log(factorial)
        inverse = 1 / (count * count)
        stirling = math.log(2 * math.pi * count) / 2 + (1 / 12 - (1 / 360 - inverse / 1260) * inverse) / count
        return count * math.log1p(max((mean - count) / count, 2.0**-52 - 1)) + (count - mean) - stirling

    def poisson(self, mean: float = 1.0) -> int:
        """How many independent events happen, where `mean` are expected."""
        expected = self._f64(mean)
        if not 0 <= expected <= LARGEST_COUNT:
            raise ValueError("random.poisson(mean) needs a mean from 0 to 1e15")
        if expected < SMALL_MEAN:
            return self._search(math.exp(-expected), expected, 0.0)
        # Hörmann's transformed rejection, PTRS (1993).
        b = 0.931 + 2.53 * math.sqrt(expected)
        a, area, sure = 0.02483 * b - 0.059, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)
        while True:
            across, height = self._fraction() - 0.5, self._fraction()
            margin = 0.5 - abs(across)
            count = ((2 * a / margin + b) * across + expected + 0.43) // 1.0
            if margin >= 0.07 and height <= sure:
                return int(count)
            envelope = area / (a / (margin * margin) + b)
            if count >= 0 and math.log(height * envelope) <= self._log_poisson(count, expected):
                return int(count)

    def _search(self, probability: float, rise: float, fall: float) -> int:
        """Invert a distribution from that of 0. The probability of k + 1 is `(rise - fall * k) / (k + 1)` of k's."""
        left, count = self._fraction() - probability, 0
        while left > 0:
            probability *= (rise - fall * count) / (count + 1)
            if probability <= 0:  # Rounding has left a sliver beyond the last count.
                break
            left, count = left - probability, count + 1
        return count

    def binomial(self, n: int, p: float) -> int:
        """How many of `n` tries succeed, if each does with the probability `p`."""
        tries, chance = self._f64(n), self._f64(p)
        if not (0 <= tries <= LARGEST_COUNT and tries % 1 == 0 and 0 <= chance <= 1):
            raise ValueError("random.binomial(n, p) needs a whole n from 0 to 1e15, and a p from 0 to 1")
        rarer = min(chance, 1 - chance)
        if tries * rarer < SMALL_MEAN:
            odds = rarer / (1 - rarer)
            count = self._search(math.exp(tries * math.log1p(-rarer)), tries * odds, odds)
        else:
            count = self._large_binomial(tries, rarer)
        return count if chance <= 0.5 else int(tries) - count

    def _large_binomial(self, n: float, p: float) -> int:
        """Hörmann's transformed rejection, BTRS (1993), for a `p` of at most a half."""
        mean, sd, mode = n * p, math.sqrt(n * p * (1 - p)), (n + 1) * p // 1.0
        b = 1.15 + 2.53 * sd
        a, area, sure = 0.0248 * b - 0.0873 + 0.01 * p, (2.83 + 5.1 / b) * sd, 0.92 - 4.2 / b
        while True:
            across, height = self._fraction() - 0.5, self._fraction()
            margin = 0.5 - abs(across)
            count = ((2 * a / margin + b) * across + mean + 0.5) // 1.0
            if not 0 <= count <= n:
                continue
            if margin >= 0.07 and height <= sure:
                return int(count)
            # A binomial probability is in proportion to the product of two Poisson ones.
            ratio = self._log_poisson(count, mean) + self._log_poisson(n - count, n - mean)
            ratio -= self._log_poisson(mode, mean) + self._log_poisson(n - mode, n - mean)
            if math.log(height * area / (a / (margin * margin) + b)) <= ratio:
                return int(count)

    def vonmises(self, mean: float, kappa: float) -> float:
        """An angle from -pi to pi, around `mean`. It is uniform for a `kappa` of 0, and narrows as that grows."""
        centre, focus = self._f64(mean), self._f64(kappa)
        if not (abs(centre) < math.inf and 0 <= focus < math.inf):
            raise ValueError("random.vonmises(mean, kappa) needs finite numbers, and a kappa of 0 or more")
        return (centre + self._turn(focus) + math.pi) % (2 * math.pi) - math.pi

    def _turn(self, kappa: float) -> float:
        """Best and Fisher's method (1979), and at each end the limit that it loses to rounding."""
        if kappa < 1e-8:
            return math.pi * (2 * self._fraction() - 1)
        if kappa > 1e6:
            return self.normal() / math.sqrt(kappa)
        r = (1 + math.sqrt(1 + 4 * kappa * kappa)) / (2 * kappa)
        while True:
            across = 2 * self._fraction() - 1
            z = math.cos(math.pi * across)
            cosine = (1 + r * z) / (r + z)
            c = kappa * (r - cosine)
            if math.log(self._fraction() / c) <= 1 - c:
                return math.copysign(math.acos(max(-1.0, min(cosine, 1.0))), across)

    def direction(self) -> Vec2:
        """A vector of length 1 that points any way in the plane."""
        angle = 2 * math.pi * self._fraction()
        return Vec2(math.cos(angle), math.sin(angle))

    def direction_3d(self) -> Vec3:
        """A vector of length 1 that points any way in space."""
        angle, z = 2 * math.pi * self._fraction(), 2 * self._fraction() - 1
        radius = math.sqrt(1 - z * z)
        return Vec3(radius * math.cos(angle), radius * math.sin(angle), z)
