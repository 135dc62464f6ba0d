import gzip
import io
import shutil
import struct
import zipfile
import zlib

import numpy as np
import polars as pl
import pytest
from PIL import Image

from bateia import InputError, images
from bateia.images import storage
from bateia.images.frames import Frame

GRADIENT = np.add.outer(np.arange(12) * 15, np.arange(8) * 10).astype(np.uint8)


def png(image=None):
    content = io.BytesIO()
    (image or Image.fromarray(GRADIENT)).save(content, "PNG")
    return content.getvalue()


def tree(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(png())
    return folder


def seen(tmp_path, image, name="a.png", **options):
    image.save(tmp_path / name, **options)
    return images.read(tmp_path / name).pixels(Frame(12, 8, 1)).values[0, ..., 0]


def idx(values):
    return bytes([0, 0, 8, values.ndim]) + struct.pack(f">{values.ndim}I", *values.shape) + values.tobytes()


@pytest.mark.parametrize(
    ("orientation", "stored"), [(3, GRADIENT[::-1, ::-1]), (6, np.rot90(GRADIENT)), (2, GRADIENT[:, ::-1])]
)
def test_exif_orientation_is_applied(tmp_path, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    upright = seen(tmp_path, Image.fromarray(stored), "a.jpg", exif=exif, quality=100)
    np.testing.assert_allclose(upright.astype(int), GRADIENT, atol=2)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bits_are_scaled(tmp_path, name):
    np.testing.assert_array_equal(seen(tmp_path, Image.fromarray(GRADIENT.astype(np.uint16) * 257), name), GRADIENT)


def test_twelve_bits_in_a_sixteen_bit_file_fill_the_range(tmp_path):
    Image.fromarray(GRADIENT.astype(np.uint16) * 16).save(tmp_path / "a.png")
    assert images.read(tmp_path).usual_form() == (12, 8, 1, 4095)


def test_floats_and_cmyk(tmp_path):
    np.testing.assert_array_equal(seen(tmp_path, Image.fromarray(GRADIENT / np.float32(255)), "a.tif"), GRADIENT)
    np.testing.assert_array_equal(seen(tmp_path, Image.fromarray(GRADIENT).convert("CMYK"), "b.tif"), GRADIENT)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_clear_background_stays_visible(tmp_path, mode, ink):
    drawing = Image.new("RGBA", (8, 12), (ink, ink, ink, 0))
    drawing.putpixel((2, 3), (ink, ink, ink, 255))
    pixels = seen(tmp_path, drawing.convert(mode))
    assert (pixels[3, 2], pixels[0, 0]) == (ink, 255 - ink)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["cat/1.png", "dog/deep/2.PNG"], [("cat", None), ("dog", None)]),
        (["a/b/test/dog/1.png", "a/b/train/cat/2.png"], [("dog", "test"), ("cat", "train")]),
        (["Training/cat/1.png", "valid/cat/2.png"], [("cat", "train"), ("cat", "validation")]),
        (["bus/1.png", "train/2.png"], [("bus", None), ("train", None)]),
        (["bus/x/1.png", "train/y/2.png"], [("bus", None), ("train", None)]),
        (["test/1.png", "train/cat/2.png"], [(None, "test"), ("cat", "train")]),
        (["cafe\u0301/1.png", "loose.png"], [("café", None), (None, None)]),
        (["set/cat/1.png", "set/dog/2.png", "set/preview.png"], [("cat", None), ("dog", None), (None, None)]),
        (["cover.png", "set/cat/1.png", "set/dog/2.png"], [(None, None), ("cat", None), ("dog", None)]),
    ],
)
def test_layouts_in_folders_and_zips(tmp_path, names, expected):
    folder = tree(tmp_path / "data", *names, "__MACOSX/cat/._1.png", "cat/.ipynb_checkpoints/1.png", "notes.txt")
    for data in (folder, shutil.make_archive(tmp_path / "data", "zip", folder)):
        found = images.read(data)
        assert found.index.select("label", "split").rows() == expected
        assert "3 files" in found.notes[0]


