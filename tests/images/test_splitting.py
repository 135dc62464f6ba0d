import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bateia import InputError, images
from bateia.images.duplicates import LEAST_CORRELATION, clusters, similar_pairs
from bateia.images.frames import Frame
from bateia.images.splitting import split


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(20, 220, (count, 16, 16), dtype=np.uint8)


def sides_of(pixels, labels, groups=None, seed=0):
    return split(images.from_arrays(pixels, labels, groups=groups).pixels(Frame(16, 16, 1)), 0.2, seed)


def test_the_search_finds_what_comparing_all_pairs_finds():
    pixels = noise(3000)
    pixels[2500:] = pixels[:500] + np.random.default_rng(1).integers(12, size=(500, 16, 16))
    found = similar_pairs(images.from_arrays(pixels).pixels(Frame(16, 16, 1)), np.arange(3000))
    expected = np.argwhere(np.triu(np.corrcoef(pixels.reshape(3000, -1)), 1) >= LEAST_CORRELATION)
    assert len(expected) == 500
    assert set(map(tuple, found)) <= set(map(tuple, expected))
    assert len(found) >= 495


def test_clusters_are_connected_components():
    pairs = np.random.default_rng(0).integers(300, size=(220, 2))
    expected = connected_components(coo_array((np.ones(220), tuple(pairs.T)), shape=(300, 300)), directed=False)[1]
    found = clusters(300, pairs)
    np.testing.assert_array_equal(found[:, None] == found, expected[:, None] == expected)


@pytest.mark.parametrize("seed", range(3))
def test_duplicates_and_groups_stay_on_one_side(seed):
    pixels, labels, groups = noise(200), np.arange(200) % 2, np.arange(200) // 4
    pixels[100::8] = pixels[:100:8] + 9
    sides = sides_of(pixels, labels, groups, seed)
    side = np.zeros(200, int)
    side[sides.validation], side[sides.test] = 1, 2
    assert len(sides.training) + len(sides.validation) + len(sides.test) == 200
    assert (side.reshape(-1, 4) == side[::4, None]).all()
    assert (side[100::8] == side[:100:8]).all()
    assert 34 <= len(sides.test) <= 46


def test_each_class_gives_its_share_and_keeps_an_image():
    sides = sides_of(noise(121), ["10"] * 100 + ["9"] * 20 + ["rare"])
    assert sides.classes == ["9", "10", "rare"]
    assert sides.counts(sides.test).tolist() == [4, 20, 0]
    assert sides.counts(sides.training)[2] == 1


def test_images_from_a_fixed_camera_can_still_be_split():
    sides = sides_of(noise(1) + noise(100, 1) // 40, np.arange(100) % 2)
    assert len(sides.test) == 20
    assert "fixed camera" in sides.notes[0]


def test_one_group_for_each_class_cannot_be_split():
    with pytest.raises(InputError, match="--test-share 0"):
        sides_of(noise(20), np.arange(20) % 2, np.arange(20) % 2)


def test_groups_come_from_names_folders_or_a_column(tmp_path, save):
    (tmp_path / "data/a/slide").mkdir(parents=True)
    Image.new("L", (4, 4)).save(tmp_path / "data/a/slide/p7_1.png")
    (tmp_path / "data/b/other").mkdir(parents=True)
    Image.new("L", (4, 4)).save(tmp_path / "data/b/other/p8_1.png")
    assert images.read(tmp_path / "data", group="folder").index["group"].to_list() == ["slide", "other"]
    assert images.read(tmp_path / "data", group=r"p(\d+)_").index["group"].to_list() == ["7", "8"]
    assert images.read(save("file,kind,who\na.png,x,07\n"), group="who").index.row(0)[1:4] == ("x", None, "07")
    with pytest.raises(InputError, match="finds no group"):
        images.read(tmp_path / "data", group="specimen")


def test_real_photographs_match_their_own_copies_only(data, tmp_path):
    flowers = images.read(data / "images/flowers.zip")
    for number in range(40):
        content = flowers.source[37 * number]()
        (tmp_path / f"a{number:02}.jpg").write_bytes(content)
        copy = ImageEnhance.Brightness(Image.open(io.BytesIO(content))).enhance(0.85)
        copy.resize((copy.width * 2 // 3, copy.height * 2 // 3)).save(tmp_path / f"b{number:02}.jpg", quality=40)
    found = similar_pairs(images.read(tmp_path).pixels(Frame(140, 140, 3, "crop")), np.arange(80))
    assert (found[:, 1] - found[:, 0] == 40).all()
    assert len(found) >= 38
