"""`bateia table`, and the options that its verbs share."""

from dataclasses import dataclass

from cyclopts import App, Parameter

app = App(name="table", help="Tables: explaining and predicting a column from the others.")


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class Columns:
    features: list[str] | None = None
    """Columns and terms with commas between, such as `age,age^2,log(income),age:region`. A `.` stands for every
    usable column, which is the default."""
    exclude: list[str] | None = None
    """Columns to leave out."""
    categories: list[str] | None = None
    """Columns of numbers to treat as categories. Columns of text always are."""
    label: str | None = None
    """The column that names the rows."""
    weights: str | None = None
    """A column of relative weights."""
