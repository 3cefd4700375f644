"""Redraws docs/figures from the campaigns in examples: python -m benchmarks.paper_figures"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import EXAMPLES
from labctl.cli.connection import own_service
from labctl.client import Client
from labctl.home import Home
from labctl.operations.report.figures import qf_curves, svg
from labctl.sar.profile import RadarProfile
from labctl.store.store import Store

_FIGURES = EXAMPLES.parent / "docs" / "figures"


def _image(client: Client, run_id: int, index: int | None, scratch: Path) -> Image.Image:
    client.save_image(run_id, index, scratch / "image.png")
    with Image.open(scratch / "image.png") as image:
        return image.crop((0, 0, 320, 320))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, own_service(Home.at(Path(scratch)), "sim") as client:
        images = []
        for campaign in sorted(EXAMPLES.glob("figure*.toml")):
            run = client.wait(client.submit(campaign))
            points, against = client.points(run.id), "overlap_hz" if "overlap" in campaign.stem else "frequency_hz"
            columns = Store(Home(Path(scratch))).points.columns(run.id)
            clean = run.clean_qf or 0, run.clean_qf_spread or 0
            (_FIGURES / f"{campaign.stem}.svg").write_bytes(
                svg(qf_curves(columns, against, RadarProfile().working_band_hz, clean))
            )
            chosen = [p.index for p in points if against == "frequency_hz" and (p.delta_f_hz, p.isr_db) == (0, 15)]
            images += [_image(client, run.id, index, Path(scratch)) for index in chosen]
        images.insert(0, _image(client, run.id, None, Path(scratch)))
    strip = np.hstack([np.pad(image, ((0, 0), (0, 6)), constant_values=255) for image in map(np.asarray, images)])
    Image.fromarray(strip[:, :-6]).save(_FIGURES / "signals.png", optimize=True)


if __name__ == "__main__":
    main()
