import json
import re

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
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


def coco(shape, **more):
    keypoints = np.c_[np.nan_to_num(shape), 2 * ~np.isnan(shape[:, 0])].ravel().tolist()
    category = {"id": 7, "name": "fish", "keypoints": [f"p{i}" for i in range(len(shape))], "skeleton": [[1, 2]]}
    annotations = [{"id": 1, "image_id": 3, "category_id": 7, "keypoints": keypoints}]
    images = [{"id": 3, "file_name": "a.png", "width": WIDTH, "height": HEIGHT} | more]
    return json.dumps({"images": images, "annotations": annotations, "categories": [category]})


def csv(shape, names=None, image="labeled-data/v/a.png"):
    parts = "".join(f",{name},{name}" for name in names or [f"p{i}" for i in range(len(shape))])
    cells = ",".join(map(str, shape.ravel())).replace("nan", "")
    return f"scorer{',me' * shape.size}\nbodyparts{parts}\ncoords{',x,y' * len(shape)}\n{image},{cells}\n"


coco.__name__ = "json"  # a writer's name is its suffix
WRITERS = [pts, asf, tps, ljson, xml, coco, csv]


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


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("mark", [-1.0, -999.0, np.nan])
def test_a_missing_point_is_nan_in_every_format(tmp_path, write, mark):
    stated = {pts: (mark - 1,) * 2, asf: (mark * WIDTH, mark * HEIGHT), tps: (mark, HEIGHT - mark)}
    shape = SHAPE.copy()
    shape[1] = stated.get(write, mark)
    (path := tmp_path / f"a.{write.__name__}").write_text(write(shape))
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((HEIGHT, WIDTH), np.uint8))
    (sample,) = load_dataset(path)
    shape[1] = np.nan
    np.testing.assert_allclose(sample.to_source(sample.shape), shape)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("write", [tps, asf, xml, csv])
@given(stem=st.text("aZ_1éèüñçÅøßœ", min_size=1, max_size=12))
def test_accented_names_in_each_encoding(tmp_path_factory, write, encoding, stem):
    assume(encoding != "cp1252" or not re.search("[ßÅ]œ|[éèç]œœ|ñœœœ", stem))  # these bytes are UTF-8 too
    path = tmp_path_factory.getbasetemp() / f"b.{write.__name__}"
    path.write_bytes(re.sub(r"a\.(png|bmp)", f"{stem}.png", write(SHAPE)).encode(encoding))
    assert read_labels(path)[0].image == f"{stem}.png"


def test_id_names_the_image_with_or_without_its_suffix(tmp_path):
    for stem in ("a", "b.2"):
        cv2.imwrite(str(tmp_path / f"{stem}.png"), np.zeros((HEIGHT, WIDTH), np.uint8))
    (tmp_path / "all.tps").write_text(
        "".join(tps(SHAPE).replace("IMAGE=a.png\nID=0", f"ID={n}") for n in ("a.png", "b.2"))
    )
    assert [sample.name for sample in load_dataset(tmp_path)] == ["a.png", "b.2.png"]


def test_a_deeplabcut_project(tmp_path, caplog):
    names = ["snout", "left ear", "right ear", "tail"]
    texts = {
        "labeled-data/v": csv(SHAPE, names) + "labeled-data/v/empty.png" + "," * 8,
        "labeled-data/w": csv(SHAPE[::-1], names[::-1], "labeled-data\\w\\a.png").replace(",", ";").replace(".0", ",0"),
        "training-datasets/iteration-0/set": csv(SHAPE + 1, names),
    }
    for folder, text in texts.items():
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "CollectedData_me.csv").write_text(text)
        cv2.imwrite(str(tmp_path / folder / "a.png"), np.zeros((HEIGHT, WIDTH), np.uint8))
    (tmp_path / "results.csv").write_text("other,numbers\n")
    (tmp_path / "config.yaml").write_text("skeleton:\n- - snout\n  - tail\n- [snout, gone]\n")
    samples = load_dataset(tmp_path)
    assert [(list(sample.names), sample.edges) for sample in samples] == [(names, ((0, 3),))] * 2
    np.testing.assert_allclose([sample.to_source(sample.shape) for sample in samples], [SHAPE] * 2)
    assert "Passing over 1 of 3 objects" in caplog.text


def test_deeplabcut_individuals_and_a_path_in_three_columns(tmp_path):
    (path := tmp_path / "CollectedData_me.csv").write_text(
        f"scorer,,{',me' * 14}\nindividuals,,{',m1' * 6}{',m2' * 6},single,single\n"
        f"bodyparts,,{',a,a,b,b,c,c' * 2},lamp,lamp\ncoords,,{',x,y' * 7}\n"
        f"labeled-data,v,a.png,{str([*range(14)])[1:-1]}"
    )
    assert [(label.image, label.points[0, 0]) for label in read_labels(path)] == [("a.png", 0), ("a.png", 6)]
    assert read_labels(path, "m2")[0].points.tolist() == [[6, 7], [8, 9], [10, 11]]


def test_coco_as_cvat_exports_it(tmp_path):
    for folder in ("annotations", "images/default"):
        (tmp_path / folder).mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "images/default/a.png"), np.zeros((HEIGHT, WIDTH), np.uint8))
    (tmp_path / "other.json").write_text("{not labels")
    (path := tmp_path / "annotations/person_keypoints_default.json").write_text(coco(SHAPE))
    (sample,) = load_dataset(tmp_path)
    assert sample.names == ("p0", "p1", "p2", "p3") and sample.edges == ((0, 1),)
    path.write_text(coco(SHAPE, width=400))
    with pytest.raises(AamtrackError, match="an image of 400x100, but the image is 200x100"):
        load_dataset(tmp_path)


def test_an_imglab_box_may_leave_a_part_out_but_not_misspell_one(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((HEIGHT, WIDTH), np.uint8))
    (tmp_path / "a.xml").write_text(re.sub("<part name='1'[^>]*>", "", xml(SHAPE)))
    for name, shift in (("b", 1), ("c", 2)):
        (tmp_path / f"{name}.xml").write_text(xml(SHAPE + shift))
    assert [np.isnan(sample.shape[:, 0]).nonzero()[0].tolist() for sample in load_dataset(tmp_path)] == [[1], [], []]
    (tmp_path / "a.xml").write_text(xml(SHAPE).replace("name='1'", "name='l'"))
    with pytest.raises(AamtrackError, match="a part named 'l'"):
        load_dataset(tmp_path)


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


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_imglab_labels_lie_on_the_stored_pixels(tmp_path, suffix):
    image = Image.new("L", (WIDTH, HEIGHT))
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = 6
    image.save(tmp_path / f"a.{suffix}", exif=exif)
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
        ("mouse", 116, (21.521, 265.428)),
        ("reported/tps_id_only", 12, (29.97175, 140 - 77.99349)),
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
