import numpy as np
from PIL import Image

from labctl.domain.requests import CampaignRequest
from labctl.operations.submission import read_campaign, store_scene


def test_a_large_scene_is_read_outside_the_service_to_the_same_artefact(store, tmp_path, monkeypatch):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(40, 30), dtype="u1")).save(tmp_path / "a.png")
    fields = {"name": "a", "scene": "a.png", "sweep": [{"signal": "cw", "frequency": "9 GHz", "isr_db": 0}]}
    request = CampaignRequest(
        campaign=fields, files={"a.png": store.artefacts.put([(tmp_path / "a.png").read_bytes()])}
    )
    inputs = store_scene(store, campaign := read_campaign(store, request), request)
    monkeypatch.setattr("labctl.operations.submission.LARGE_SCENE_VALUES", 40 * 30 - 1)
    monkeypatch.delattr("labctl.sar.scenes.from_file")  # so this process cannot read it
    assert store_scene(store, campaign, request) == inputs