def test_linked_folders_are_followed_once(tmp_path):
    folder = tree(tmp_path / "data", "cat/1.png")
    (folder / "dog").symlink_to(tree(tmp_path / "elsewhere", "2.png"))
    (folder / "cat/loop").symlink_to(folder)
    assert images.read(folder).index["path"].to_list() == ["cat/1.png", "dog/2.png"]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nim/a.png,007\nim/é b.png,cão\n",
        "im/a.png,007\nim/é b.png,cão\n",
        "Classe;Arquivo;nota\r\n007;im\\a.png;x\r\n\r\ncão; im\\é b.png ;y\r\n".encode("cp1252"),
        "species\tphoto\n007\t{folder}/im/a.png\ncão\t{folder}/im/é b.png\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, save, text):
    tree(tmp_path, "im/a.png", "im/e\u0301 b.png")
    found = images.read(save(text.format(folder=tmp_path) if isinstance(text, str) else text))
    assert found.index["label"].to_list() == ["007", "cão"]
    assert found.index[0, "path"] == "im/a.png"
    assert not found.pixels(Frame(4, 4, 1)).faults


def test_a_table_without_a_header_loses_no_row(tmp_path, save):
    assert len(images.read(save("a.png,cat\nb.png,dog\n"))) == 2


def test_a_piped_table_without_a_header_names_the_option(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(b"a.png,cat\nb.png,dog\n"))))
    with pytest.raises(InputError, match="--no-header"):
        images.read("-")


def test_missing_labels_are_no_class(save):
    labels = ["none", "na", "n/a", "#N/A", "#REF!", "NA", ""]
    found = images.read(save("path,label\n" + "".join(f"{n}.png,{label}\n" for n, label in enumerate(labels))))
    assert found.index["label"].to_list() == ["none", "na", *[None] * 5]
    for missing in (["None", None], ["None", np.nan]):
        assert images.from_arrays(np.zeros((2, 4, 4), np.uint8), missing).index["label"].to_list() == ["None", None]


def test_a_class_called_na_is_never_lost_silently(save, tmp_path):
    found = images.read(save("path,label\nNA/a.png,NA\nb.png,NA\nEU/c.png,n/a\nEU/d.png,\nEU/e.png,EU\n"))
    assert found.index["label"].to_list() == ["NA", "NA", None, None, "EU"]
    assert "'NA' is a class" in found.notes[-2]
    assert "no label: 'n/a', on 1 image." in found.notes[-1]
    found = images.read(save("path,label\nDNA/a.png,NA\nNA.png,NA\nc.png,EU\n"))
    assert "no label: 'NA', on 2 images." in found.notes[-1]
    names = ["NA", "NULL", "nan"]
    for name in names:
        (tmp_path / "tree" / name).mkdir(parents=True)
        (tmp_path / "tree" / name / "a.png").write_bytes(png())
    assert images.read(tmp_path / "tree").index["label"].to_list() == names
    assert images.from_arrays(np.zeros((3, 4, 4), np.uint8), names).index["label"].to_list() == names


def test_a_class_written_with_and_without_a_point_is_one(save):
    found = images.read(save("path,label\na.png,1\nb.png,1.0\nc.png,01\nd.png,1.5\n"))
    assert found.index["label"].to_list() == ["1", "1", "01", "1.5"]


def test_faults_of_a_table_are_named(save):
    with pytest.raises(InputError, match=r"line 3.*'later' is not train"):
        images.read(save("path,label,split\na.png,cat,train\nb.png,dog,later\n"))
    with pytest.raises(InputError, match="--path"):
        images.read(save("a,b\n1,2\n"))
    with pytest.raises(InputError, match=r"a\.png: No such file"):
        images.train(save("path,label\na.png,cat\nb.png,dog\n"))


def test_unreadable_files_are_skipped_and_listed(bateia, shapes, tmp_path):
    folder = shutil.copytree(shapes, tmp_path / "data")
    (folder / "train/cross/cut.png").write_bytes((folder / "train/cross/000.png").read_bytes()[:120])
    (folder / "train/cross/page.jpg").write_text("<html>")
    (folder / "test/cross/empty.png").touch()
    tree(folder, "test/star/1.png", "train/loose.png")
    outcome = bateia("images", "train", folder, "--model", "softmax", "--epochs", 1, "--out", "out")
    assert "Skipped: 5 images" in outcome.err
    reasons = dict(pl.read_csv("out/skipped.csv").rows())
    assert "truncated" in reasons["train/cross/cut.png"]
    assert "'star' has no training images" in reasons["test/star/1.png"]
    assert reasons["train/loose.png"] == "no label"
    assert outcome.table["test_images"].sum() == 68


