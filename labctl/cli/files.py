"""Commands that work on the user's own files, with no service."""

from pathlib import Path
from typing import Annotated

import typer

from labctl.cli.output import Json, show
from labctl.domain.choices import Scale
lazy from labctl.operations.image_files import focus_file, score_files
lazy from labctl.scoring.quality import DEFAULT_PROFILE


def score(
    reference: Annotated[Path, typer.Argument(help="The clean image: PNG, JPEG, TIFF or NPY.")],
    image: Annotated[Path, typer.Argument(help="The disturbed image.")],
    scale: Annotated[
        Scale,
        typer.Option(help="What the pixels hold, unless they are 8-bit."),
    ] = "auto",
    register: Annotated[bool, typer.Option(help="Undo a shift of the image, where it is clear.")] = True,
    as_json: Json = False,
) -> None:
    """Score an image against a reference."""
    compared = score_files(reference, image, scale, register)
    qf, (rows, columns) = DEFAULT_PROFILE.qf(metrics := compared.metrics), compared.shift or (None, None)
    text = f"Qf {qf:.4f}  PCC {metrics.pcc:.4f}  SSIM {metrics.ssim:.4f}  PSNR {metrics.psnr_db:.2f} dB"
    text += f"  Peak loss {compared.peak_loss_db:z.2f} dB"
    text += f"\nA shift of {rows} rows and {columns} columns was undone." if rows or columns else ""
    text += "\nThe image looks autoscaled, so Qf is not that of a fixed gain." if compared.autoscaled else ""
    show(as_json, vars(metrics) | {"qf": qf, "scoring_profile": DEFAULT_PROFILE.name} | compared.observed, text)


def focus(
    raw: Annotated[Path, typer.Argument(help="An NPY file of complex pulses x samples.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help=".npy (complex), .tif (amplitude) or .png (grey).")
    ],
    radar: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The radar profile. By default, the paper's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Focus a block of raw echoes by chirp scaling."""
    rows, columns = focus_file(raw, radar, output)
    show(as_json, {"output": output.resolve(), "rows": rows, "columns": columns}, f"Wrote {output}, {rows} x {columns}")
