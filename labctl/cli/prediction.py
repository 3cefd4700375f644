"""The command that uses the predictor."""

from pathlib import Path
from typing import Annotated

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect
from labctl.cli.imports import Encoding
from labctl.cli.output import Json
from labctl.domain.choices import LEAST_LIKELY_HZ
from labctl.domain.errors import InputError
lazy from labctl.domain.models import Prediction
lazy from labctl.domain.requests import Query


def describe_prediction(prediction: Prediction) -> str:
    return (
        f"Qf {prediction.qf_predicted:.3f} (90% interval {prediction.qf_low:.3f} to {prediction.qf_high:.3f}), "
        f"from {prediction.model_origin} model {prediction.model}."
        + " This lies outside what the model was trained on."
        * prediction.extrapolated
    )


def predict(
    table: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV or XLSX table of signals.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The CSV file to write.")
    ] = None,
    encoding: Encoding = "utf-8",
    signal: Annotated[str | None, typer.Option(help="cw, noise or lfm.")] = None,
    frequency: Annotated[str | None, typer.Option(help='Such as "9.1 GHz".')] = None,
    bandwidth: Annotated[str | None, typer.Option(help='Such as "100 MHz". Not for cw.')] = None,
    delta_f: Annotated[str | None, typer.Option(help="The offset from the carrier, in place of --frequency.")] = None,
    overlap: Annotated[str | None, typer.Option(help="The width in the working band, in place of --bandwidth.")] = None,
    period: Annotated[str | None, typer.Option(help="For lfm, if the model has seen more than one.")] = None,
    isr_db: Annotated[str | None, typer.Option("--isr-db", "--isr", help="The interference-to-signal ratio.")] = None,
    model: Annotated[int | None, typer.Option(metavar="ID", help="By default, that of the frequency's radar.")] = None,
    features: Annotated[bool, typer.Option("--features", help="Add what the model's exported trees take.")] = False,
    as_json: Json = False,
) -> None:
    """Predict Qf for one signal, or for a table of them."""
    fields = out.given(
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
            result = client.predict_table(table, model, features=features, encoding=encoding)
        output.write_text(result.csv, "utf-8", newline="")
        text = f"Wrote {result.rows} rows to {output}, from {result.model_origin} model {result.model}."
        text += f" {result.extrapolated_rows} lie outside what it was trained on." * bool(result.extrapolated_rows)
        out.show(as_json, result.model_dump(exclude={"csv"}) | {"output": output.resolve()}, text)
    elif fields and not (table or output or features):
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
    if text and value_hz and abs(value_hz) < LEAST_LIKELY_HZ and "z" not in text.lower():
        raise InputError(f'{option}: {text} would be in Hz; give its unit, as in "{text} MHz"')
