"""The two-tower model: what its user tower reads, its batches, its gradients, and the model itself."""

from factorscope.models.tower.model import TwoTower

__all__ = ["TwoTower"]
