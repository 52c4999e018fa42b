"""What a fit counts as it goes through a batch's rows."""

from dataclasses import dataclass, field

import numpy as np

from tslm.arrays import Array, hashed
from tslm.models.regression.sample import Sample


@dataclass(frozen=True)
class Tally:
    """Each array has a number for each window, or one for all. `sums` are named as in `Statistics`."""

    level: Array | None = None  # taken off the response
    sums: dict[str, Array] = field(default_factory=dict)

    def after(self, sample: Sample, intercept: bool) -> tuple["Tally", Array]:
        """The tally with these rows too, and their target less the level."""
        level, target = self.level, sample.target()
        if intercept:
            # Taking off one of its own values makes a constant series fit exactly, and costs a large one no digits.
            if level is None:
                first = 0 if sample.used is None else sample.used.argmax(axis=1)
                level = target[np.arange(len(target)), first]
            target = target - level[:, None]
        hashes = hashed(sample.batch.steps)
        sums = {"rows": sample.sum_used(), "rows_hash": sample.sum_used(hashes)}
        if sample.evaluation.weights is not None:
            logs = np.log(sample.evaluation.weights)
            sums |= {"log_weights": sample.sum_used(logs), "weights_hash": sample.sum_used(logs * hashes)}
        return Tally(level, {name: each + self.sums.get(name, 0) for name, each in sums.items()}), target
