"""Rules that make a logical plan cheaper without changing its answer."""

from catalyst.optimizer.batches import Optimizer
from catalyst.optimizer.estimates import Estimator

__all__ = ["Estimator", "Optimizer"]
