import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import Image

from labctl.domain.errors import InputError
from labctl.sar import scenes
from labctl.sar.images import read_pixels

GREY = np.random.default_rng(0).integers(1, 256, (40, 30), np.uint8)
GREY[0, 0] = 255
AMPLITUDE = GREY / 255
DECIBELS = 20 * np.log10(AMPLITUDE) - 5
COLOUR = np.dstack([GREY] * 3)
I_AND_Q = np.array([np.cos(GREY * 1.0), np.sin(GREY * 1.0)]) * AMPLITUDE


def upright_by_exif(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(path, exif=exif)


WRITERS = {
    "grey.png": lambda path: Image.fromarray(GREY).save(path),
    "rgba.png": lambda path: Image.fromarray(COLOUR).convert("RGBA").save(path),
    "palette.png": lambda path: Image.fromarray(GREY).convert("P").save(path),
    "16-bit.png": lambda path: Image.fromarray(GREY.astype(np.uint16) * 200).save(path),
    "turned.png": upright_by_exif,
    "really-a-png.JPG": lambda path: Image.fromarray(GREY).save(path, "PNG"),
    "lzw.tif": lambda path: tifffile.imwrite(path, GREY.astype(np.uint16) * 9, compression="lzw", byteorder=">"),
    "rgb.tif": lambda path: tifffile.imwrite(path, COLOUR, photometric="rgb"),
    "white-is-zero.tif": lambda path: tifffile.imwrite(path, 255 - GREY, photometric="miniswhite"),
    "white-is-zero-16.tif": lambda path: tifffile.imwrite(path, ~GREY.astype(np.uint16), photometric="miniswhite"),
    "overflowed.npy": lambda path: np.save(path, np.where(np.arange(1200).reshape(40, 30), AMPLITUDE, np.inf)),
    "pages.tif": lambda path: tifffile.imwrite(path, np.stack([GREY, GREY[::-1]]), photometric="minisblack"),
    "db-bands.tif": lambda path: tifffile.imwrite(
        path, np.float32([DECIBELS, DECIBELS[::-1]]), photometric="minisblack", planarconfig="separate"
    ),
    "iq.tif": lambda path: tifffile.imwrite(path, np.int32(np.dstack(I_AND_Q) * 1e7), planarconfig="contig"),
    "iq-planes.tif": lambda path: tifffile.imwrite(path, I_AND_Q, planarconfig="separate"),
    "iq-pages.tif": lambda path: tifffile.imwrite(path, I_AND_Q),
    "iq.npy": lambda path: np.save(path, np.dstack(I_AND_Q)),
    "iq-planes.npy": lambda path: np.save(path, I_AND_Q),
    "amplitude-and-phase.tif": lambda path: tifffile.imwrite(path, [AMPLITUDE, I_AND_Q[0]], planarconfig="separate"),
    "tiny.npy": lambda path: np.save(path, AMPLITUDE * 1e-9),
    "db.npy": lambda path: np.save(path, DECIBELS),
    "complex.npy": lambda path: np.save(path, AMPLITUDE * np.exp(1j * GREY)),
    "channel.npy": lambda path: np.save(path, np.asfortranarray(AMPLITUDE)[..., None]),
}


def read(path, scale="auto", shape=GREY.shape):
    return scenes.from_file(path, path.name, scale, shape)


@pytest.mark.parametrize("name", WRITERS)
def test_one_picture_gives_one_scene_however_it_was_saved(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert read(tmp_path / name) == pytest.approx(AMPLITUDE, abs=1e-5)


@pytest.mark.parametrize(("scale", "pixels"), [("intensity", AMPLITUDE**2), ("db", DECIBELS + 80)])
def test_a_stated_scale_is_obeyed(tmp_path, scale, pixels):
    np.save(tmp_path / "scene.npy", pixels)
    assert read(tmp_path / "scene.npy", scale) == pytest.approx(AMPLITUDE, abs=1e-5)


@pytest.mark.parametrize("pixels", [AMPLITUDE, DECIBELS], ids=["amplitude", "db"])
@pytest.mark.parametrize("missing", [np.nan, -np.inf, -9999, -3.4e38, 0])
def test_a_border_of_missing_pixels_returns_no_echo(tmp_path, pixels, missing):
    np.save(tmp_path / "scene.npy", np.pad(pixels, 5, constant_values=missing))
    assert read(tmp_path / "scene.npy", shape=(50, 40)) == pytest.approx(np.pad(AMPLITUDE, 5), abs=1e-5)


@pytest.mark.parametrize(("dtype", "missing"), [(np.uint16, 65535), (np.float32, 3.4e38)])
def test_a_geotiffs_own_mark_for_missing_pixels_is_obeyed(tmp_path, dtype, missing):
    pixels = np.pad(GREY.astype(dtype), 5, constant_values=missing)
    tifffile.imwrite(tmp_path / "scene.tif", pixels, extratags=[(42113, "s", 0, str(missing), True)])
    assert read(tmp_path / "scene.tif", shape=(50, 40)) == pytest.approx(np.pad(AMPLITUDE, 5), abs=1e-5)


def test_decibels_stated_as_amplitude_are_refused(tmp_path):
    np.save(tmp_path / "scene.npy", DECIBELS + 6)
    with pytest.raises(InputError, match="is it in dB"):
        read(tmp_path / "scene.npy", "amplitude")


def test_any_size_is_stretched_with_rows_kept_as_rows(tmp_path):
    np.save(tmp_path / "ramp.npy", np.tile(np.linspace(0, 1, 1001)[:, None], (1, 7)))
    assert read(tmp_path / "ramp.npy", shape=(50, 20)) == pytest.approx(
        np.tile(np.arange(0.5, 50)[:, None] / 50, 20), abs=0.01
    )


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((9, 9)), "blank"),
        (np.full((9, 9), np.nan), "blank"),
        (AMPLITUDE - 0.5, "state its scale"),
        (np.ones(9), "rows x columns"),
        (np.array([["a", "b"], ["c", "d"]]), "rows x columns"),
        (np.array([[{}, {}], [{}, {}]]), "NPY file of numbers"),
    ],
)
def test_an_array_that_is_no_scene_is_refused_with_the_cause(tmp_path, array, cause):
    np.save(tmp_path / "scene.npy", array)
    with pytest.raises(InputError, match=f"scene.npy: .*{cause}"):
        read(tmp_path / "scene.npy")


