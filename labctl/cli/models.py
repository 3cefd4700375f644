"""Commands that train and use the predictor."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect, follow_training
from labctl.cli.output import Json
from labctl.domain.errors import InputError, LabctlError

if TYPE_CHECKING:
    from labctl.domain.records import Model, Prediction


def describe_model(model: Model) -> str:
    return (
        f"Model {model.model} ({' and '.join(model.origins)}), on {model.test_points} test points: "
        f"RMSE {model.rmse:.4f}, MAE {model.mae:.4f}, ED {model.ed:.4f}, R2 {_r2(model)}."
    )


def describe_prediction(prediction: Prediction) -> str:
    return (
        f"Qf {prediction.qf_predicted:.3f} (90% interval {prediction.qf_low:.3f} to {prediction.qf_high:.3f}), "
        f"from {prediction.model_origin} model {prediction.model}."
        + " This lies outside what the model was trained on."
        * prediction.extrapolated
    )


def _r2(model: Model) -> str:
    return "undefined" if model.r2 is None else f"{model.r2:.4f}"


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


def train(
    run: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="Runs to train on. By default, the latest and all like it.")
    ] = None,
    more_runs: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", hidden=True)] = None,
    mix: Annotated[bool, typer.Option("--mix", help="Pool runs that are not alike.")] = False,
    population: Annotated[int | None, typer.Option(help="NRBO's population (default 8).")] = None,
    iterations: Annotated[int | None, typer.Option(help="NRBO's iterations (default 9).")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of the search (default 0).")] = None,
    as_json: Json = False,
) -> None:
    """Train and register a model."""
    from labctl.domain.requests import TrainingRequest

    runs = [*(run or []), *(more_runs or [])]
    options = _given(runs=runs, mix=mix, population=population, iterations=iterations, seed=seed)
    request = TrainingRequest.parse(options, "train")
    with connect() as client:
        training = follow_training(client, client.train(request).id)
        if training.model is None:
            raise LabctlError(training.message)
        model = client.model(training.model)
    out.show(as_json, model, describe_model(model))


def models(as_json: Json = False) -> None:
    """List models."""
    with connect() as client:
        found = client.models()
    rows = [
        (m.model, "+".join(m.origins), m.training_points, f"{m.rmse:.4f}", _r2(m), ",".join(map(str, m.runs)))
        for m in found
    ]
    out.show(as_json, found, out.columns(("MODEL", "ORIGIN", "POINTS", "RMSE", "R2", "RUNS"), rows))


def predict(
    table: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV table of signals.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The CSV file to write.")
    ] = None,
    signal: Annotated[str | None, typer.Option(help="cw, noise or lfm.")] = None,
    frequency: Annotated[str | None, typer.Option(help='Such as "9.1 GHz".')] = None,
    bandwidth: Annotated[str | None, typer.Option(help='Such as "100 MHz". Not for cw.')] = None,
    delta_f: Annotated[str | None, typer.Option(help="The offset from the carrier, in place of --frequency.")] = None,
    overlap: Annotated[str | None, typer.Option(help="The width in the working band, in place of --bandwidth.")] = None,
    period: Annotated[str | None, typer.Option(help="For lfm, if the model has seen more than one.")] = None,
    isr_db: Annotated[str | None, typer.Option("--isr-db", "--isr", help="The interference-to-signal ratio.")] = None,
    model: Annotated[int | None, typer.Option(metavar="ID", help="By default, the latest.")] = None,
    as_json: Json = False,
) -> None:
    """Predict Qf for one signal, or for a table of them."""
    from labctl.domain.requests import Query

    fields = _given(
        signal=signal,
        frequency_hz=frequency,
        bandwidth_hz=bandwidth,
        delta_f_hz=delta_f,
        overlap_hz=overlap,
        isr_db=isr_db,
        period_s=period,
    )
    if table and output and not fields:
        out.check_output(output, ".csv", ".txt")
        with connect() as client:
            result = client.predict_table(table, model)
        output.write_text(result.csv, "utf-8", newline="")
        text = f"Wrote {result.rows} rows to {output}, from {result.model_origin} model {result.model}."
        text += f" {result.extrapolated_rows} lie outside what it was trained on." * bool(result.extrapolated_rows)
        out.show(as_json, result.model_dump(exclude={"csv"}) | {"output": output.resolve()}, text)
    elif fields and not (table or output):
        query = Query.parse(fields, "predict")
        _require_unit("--delta-f", delta_f, query.delta_f_hz)
        _require_unit("--overlap", overlap, query.overlap_hz)
        with connect() as client:
            [prediction] = client.predict([query], model)
        out.show(as_json, prediction, describe_prediction(prediction))
    else:
        raise InputError("give either --table and -o, or one signal with --signal, --frequency and --isr-db")


def _require_unit(option: str, text: str | None, value_hz: float | None) -> None:
    """A small bare number almost surely means MHz, and as Hz it would give a plausible wrong answer."""
    if text and value_hz and abs(value_hz) < 10e3 and "z" not in text.lower():
        raise InputError(f'{option}: {text} would be in Hz; give its unit, as in "{text} MHz"')
