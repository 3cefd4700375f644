"""Users' image files (PNG, JPEG, TIFF, NPY) as amplitude."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from labctl.domain.choices import Scale
from labctl.domain.errors import InputError

Pixels = NDArray[Any]

MAX_PIXELS = 500_000_000  # a whole Sentinel-1 ground-range product has about 430 million
_NO_DATA_BELOW = -900  # -999, -9999, -32768 and the lowest float all mark missing pixels
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_PLAIN_TIFFS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE, tifffile.PHOTOMETRIC.RGB)
Image.MAX_IMAGE_PIXELS = None  # the size is checked here, before any pixel is read


def read_pixels(path: Path, name: str) -> Pixels:
    """One band, as stored: colour becomes grey, complex becomes magnitude, and other bands and pages are left out."""
    with path.open("rb") as file:
        magic = file.read(6)
    reader = _read_npy if magic == b"\x93NUMPY" else _read_tiff if magic[:2] in (b"II", b"MM") else _read_picture
    try:
        pixels = reader(path, name)
    except UnidentifiedImageError:
        raise InputError(f"{name}: is not a PNG, JPEG, TIFF or NPY image") from None
    except InputError:
        raise
    except Exception as error:  # the decoders raise a dozen kinds
        raise InputError(f"{name}: cannot be read; it may be damaged or cut short ({error})") from None
    if pixels.ndim != 2 or pixels.dtype.kind not in "buifc" or not pixels.size:
        raise InputError(f"{name}: must be rows x columns of numbers; it is {pixels.dtype} {pixels.shape}")
    return np.abs(pixels) if pixels.dtype.kind == "c" else pixels


def read_npy(path: Path, name: str) -> Pixels:
    """The array, mapped and not yet read."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{name}: is not a whole NPY file of numbers ({error})") from None


def _read_npy(path: Path, name: str) -> Pixels:
    array = np.squeeze(read_npy(path, name))
    _check_size(array.shape, name)
    return _luma(array) if array.ndim == 3 and array.shape[2] in (3, 4) else np.array(array)


def _read_tiff(path: Path, name: str) -> Pixels:
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        _check_size((page.imagelength, page.imagewidth), name)
        _check_segments(page, tiff.filehandle.size)
        if page.photometric not in _PLAIN_TIFFS:
            return _read_picture(path, name)
        pixels = _unpadded(page)
        if "S" in page.axes:
            bands = np.moveaxis(pixels, page.axes.index("S"), -1)
            pixels = _luma(bands) if page.photometric == tifffile.PHOTOMETRIC.RGB else bands[..., 0]
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
            pixels = ~pixels
        if (missing := pixels == float(page.tags.valueof("GDAL_NODATA", "nan"))).any():
            pixels = np.where(missing, np.uint8(0) if pixels.dtype == np.uint8 else np.float32(np.nan), pixels)
        return pixels


def _check_segments(page: tifffile.TiffPage, file_bytes: int) -> None:
    """tifffile fills in the strips or tiles that a file lacks, so a half-written image would be scored."""
    offsets, sizes = page.dataoffsets, page.databytecounts
    if not (any(offsets) and any(sizes)):  # some may be empty, in a sparse file
        raise ValueError("it holds no pixels")
    if page.is_contiguous:  # tifffile itself refuses a short one
        return
    if (
        min(len(offsets), len(sizes)) < math.prod(page.chunked)
        or max(map(sum, zip(offsets, sizes, strict=False))) > file_bytes
    ):
        raise ValueError("some of its strips or tiles are missing")


def _unpadded(page: tifffile.TiffPage) -> Pixels:
    """tifffile also pads a strip or tile that decodes short. Only then does the value that it pads with matter."""
    pixels = page.asarray()
    if not page.is_contiguous and all(page.databytecounts):
        with_other_padding = page.asarray(fillvalue=0 if page.nodata else 1)
        if not np.array_equal(pixels, with_other_padding, equal_nan=True):
            raise ValueError("a strip or tile of it ends early")
    return pixels


def _read_picture(path: Path, name: str) -> Pixels:
    with Image.open(path, formats=["PNG", "JPEG", "BMP", "TIFF"]) as picture:
        _check_size(picture.size, name)
        upright = ImageOps.exif_transpose(picture)
        return np.asarray(upright if upright.mode[0] in "IF" else upright.convert("L"))


def _luma(bands: Pixels) -> Pixels:
    grey: Pixels = bands[..., :3] @ _LUMA
    return np.rint(grey).astype(bands.dtype) if bands.dtype.kind in "ui" else grey


def _check_size(shape: tuple[int, ...], name: str) -> None:
    if math.prod(shape) > MAX_PIXELS:
        raise InputError(f"{name}: has {math.prod(shape):,} pixels, past the limit of {MAX_PIXELS:,}; crop it")


def _valid(pixels: Pixels) -> NDArray[np.bool_]:
    return np.isfinite(pixels) & (pixels > np.float32(_NO_DATA_BELOW))


def resolve_scale(pixels: Pixels, scale: Scale, name: str) -> Scale:
    """Settle "auto". Amplitude is never negative, and calibrated backscatter in dB nearly always is."""
    if scale != "auto":
        return scale
    # Products in dB often have a border of zeros, which says nothing either way.
    valid = _valid(pixels)
    negative, positive = np.count_nonzero(valid & (pixels < 0)), np.count_nonzero(valid & (pixels > 0))
    if not negative:
        return "amplitude"
    if negative > 2 * positive:
        return "db"
    raise InputError(
        f"{name}: {negative:,} pixels are negative and {positive:,} positive, so it may be in dB or not; "
        'state its scale as "db", "amplitude" or "intensity"'
    )


def to_amplitude(pixels: Pixels, scale: Scale, name: str) -> NDArray[np.float32]:
    """Linear amplitude, with 0 for missing pixels."""
    scale = resolve_scale(pixels, scale, name)
    if not (valid := _valid(pixels)).any():
        raise InputError(f"{name}: is blank: every pixel is NaN, infinite or marked as missing")
    values = np.where(valid, pixels, np.float32(-np.inf)).astype(np.float32, copy=False)
    values[pixels == np.inf] = values.max()  # an overflow is the brightest pixel, not a missing one
    if scale == "db":
        if values.max() > 200:
            raise InputError(f"{name}: reaches {values.max():g}, which cannot be decibels")
        edges = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
        if np.count_nonzero(edges == 0) > edges.size / 10 and np.median(values[values != 0][::7]) < -3:
            values[values == 0] = -np.inf  # a border of zeros, not a frame of bright targets
        return np.power(np.float32(10), values / 20)
    if np.count_nonzero(valid & (pixels < 0)) > 2 * np.count_nonzero(values > 0):
        raise InputError(f"{name}: is mostly negative, so it cannot be {scale}; is it in dB?")
    np.maximum(values, 0, out=values)
    return np.sqrt(values) if scale == "intensity" else values


class ImageSet:
    """Brings the images of one radar to amplitude alike. 8-bit ones stay as they are."""

    def __init__(self, scale: Scale) -> None:
        self._scale = scale

    def amplitude(self, pixels: Pixels, name: str) -> Pixels:
        """Interference can lift an image in dB above 0, so the first, a clean one, decides the scale for all."""
        if pixels.dtype == np.uint8:
            return pixels
        if not np.isfinite(pixels).any():
            return np.zeros(pixels.shape, np.float32)
        self._scale = resolve_scale(pixels, self._scale, name)
        return to_amplitude(pixels, self._scale, name)


def png_bytes(grey: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(grey).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
