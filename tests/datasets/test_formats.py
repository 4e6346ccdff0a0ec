import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from aamtrack import AamtrackError
from aamtrack.datasets import load_dataset, read_labels, read_shape
from aamtrack.datasets.text_formats import read_triangles

WIDTH, HEIGHT = 200, 100
SHAPE = np.array([[20.0, 10], [150, 25], [120, 80], [40, 70]])


def pts(shape):
    return f"version: 1\nn_points: {len(shape)}\n{{\n" + "".join(f"{x + 1} {y + 1}\n" for x, y in shape) + "}\n"


def asf(shape):
    n = len(shape)
    rows = [f"0\t0\t{x / WIDTH}\t{y / HEIGHT}\t{i}\t{(i - 1) % n}\t{(i + 1) % n}\n" for i, (x, y) in enumerate(shape)]
    return f"# number of model points\n{n}\n#\n{''.join(rows)}# host image\na.bmp\n"


def tps(shape):
    return f"LM={len(shape)}\n" + "".join(f"{x} {HEIGHT - y}\n" for x, y in shape) + "IMAGE=a.png\nID=0\nSCALE=0.01\n"


def ljson(shape):
    return json.dumps({"version": 3, "groups": {"all": {"landmarks": {"points": shape[:, ::-1].tolist()}}}})


def xml(shape):
    parts = "".join(sorted(f"<part name='{i}' x='{x}' y='{y}'/>" for i, (x, y) in enumerate(shape)))
    boxes = f"<box>{parts}</box><box/><box ignore='1'>{parts}</box>"
    return f"<dataset><images><image file='a.png'>{boxes}</image></images></dataset>"


WRITERS = [pts, asf, tps, ljson, xml]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    cv2.imwrite(str(folder / "a.png"), np.zeros((HEIGHT, WIDTH), np.uint8))

    def read(suffix, text, group=None):
        (folder / f"a.{suffix}").write_bytes(text.encode())
        return read_shape(folder / f"a.{suffix}", group)

    return read


@pytest.mark.parametrize("write", WRITERS)
@given(seed=st.integers(0, 999), count=st.integers(5, 30))
def test_each_format_is_read_in_its_own_convention(read, write, seed, count):
    shape = np.random.default_rng(seed).uniform(0, (WIDTH - 1, HEIGHT - 1), (count, 2))
    np.testing.assert_allclose(read(write.__name__, write(shape)), shape, atol=1e-9)


@pytest.mark.parametrize("write", WRITERS)
@given(at=st.floats(0, 1), cut=st.integers(0, 30), junk=st.text('0-e9{}[]=,. \n\0é"<', max_size=4))
def test_a_damaged_file_is_read_or_refused_by_name(read, write, at, cut, junk):
    text = write(SHAPE)
    at = int(at * len(text))
    try:
        shape = read(write.__name__, text[:at] + junk + text[at + cut :])
    except AamtrackError as error:
        assert f"a.{write.__name__}" in str(error) and "\n" not in str(error)
    else:
        assert np.isfinite(shape).all()


