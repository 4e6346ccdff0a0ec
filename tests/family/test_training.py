import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from family.tiles import OUTLINE, SMALL, tile, tiles, trained, trained_whole

import aamtrack
from aamtrack import AamtrackError, Fitter, load_model, save_model
from aamtrack.geometry.mesh import triangulate
from aamtrack.training.recipe import KINDS
from aamtrack.training.topology import is_face

EVERY_PART = [*({"kind": kind} for kind in KINDS), {"kind": "patch", "descent": "project-out"}]


def fitted(model):
    image, truth = tile(100)
    return Fitter(model).fit(image, truth + 3, truth=truth)


@pytest.mark.slow
@pytest.mark.parametrize("settings", EVERY_PART, ids=str)
def test_a_saved_model_fits_as_it_did(settings, tmp_path):
    model = trained_whole(**settings)
    save_model(model, tmp_path / "m.npz")
    loaded = load_model(tmp_path / "m.npz")
    np.testing.assert_allclose(fitted(loaded).shape, fitted(model).shape, atol=0.02)
    assert fitted(loaded).confidence == pytest.approx(fitted(model).confidence, abs=0.01)
    assert loaded.recipe == model.recipe and loaded.texture is not None and not loaded.is_face


def test_damaged_newer_and_inconsistent_files_are_refused(tmp_path):
    model, path = trained(kind="patch"), tmp_path / "m.npz"
    save_model(model, path)
    whole = path.read_bytes()
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    for number, content in enumerate([b"", whole[:-100], flipped]):
        (tmp_path / f"{number}.npz").write_bytes(content)
    np.savez(tmp_path / "3.npz", **arrays | {"model.shape.mean": np.array([print], object)})
    save_model(replace(model, levels=(replace(model.levels[0], features="igo"),)), tmp_path / "4.npz")
    for number in range(5):
        with pytest.raises(AamtrackError, match=rf"{number}\.npz: .*damaged"):
            load_model(tmp_path / f"{number}.npz")
    settings = json.loads(arrays["settings"].tobytes()) | {"version": 999}
    np.savez(tmp_path / "new.npz", **arrays | {"settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)})
    with pytest.raises(AamtrackError, match="upgrade"):
        load_model(tmp_path / "new.npz")


@pytest.mark.slow
def test_features_from_a_function(tmp_path):
    def two_blurs(grey):
        return np.dstack([cv2.GaussianBlur(grey, None, sigma) / grey.mean() for sigma in (1, 3)])

    model = aamtrack.train(tiles(), features=two_blurs, **SMALL)
    save_model(model, tmp_path / "m.npz")
    assert fitted(load_model(tmp_path / "m.npz", features=two_blurs)).final_error < 0.01
    with pytest.raises(AamtrackError, match="needs the Python function two_blurs"):
        Fitter(load_model(tmp_path / "m.npz"))
    with pytest.raises(AamtrackError, match="2 channels"):
        load_model(tmp_path / "m.npz", features=np.sqrt)
    with pytest.raises(AamtrackError, match="must give an array of"):
        aamtrack.train(tiles(), features=lambda grey: grey[::2])


@pytest.mark.slow
def test_settings_for_each_scale():
    settings = {"patch_shape": [9, (13, 5)], "spacing": 4, "n_shape": [1, 0.99], "n_appearance": [2, 5]}
    model = aamtrack.train(tiles(), iterations=[7, 3], **settings, **SMALL)
    sizes = [(len(s.warp.offsets), s.n_shape, len(s.appearance.basis), s.iterations) for s in model.levels]
    assert sizes == [(9, 1, 2, 7), (8, 3, 5, 3)]
    assert [np.hypot(*np.ptp(s.ref_frame.reference, axis=0)) for s in model.levels] == pytest.approx([50, 100])


@pytest.mark.slow
def test_a_reference_shape_and_a_triangulation():
    reference, triangles = OUTLINE * (1.3, 1), triangulate(OUTLINE)[1:]
    model = aamtrack.train(tiles(), kind="holistic", reference=reference, triangles=triangles, **SMALL)
    warp = model.levels[-1].warp
    assert np.divide(*np.ptp(warp.reference, axis=0)) == pytest.approx(np.divide(*np.ptp(reference, axis=0)), rel=0.05)
    assert warp.triangles.tolist() == triangles.tolist()
    assert fitted(model).final_error < 0.008


@pytest.mark.slow
def test_a_models_recipe_trains_it_again():
    model = trained_whole(kind="combined")
    settings = {name: value for name, value in model.recipe.items() if name not in ("images", "aamtrack", "edges")}
    np.testing.assert_array_equal(fitted(aamtrack.train(tiles(), **settings)).shape, fitted(model).shape)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_two_copies_of_one_image_with_three_points(kind, tmp_path):
    image, shape = tile(0)
    corners = shape[[0, 4, 7]]
    save_model(aamtrack.train([(image, corners)] * 2, kind=kind, **SMALL), tmp_path / "m.npz")
    assert Fitter(load_model(tmp_path / "m.npz")).fit(image, corners + 1.5, truth=corners).final_error < 0.02


@pytest.mark.parametrize("kind", ["patch", "combined", "asm"])
def test_blank_images_are_refused(kind):
    with pytest.raises(AamtrackError, match="blank"):
        aamtrack.train([(0 * image + 7, shape) for image, shape in tiles(3)], kind=kind)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "cubist"}, "no kind is called"),
        ({"warp": "thin-plate"}, "not of patch"),
        ({"kind": "asm", "features": "dsift"}, "no other features"),
        ({"scales": [1, 0.5]}, "coarse to fine"),
        ({"scales": []}, "0 values"),
        ({"diagonal": float("nan")}, "diagonal must be"),
        ({"n_shape": 1.5}, "share"),
        ({"n_shape": [1, 2]}, "there are 3 scales"),
        ({"kind": "holistic", "triangles": [[0, 1, 11]]}, "landmarks 0 to 10"),
        ({"kind": "holistic", "reference": OUTLINE[:5]}, "has 5 points"),
        ({"patch_shape": 201, "spacing": 1}, "over the limit"),
    ],
)
def test_bad_recipes_are_refused(settings, cause):
    with pytest.raises(AamtrackError, match=cause):
        aamtrack.train(tiles(2), **settings)


def test_only_a_faces_68_points_are_a_face():
    face = load_model().shape.mean
    angles = np.linspace(0, 2 * np.pi, 68, endpoint=False)
    assert is_face(face) and not is_face(face[::-1].copy()) and not is_face(np.c_[np.cos(angles), np.sin(angles)])


def test_results_show_as_pictures_in_a_notebook():
    model, (image, truth) = trained(kind="asm"), tile(100)
    fitter = Fitter(model)
    things = model, fitter.fit(image, truth), fitter.fit(image, truth, history=True), aamtrack.evaluate(model, tiles(2))
    for thing in things:
        assert cv2.imdecode(np.frombuffer(thing._repr_png_(), np.uint8), cv2.IMREAD_GRAYSCALE).std() > 10
        assert len(repr(thing)) < 80
