"""Scoring and focusing the user's own files, which needs no service."""

from pathlib import Path

import numpy as np
import tifffile

from labctl.domain.choices import Scale, output_suffix
from labctl.domain.errors import InputError
from labctl.sar.images import Pixels, png_bytes, read_npy, read_pixels, resolve_scale, to_amplitude
from labctl.scoring.grey import GreyScale
from labctl.scoring.quality import Comparison, Scorer
lazy from labctl.sar.focus import focus_block
lazy from labctl.sar.profile import RadarProfile


def score_files(reference_path: Path, image_path: Path, scale: Scale, register: bool = True) -> Comparison:
    reference, image = (read_pixels(path, path.name) for path in (reference_path, image_path))
    if (reference.dtype == np.uint8) != (image.dtype == np.uint8) and not _on_grey_scale(reference, image):
        raise InputError(
            f"{reference_path.name} holds {reference.dtype} and {image_path.name} holds {image.dtype}, "
            "so their levels cannot be compared; save both the same way"
        )
    if np.uint8 in (reference.dtype, image.dtype):
        return Scorer(reference.astype(np.uint8), register=register)(image.astype(np.uint8))
    # Interference can lift an image in dB above 0, so the reference decides for both.
    scale = resolve_scale(reference, scale, reference_path.name)
    scorer = Scorer(to_amplitude(reference, scale, reference_path.name), register=register)
    return scorer(to_amplitude(image, scale, image_path.name))


def _on_grey_scale(*images: Pixels) -> bool:
    """Whether these are 8-bit images, though perhaps saved in a wider type."""
    return all(image.min() >= 0 and 1 < image.max() <= 255 and (image == np.rint(image)).all() for image in images)


def focus_file(raw_path: Path, radar_path: Path | None, output: Path) -> tuple[int, int]:
    """Write the complex image to .npy, its amplitude to .tif, or its grey to .png. Returns its shape."""
    suffix = output_suffix(output, ".npy", ".png", ".tif", ".tiff")
    if output.exists() and output.samefile(raw_path):
        raise InputError(f"{output.name}: the image would overwrite the raw data")
    image = focus_block(
        read_npy(raw_path, raw_path.name), RadarProfile.read(radar_path) if radar_path else RadarProfile()
    )
    if not image.any():
        raise InputError(f"{raw_path.name}: holds only zeros")
    if suffix == ".npy":
        with output.open("wb") as file:  # given a name, NumPy would add .npy to one that ends in .NPY
            np.save(file, image)
    elif suffix == ".png":
        output.write_bytes(png_bytes(GreyScale.of(amplitude := np.abs(image))(amplitude)))
    else:
        tifffile.imwrite(output, np.abs(image))
    return image.shape[0], image.shape[1]
