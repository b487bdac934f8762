"""What playouts show, and how far that should move the guide's opinion."""

from typing import NamedTuple

import numpy as np

from mattazza_env.engine.layout import Array

_WORTH_OF_A_LOGIT = 0.001
"""Before any playout, a card that the guide plays e times as often is expected to win this much more."""
_GUIDE_ERROR = 0.025
"""The standard deviation of that expectation."""
_PRIOR_SPREAD = 0.1
"""Each variance counts one imaginary deal this far from the mean, so that a few that happen to agree prove little."""


class Evidence(NamedTuple):
    values: Array
    """[cards, deals]: chances of winning the match."""
    weights: Array
    exact: bool
    """Whether these are all the deals that fit the view."""

    def chances(self) -> tuple[Array, Array]:
        """Each card's chance of winning, and its standard error."""
        means, variances = self._moments(self.values)
        return means.clip(0, 1), np.sqrt(variances).clip(max=0.5)

    def leads(self) -> tuple[Array, Array]:
        """Each card's lead over the first, deal by deal, and its standard error."""
        means, variances = self._moments(self.values - self.values[0])
        return means, np.sqrt(variances)

    def gains(self, preferences: Array) -> tuple[Array, Array]:
        """Each card's lead over the first, and its standard deviation: the normal posterior from the guide's prior.

        The cards are compared deal by deal, so the luck of the deals mostly cancels.
        """
        found, noise = self._moments(self.values - self.values[0])
        expected = _WORTH_OF_A_LOGIT * np.log(preferences.clip(min=1e-30) / max(preferences[0], 1e-30))
        trust = _GUIDE_ERROR**2 / (_GUIDE_ERROR**2 + noise)
        doubts = np.sqrt(trust * noise)
        doubts[0] = 0
        return expected + trust * (found - expected) + 1e-9 * expected, doubts

    def _moments(self, values: Array) -> tuple[Array, Array]:
        shares = self.weights / self.weights.sum()
        means, concentration = values @ shares, shares @ shares
        if self.exact:
            return means, np.zeros(len(values))
        return means, (values - means[:, None]) ** 2 @ shares**2 + (_PRIOR_SPREAD * concentration) ** 2