def test_labels_do_not_shift_when_a_split_lacks_a_class(shapes, tmp_path):
    folder = shutil.copytree(shapes, tmp_path / "data")
    shutil.rmtree(folder / "test/circle")
    result = images.train(folder, epochs=12)
    assert result.scores["test_images"].to_list() == [0, 15, 19, 15]
    assert result.test_accuracy > 0.9


def test_idx_files(tmp_path, save):
    pixels = np.stack([GRADIENT, GRADIENT + 1])
    save(gzip.compress(idx(pixels)), "train-images-idx3-ubyte.gz")
    save(idx(pixels), "train-images-idx3-ubyte")
    save(idx(np.uint8([3, 10])), "train-labels-idx1-ubyte")
    save(idx(pixels[1:]), "t10k-images.idx3-ubyte")
    save(gzip.compress(idx(np.uint8([3]))), "t10k-labels.idx1-ubyte.gz")
    found = images.read(tmp_path)
    assert found.index.select("label", "split").rows() == [("3", "train"), ("10", "train"), ("3", "test")]
    np.testing.assert_array_equal(found.source[..., 0], pixels[[0, 1, 1]])
    assert len(images.read(tmp_path / "t10k-images.idx3-ubyte")) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (idx(GRADIENT[None])[:-5], "truncated.*91 of the 96 bytes"),
        (idx(GRADIENT[None])[:9], "truncated.*header"),
        (gzip.compress(idx(GRADIENT[None]))[:-12], "truncated"),
        (idx(np.stack([GRADIENT] * 2)), "1 labels for 2 images"),
        (b"<html>Not found</html>", "not an IDX file"),
        (bytes([0, 0, 8, 3]) + struct.pack(">3I", 10**7, 1000, 1000), "GB"),
    ],
    ids=range(6),
)
def test_damaged_idx_files(tmp_path, save, content, message):
    save(content, "train-images-idx3-ubyte")
    save(idx(np.uint8([3])), "train-labels-idx1-ubyte")
    with pytest.raises(InputError, match=message):
        images.read(tmp_path)


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_pixel_bomb_is_refused(bateia, tmp_path, side):
    header = b"IHDR" + struct.pack(">2I5B", side, side, 8, 0, 0, 0, 0)
    bomb = png()[:12] + header + struct.pack(">I", zlib.crc32(header)) + png()[33:]
    (tree(tmp_path / "data", "a/1.png", "b/1.png") / "b/bomb.png").write_bytes(bomb)
    outcome = bateia("images", "train", "data")
    assert outcome.status == 2
    assert "bomb.png has over 89,000,000 pixels" in outcome.err


@pytest.mark.parametrize("entry", ["../a.png", "cat/../../a.png", "/cat/a.png", "C:\\a.png", "..\\a.png"])
def test_a_zip_entry_that_points_outside_is_refused(tmp_path, entry):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr(entry, png())
    with pytest.raises(InputError, match="points outside its folder"):
        images.read(tmp_path / "data.zip")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "has no files"),
        (["a.txt"], "no image among"),
        (["cat/1.png"], "only one class"),
        (["1.png"], "no labelled"),
    ],
)
def test_too_little_to_train_on(bateia, tmp_path, names, message):
    tree(tmp_path / "data", *names).mkdir(exist_ok=True)
    outcome = bateia("images", "train", "data")
    assert outcome.status == 2
    assert message in outcome.err


def test_data_larger_than_memory_streams_to_the_same_result(shapes, trained, monkeypatch):
    monkeypatch.setattr(storage, "MEMORY_BYTES", 1000)
    streamed = images.train(shapes, epochs=12)
    assert isinstance(streamed.best.pixels.values, np.memmap)
    np.testing.assert_array_equal(streamed.best.verdicts.probabilities, trained.best.verdicts.probabilities)
