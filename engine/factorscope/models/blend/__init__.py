"""The model to use for lists: its parts, and how much each of them counts."""

from factorscope.models.blend.model import Blend

__all__ = ["Blend"]
