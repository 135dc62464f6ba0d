"""`bateia images`, and the options that its verbs share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import App, Parameter

app = App(name="images")

Activation = Literal["relu", "leaky", "prelu", "sigmoid", "tanh", "linear"]
BatchNorm = Annotated[bool | None, Parameter(negative="--no-batch-norm")]


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class Columns:
    path: str | None = None
    """A table's column of image files, by name or position from 1."""
    label: str | None = None
    """A table's column of classes."""


@Parameter(name="*", group="Network")
@dataclass(frozen=True, kw_only=True)
class Shape:
    size: str | None = None
    """The side to which images are brought, or height and width as 48x64."""
    fit: Literal["stretch", "crop"] | None = None
    """How images of another shape are fitted. Pretrained models crop the centre, and others stretch."""
    activation: Activation = "relu"
    """The activation of layers that name none."""
    batch_norm: BatchNorm = None
    """Batch normalisation before each activation. It is on for cnn and fast."""
    initialisation: Annotated[Literal["he", "gaussian"], Parameter(alias="--init")] = "he"
    """The first weights."""
    normalisation: Annotated[Literal["none", "mean", "zscore", "whiten"] | None, Parameter(alias="--normalize")] = None
    """What is done to pixels first. By default, zscore."""
    tune: Literal["head", "last", "all"] = "head"
    """What learns in a pretrained model: a linear head, also the last blocks, or everything."""
    blocks: int = 2
    """How many blocks learn under --tune last."""


@Parameter(name="*", group="Optimisation")
@dataclass(frozen=True, kw_only=True)
class Optimisation:
    optimiser: Annotated[list[str] | None, Parameter(alias="--optimizer")] = None
    """adam (the default), sgd, momentum, adagrad, adadelta or rmsprop. Several, as sgd,adam, are compared."""
    learning_rate: Annotated[float | None, Parameter(alias="--lr")] = None
    """The highest rate. Each optimiser has its own default."""
    schedule: Literal["one-cycle", "exponential", "constant"] = "one-cycle"
    """How the rate changes. Exponential decay ends at a hundredth."""
    batch_size: int | None = None
    """Images in a step."""


@Parameter(name="*", group="Regularisation")
@dataclass(frozen=True, kw_only=True)
class Regularisation:
    augment: list[str] | None = None
    """Any of crop, flip, noise and colour, as crop,flip; or none. By default, crop in longer runs."""
    l2: Annotated[float, Parameter(name="--l2")] = 0.0
    """The weight of the L2 penalty."""
    weight_decay: float | None = None
    """Decay apart from the gradient, as in AdamW. By default 0.05 with adam, else 0."""
    dropout: float = 0.0
    """The share of a dense layer's inputs that is dropped."""
    label_smoothing: float | None = None
    """The share of each label that is spread over all classes. By default 0.1, or 0 for softmax."""
    class_weights: list[str] | None = None
    """`balanced`, or weights such as cat=2,dog=1."""
    adversarial: float = 0.0
    """Train on images attacked by PGD at this strength, such as 0.1, where pixels run from 0 to 1."""
