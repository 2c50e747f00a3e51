"""The model to use for lists: signals that propose candidates, and a ranker that orders them."""

from factorscope.models.blend.model import Blend

__all__ = ["Blend"]
