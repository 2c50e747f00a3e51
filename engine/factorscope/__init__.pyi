from .errors import FactorscopeError as FactorscopeError
from .ratings import Ratings as Ratings