@pytest.mark.parametrize("name", ["grey.png", "lzw.tif", "db.npy"])
@pytest.mark.parametrize("kept", [0, 3, 9, 100, 700])
def test_a_file_cut_short_is_refused_by_name(tmp_path, name, kept):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=name):
        read(path)


TIFF_LAYOUTS = [
    {"compression": compression} | layout
    for compression in (None, "lzw", "zlib", "packbits")
    for layout in ({}, {"rowsperstrip": 8}, {"tile": (16, 16)})
]


@pytest.mark.parametrize("layout", TIFF_LAYOUTS, ids=str)
def test_a_tiff_that_is_still_being_written_is_never_read_as_another_picture(tmp_path, layout):
    tifffile.imwrite(path := tmp_path / "radar.tif", GREY, **layout)
    whole = path.read_bytes()
    assert read(path) == pytest.approx(AMPLITUDE, abs=1e-5)
    for kept in range(0, len(whole), 37):
        path.write_bytes(whole[:kept])
        with pytest.raises(InputError, match=r"radar\.tif"):
            read(path)


@pytest.mark.parametrize("sizes", [lambda sizes: [0] * len(sizes), lambda sizes: [sizes[0] // 2, *sizes[1:]]])
def test_a_tiff_whose_strips_are_empty_or_short_is_refused(tmp_path, sizes):
    tifffile.imwrite(path := tmp_path / "radar.tif", GREY, compression="lzw", rowsperstrip=8)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        tiff.pages.first.tags["StripByteCounts"].overwrite(sizes(tiff.pages.first.databytecounts))
    with pytest.raises(InputError, match="damaged or cut short"):
        read(path)


def test_a_sparse_tiff_reads_with_its_absent_tile_dark(tmp_path):
    tiles = [GREY[:16, :16], None]
    tifffile.imwrite(path := tmp_path / "a.tif", iter(tiles), shape=(32, 16), dtype="u1", tile=(16, 16))
    assert read(path, shape=(32, 16)) == pytest.approx(np.vstack([AMPLITUDE[:16, :16], np.zeros((16, 16))]), abs=1e-5)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_upright_as_pillow_turns_a_png(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(GREY).save(tmp_path / "a.png", exif=exif)
    tifffile.imwrite(tmp_path / "a.tif", GREY, extratags=[(0x0112, "H", 1, orientation)])
    turned = read_pixels(tmp_path / "a.tif", "a.tif")
    assert np.array_equal(turned, read_pixels(tmp_path / "a.png", "a.png"))
    assert np.array_equal(turned, GREY) == (orientation == 1)


SHOWN = np.pad(np.ones((34, 24), bool), 3)
WHITE_BORDER, ALPHA = np.where(SHOWN, np.minimum(GREY, 254), 255), np.uint8(255) * SHOWN
RGBA = np.dstack([WHITE_BORDER] * 3 + [ALPHA])
TRANSPARENT = {
    "rgba.png": lambda path: Image.fromarray(RGBA).save(path),
    "grey-and-alpha.png": lambda path: Image.fromarray(RGBA[..., 2:]).save(path),
    "keyed.png": lambda path: Image.fromarray(WHITE_BORDER).save(path, transparency=255),
    "keyed-16-bit.png": lambda path: Image.fromarray(np.uint16(WHITE_BORDER)).save(path, transparency=255),
    "palette.png": lambda path: Image.fromarray(WHITE_BORDER).convert("P").save(path, transparency=255),
    "rgba.tif": lambda path: tifffile.imwrite(path, RGBA, photometric="rgb", extrasamples=["unassalpha"]),
    "grey-and-alpha.tif": lambda path: Image.fromarray(RGBA[..., 2:]).save(path),
    "rgba.npy": lambda path: np.save(path, RGBA),
}


@pytest.mark.parametrize("name", TRANSPARENT)
def test_a_transparent_border_is_missing_whatever_colour_lies_under_it(tmp_path, name):
    TRANSPARENT[name](tmp_path / name)
    assert np.array_equal(np.nan_to_num(read_pixels(tmp_path / name, name)), WHITE_BORDER * SHOWN)


def test_a_large_image_gives_the_scene_that_resizing_it_whole_would_in_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("labctl.sar.images._STRIP_PIXELS", 2**14)
    (picture := Image.fromarray(np.tile(GREY, (25, 40)))).save(tmp_path / "a.png", compress_level=1)
    whole = Image.fromarray(np.asarray(picture) / np.float32(255)).resize((30, 20), Image.Resampling.BILINEAR)
    read(tmp_path / "a.png")  # so that no import is counted
    tracemalloc.start()
    scene, (_, peak_bytes) = read(tmp_path / "a.png", shape=(20, 30)), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(scene, whole)
    assert peak_bytes < 2 * picture.width * picture.height
