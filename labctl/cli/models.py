"""Commands that train, compare and choose models."""

from pathlib import Path
from typing import Annotated

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect, follow_training
from labctl.cli.output import Json
from labctl.domain.errors import LabctlError
lazy from labctl.domain.models import AnyModel, Errors
lazy from labctl.domain.quantities import format_hz
lazy from labctl.domain.requests import ComparisonRequest, TrainingRequest

app = typer.Typer(no_args_is_help=True, help="Choose, pin, roll back and export models.")

ModelId = Annotated[int, typer.Argument(metavar="ID", min=1, help="The model.")]
Runs = Annotated[
    list[int] | None, typer.Option("--run", metavar="ID", help="Runs to use. By default, the latest and all like it.")
]
MoreRuns = Annotated[list[int] | None, typer.Argument(metavar="[ID]...", hidden=True)]
Mix = Annotated[bool, typer.Option("--mix", help="Pool runs that are not alike.")]
Paper = Annotated[bool, typer.Option("--paper", help="The paper's four features and its protocol.")]
Profile = Annotated[str | None, typer.Option(help="For another Qf: paper, or a name given to `rescore`.")]
Population = Annotated[int | None, typer.Option(help="NRBO's population (default 8, or the paper's 30).")]
Iterations = Annotated[int | None, typer.Option(help="NRBO's iterations (default 5, or the paper's 100).")]
Seed = Annotated[int, typer.Option(help="The seed of the search.")]


def describe_model(model: AnyModel) -> str:
    text = f"Model {model.model} ({' and '.join(model.origins)}), "
    if model.kind == "rcs":
        text += (
            f"from {model.sweeps} sweeps, on {model.test_sweeps} more: back-test error {model.test_error_db:.2f} dB, "
        )
        text += f"against {model.gtd_test_error_db:.2f} dB for the centres alone."
    else:
        text += f"on {model.test_points} test points: {_errors(model)}."
        text += f"\nOn unseen frequencies: {_errors(model.unseen_frequencies)}." if model.unseen_frequencies else ""
    return f"{text}\n{model.decision}"


def _state(model: AnyModel) -> str:
    words = ["pinned" if model.pinned else "active"] if model.active else []
    if model.default:
        words.append("default")
    if model.excluded_runs:
        words.append(f"run {model.excluded_runs[0]} excluded")
    return ", ".join(words)


def _radar(model: AnyModel) -> str:
    if model.kind != "sar":
        return ""
    return f"{format_hz(model.carrier_hz)} ({' to '.join(map(format_hz, model.working_band_hz))})"


def _errors(errors: Errors) -> str:
    return f"RMSE {errors.rmse:.4f}, MAE {errors.mae:.4f}, ED {errors.ed:.4f}, R2 {_figure(errors.r2)}"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def train(
    run: Runs = None,
    more_runs: MoreRuns = None,
    mix: Mix = False,
    paper: Paper = False,
    profile: Profile = None,
    population: Population = None,
    iterations: Iterations = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a model. It becomes the active one if it is no worse."""
    options = out.given(mix=mix, paper=paper, profile=profile, population=population, iterations=iterations, seed=seed)
    request = TrainingRequest.parse(options | {"runs": [*(run or []), *(more_runs or [])]}, "train")
    with connect() as client:
        training = follow_training(client, client.train(request).id)
        if training.model is None:
            raise LabctlError(training.message)
        model = client.model(training.model)
    out.show(as_json, model, describe_model(model))


def compare(
    run: Runs = None,
    more_runs: MoreRuns = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The report to write.")] = Path(
        "comparison.html"
    ),
    mix: Mix = False,
    paper: Paper = False,
    profile: Profile = None,
    population: Population = None,
    iterations: Iterations = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compare NRBO-XGBoost with DNN, LSTM, SVR and stock XGBoost, as the paper does."""
    options = out.given(mix=mix, paper=paper, profile=profile, population=population, iterations=iterations, seed=seed)
    request = ComparisonRequest.parse(options | {"runs": [*(run or []), *(more_runs or [])]}, "compare")
    out.check_output(output, ".html", ".htm")
    with connect() as client:
        if (job := follow_training(client, client.compare(request).id)).status != "finished":
            raise LabctlError(job.message)
        found = client.comparison(job.id)
        client.save_comparison(job.id, output)
    for name, reason in found.left_out.items():
        out.note(f"warning: {name} was left out: {reason}")
    rows = [
        (a.name, *map(_figure, (a.rmse, a.mae, a.ed, a.r2, getattr(a.unseen_frequencies, "rmse", None))))
        for a in found.algorithms
    ]
    table = out.columns(("ALGORITHM", "RMSE", "MAE", "ED", "R2", "UNSEEN RMSE"), rows)
    out.show(as_json, found.model_dump(mode="json") | {"report": output.resolve()}, f"{table}\nReport: {output}")


def models(as_json: Json = False) -> None:
    """List models."""
    with connect() as client:
        found, names = client.models(), {run.id: run.name for run in client.runs()}
    rows = [
        (
            m.model,
            m.kind,
            _state(m),
            _radar(m),
            "+".join(m.origins),
            *((m.training_points, _figure(m.rmse)) if m.kind == "sar" else (m.sweeps, f"{m.test_error_db:.2f} dB")),
            ",".join(map(str, m.runs)),
            names.get(m.runs[-1], ""),
        )
        for m in found
    ]
    out.show(
        as_json,
        found,
        out.columns(("MODEL", "KIND", "STATE", "RADAR", "ORIGIN", "POINTS", "ERROR", "RUNS", "LATEST RUN"), rows),
    )


@app.command()
def show(model_id: ModelId, as_json: Json = False) -> None:
    """Print a model's errors; with --json, its whole card."""
    with connect() as client:
        model = client.model(model_id)
    out.show(
        as_json,
        model,
        f"{describe_model(model)}\nIts runs are {model.runs}. It is now {_state(model) or 'not active'}.",
    )


@app.command()
def use(model_id: ModelId, as_json: Json = False) -> None:
    """Make a model the active one, until a retrained one is no worse. This also ends a pin."""
    with connect() as client:
        model = client.use_model(model_id)
        pinned = [m.model for m in client.models() if m.pinned and m.default and _radar(m) == _radar(model)]
    note = ""
    if model.excluded_runs:
        note = f" Its run {model.excluded_runs[0]} is excluded, so it answers only when it is named."
    elif pinned and model.kind == "sar":
        note = f" Model {pinned[0]}, of other runs, is pinned, so `predict` still takes that by default."
    out.show(as_json, model, f"Model {model_id} is active.{note}")


@app.command()
def pin(model_id: ModelId, as_json: Json = False) -> None:
    """Make a model the active one, whatever is trained later."""
    with connect() as client:
        out.show(as_json, client.use_model(model_id, pinned=True), f"Model {model_id} is active and pinned.")


@app.command()
def rollback(model_id: ModelId, as_json: Json = False) -> None:
    """Go back from an active model to the one that it replaced."""
    with connect() as client:
        model = client.roll_back(model_id)
    out.show(as_json, model, f"Model {model.model} is active again.")


@app.command()
def export(
    model_id: ModelId,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .json or .ubj file.")],
    as_json: Json = False,
) -> None:
    """Write a model in XGBoost's own format."""
    out.check_output(output, ".json", ".ubj")
    with connect() as client:
        client.save_model(model_id, output)
    out.show(as_json, {"model": model_id, "output": output.resolve()}, f"Wrote {output}")
