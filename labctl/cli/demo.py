"""The main job from end to end, with nothing to set up."""

import os
from pathlib import Path
from typing import Annotated

import typer

from labctl.cli.connection import follow_run, follow_training, own_service
from labctl.cli.models import describe_model
from labctl.cli.output import Json, show
from labctl.cli.prediction import describe_prediction
from labctl.domain.errors import LabctlError
lazy from labctl.domain.requests import Query
lazy from labctl.home import Home


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for its results.")] = Path("labctl-demo"),
    as_json: Json = False,
) -> None:
    """Sweep a simulated bench, train, predict, and write a report."""
    for name in ("LABCTL_DATABASE_URL", "LABCTL_DASK"):  # the lab's own
        os.environ.pop(name, None)
    home = Home.at(out)
    report, export = home.path / "report.html", home.path / "points.csv"
    with own_service(home, "sim") as client:
        run = follow_run(client, client.submit(Path(__file__).with_name("demo.toml"), "sim"))
        if run.training is None:
            raise LabctlError(f"the run was {run.message}" if run.status != "failed" else run.message)
        training = follow_training(client, run.training)
        if training.model is None:
            raise LabctlError(training.message)
        model = client.model(training.model)
        [prediction] = client.predict([Query(signal="noise", frequency_hz=9.1e9, bandwidth_hz=100e6, isr_db=12)])
        client.save_export(run.id, export)
        client.save_report(run.id, report)
    result = {"id": run.id, "points": run.points_done, "report": report, "export": export, "home": home.path}
    text = (
        f"Swept {run.points_done} points into {export}\n{describe_model(model)}\n"
        f"100 MHz of noise at 9.1 GHz and ISR 12 dB: {describe_prediction(prediction)}\nReport: {report}"
    )
    show(as_json, result | {"model": model, "prediction": prediction}, text)
