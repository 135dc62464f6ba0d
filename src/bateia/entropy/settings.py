"""The options of a fit, checked once."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, TypeAlias, get_args

from bateia.core.errors import InputError, require_choice
from bateia.entropy.samples import positive

Location: TypeAlias = Literal["auto", "mean", "median", "mode"]
Solver: TypeAlias = Literal["bfgs", "gradient"]
CriterionName: TypeAlias = Literal["entropy", "correntropy"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The parameters of `MEERegressor`, with None for 'auto'."""

    criterion: CriterionName = "entropy"
    bandwidth: float | None = None
    order: float | None = None
    fit_intercept: bool = True
    location: Location = "auto"
    solver: Solver = "bfgs"
    learning_rate: float | None = None
    max_iter: int = 1000
    tol: float = 0.01
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("criterion", CriterionName), ("location", Location), ("solver", Solver)):
            require_choice(getattr(self, name), get_args(choices), name)
        for name in ("bandwidth", "learning_rate"):
            if getattr(self, name) is not None:
                positive(getattr(self, name), name)
        if self.order is not None and not (isinstance(self.order, Real) and 1 < self.order <= 2):
            raise InputError(f"order cannot be {self.order!r}. Give a number above 1 and at most 2, or 'auto'.")
        if not (isinstance(self.tol, Real) and self.tol >= 0):
            raise InputError(f"tol cannot be {self.tol!r}. Give a number from 0.")
        for name, least in (("max_iter", 1), ("seed", 0)):
            if not (isinstance(value := getattr(self, name), Integral) and int(value) >= least):
                raise InputError(f"{name} cannot be {value!r}. Give a whole number from {least}.")

    @property
    def has_free_level(self) -> bool:
        """Entropy ignores a shift of the residuals, whether or not an intercept is wanted."""
        return self.fit_intercept or self.criterion == "entropy"