@pytest.mark.parametrize("write", [pts, tps, asf])
@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "My landmarks\n\n" + text.replace("\n", " \n\n"),
        lambda text: text.replace(".0 ", ",0 ").replace(".0\n", ",0\n").replace("\t0.", "\t0,"),
        lambda text: text.replace(".0 ", ".0,"),
        lambda text: text.replace(".0 ", ".0; "),
        str.swapcase,
    ],
)
def test_files_as_people_save_them(read, write, retype):
    np.testing.assert_allclose(read(write.__name__, retype(write(SHAPE))), SHAPE)


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("pts", pts(SHAPE).replace("n_points: 4", "n_points: 5"), "declares 5 points but holds 4"),
        ("pts", pts(SHAPE)[:-4], "cut short"),
        ("pts", pts(SHAPE).replace("21.0", "nan", 1), "point 1 of 4 is missing"),
        ("pts", pts(SHAPE).replace("21.0", "2l"), "line 4: expected numbers"),
        ("pts", pts(SHAPE[:, [0, 0]]), "degenerate"),
        ("pts", pts(SHAPE / 200), "degenerate"),
        ("pts", "", "empty"),
        ("tps", tps(SHAPE).replace("150.0 75.0", "-1 -1"), "point 2 of 4 is missing"),
        ("tps", tps(SHAPE).replace("LM=", "LM3="), "3D"),
        ("tps", tps(SHAPE).replace("a.png", "b.png"), "b.png is missing"),
        ("tps", tps(SHAPE + 300), "outside the 200x100 image"),
        ("tps", tps(SHAPE) * 2, "holds 2 shapes"),
        ("ljson", ljson(SHAPE).replace("150.0", "null"), "point 2 of 4 is missing"),
        ("ljson", "[]", "not an .ljson file"),
        ("xml", xml(SHAPE).replace("name='1'", "name='00'"), "same name"),
    ],
)
def test_faults_are_named(read, suffix, text, cause):
    with pytest.raises(AamtrackError, match=rf"a\.{suffix}.*{cause}"):
        read(suffix, text)


def test_groups(read):
    groups = {
        name: {"landmarks": {"points": shape[:, ::-1].tolist()}} for name, shape in (("a", SHAPE), ("b", SHAPE[1:]))
    }
    text = json.dumps({"version": 3, "groups": groups})
    np.testing.assert_allclose(read("ljson", text, "b"), SHAPE[1:])
    with pytest.raises(AamtrackError, match=r"several groups \(a, b\)"):
        read("ljson", text)
    curved = tps(SHAPE).replace("IMAGE", "CURVES=1\nPOINTS=1\n5 5\nIMAGE")
    assert len(read("tps", curved)) == 4
    np.testing.assert_allclose(read("tps", curved, "all")[4], (5, HEIGHT - 5))


def test_triangles_under_a_header(tmp_path):
    path = tmp_path / "mesh.csv"
    path.write_text('Mesh 2\nv1,v2,v3\n"0","1","2"\n\n1 2 3.0\n')
    assert read_triangles(path) == [[0, 1, 2], [1, 2, 3]]
    path.write_text("a,b,c\nn/a,1,2\n1,2,3\n")
    with pytest.raises(AamtrackError, match="line 2"):
        read_triangles(path)


def test_imglab_labels_lie_on_the_stored_pixels(tmp_path):
    image = Image.new("L", (WIDTH, HEIGHT))
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = 6
    image.save(tmp_path / "a.png", exif=exif)
    (tmp_path / "a.xml").write_text(xml(SHAPE))
    assert load_dataset(tmp_path)[0].image.shape[:2] == (HEIGHT, WIDTH)


def test_older_ljson_versions(read):
    points = SHAPE[:, ::-1].tolist()
    first = {"version": 1, "groups": [{"landmarks": [{"point": point} for point in points]}]}
    for document in (first, {"version": 2, "landmarks": {"points": points}}):
        np.testing.assert_allclose(read("ljson", json.dumps(document)), SHAPE)


@pytest.mark.parametrize(
    ("path", "count", "first"),
    [
        ("hands", 40, (602.1, 277.122)),
        ("formats/tps", 58, (290, 480 - 108)),
        ("formats/imglab/testing_with_face_landmarks.xml", 25, (277, 194)),
    ],
)
def test_real_files(data, path, count, first):
    samples = load_dataset(data / path)
    assert len(samples) == count
    np.testing.assert_allclose(samples[0].to_source(samples[0].shape)[0], first)


def test_real_asf(data):
    samples = load_dataset(data / "formats/asf")
    height, width = cv2.imread(str(samples[0].files[0])).shape[:2]
    assert len(samples) == 12 and (7, 0) in samples[0].edges
    np.testing.assert_allclose(samples[0].to_source(samples[0].shape)[0], (0.31251052 * width, 0.37090045 * height))


def test_real_ljson(data):
    (pupils,) = read_labels(data / "formats/ljson/sample.ljson", "pupils")
    assert pupils.points.tolist() == [[265, 265], [328, 265]]
