"""What the API returns of models and their predictions."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from labctl.domain.records import Record
from labctl.domain.states import Origin


class Errors(Record):
    """Equations 29 to 32 of the SAR paper."""

    rmse: float
    mae: float
    ed: float
    r2: float | None  # undefined where the points all have one Qf


class ModelCard(Errors):
    """The errors are on a random tenth of the points, which neither tuning nor training saw."""

    kind: Literal["sar"] = "sar"
    origins: list[Origin]
    scoring_profile: str
    bounds: dict[str, tuple[float, float]]  # where that is the paper's, which takes them from the runs
    runs: list[int]
    code_version: str
    paper: bool  # it has the paper's four features and protocol
    carrier_hz: float
    working_band_hz: tuple[float, float]
    training_points: int
    test_points: int
    unseen_frequencies: Errors | None  # on a tenth of the swept signals, left out whole; None where there are too few
    features: list[str]  # that the trees take
    trees: int
    hyperparameters: dict[str, float]
    convergence: list[float]  # the best cross-validated RMSE after each NRBO iteration
    ranges: dict[str, dict[str, tuple[float, float]]]  # per signal, the extremes of each trained input
    bandwidths_hz: dict[str, list[float]]  # per signal, those that were swept


class Standing(Record):
    """A model's place among those that could replace each other."""

    model: int
    created_at: datetime
    active: bool
    pinned: bool
    default: bool  # it answers for its radar where no model is named
    excluded_runs: list[int] = []  # noqa: RUF012  # of its own; with any, it answers only when it is named
    replaced: int | None  # the model that was active before it
    decision: str  # why it did or did not become active


class Model(ModelCard, Standing):
    pass


class NetworkCard(Record):
    """An SCM-ANN network, which extrapolates RCS sweeps."""

    kind: Literal["rcs"] = "rcs"
    origins: list[Origin]
    runs: list[int]
    code_version: str
    sweeps: int
    test_sweeps: int
    test_error_db: float  # mean absolute, in the back-tests of the sweeps that took no part in training
    gtd_test_error_db: float  # of the scattering centres alone, on the same


class NetworkModel(NetworkCard, Standing):
    pass


AnyModel = Annotated[Model | NetworkModel, Field(discriminator="kind")]


class AlgorithmResult(Errors):
    name: str
    seconds: float  # to train
    unseen_frequencies: Errors | None


class Comparison(Record):
    """The SAR paper's Table 5."""

    runs: list[int]
    origins: list[Origin]
    scoring_profile: str
    paper: bool
    training_points: int
    test_points: int
    algorithms: list[AlgorithmResult]
    left_out: dict[str, str]  # algorithms that did not run, and why


class Prediction(Record):
    signal: str
    delta_f_hz: float
    overlap_hz: float
    isr_db: float
    period_s: float
    bandwidth_hz: float
    qf_predicted: float
    qf_low: float
    qf_high: float
    extrapolated: bool
    model: int
    model_origin: str
    scoring_profile: str


class PredictedTable(Record):
    csv: str
    rows: int
    extrapolated_rows: int
    model: int
    model_origin: str
