"""torchvision is no dependency, so these compare with what its documentation says."""

import pickle

import numpy as np
import pytest
from PIL import Image

import bowdrill as torch
from bowdrill.testing import expect
from bowdrill.vision import datasets, transforms, utils

NAMES = {"datasets": datasets.__all__, "transforms": transforms.__all__, "utils": utils.__all__}
WITHOUT_CASE = {f"torchvision.{x}.{name}": "tested here" for x in NAMES for name in NAMES[x]}

PIXELS = np.random.default_rng(0).integers(256, size=(5, 8, 3), dtype=np.uint8)
IMAGE = Image.fromarray(PIXELS)


def both_ways(transform):
    x = transform(torch.tensor(PIXELS).permute(2, 0, 1))
    return np.asarray(transform(IMAGE)), x.permute(1, 2, 0).numpy()


@pytest.mark.parametrize(
    ("transform", "wanted"),
    [
        (transforms.CenterCrop((2, 5)), PIXELS[2:4, 2:7]),
        (transforms.CenterCrop(8), np.pad(PIXELS, [(1, 2), (0, 0), (0, 0)])),
        (transforms.Pad((1, 2), 9), np.pad(PIXELS, [(2, 2), (1, 1), (0, 0)], constant_values=9)),
        (
            transforms.Pad(2, padding_mode="reflect"),
            np.pad(PIXELS, [(2, 2), (2, 2), (0, 0)], "reflect"),
        ),
        (transforms.RandomHorizontalFlip(1), PIXELS[:, ::-1]),
        (transforms.RandomVerticalFlip(1), PIXELS[::-1]),
        (transforms.RandomVerticalFlip(0), PIXELS),
        (transforms.RandomRotation((90, 90), expand=True), np.rot90(PIXELS)),
        (transforms.RandomResizedCrop((5, 8), (1, 1), (1.6, 1.6)), PIXELS),
        (
            transforms.Resize(10, transforms.InterpolationMode.NEAREST),
            PIXELS.repeat(2, 0).repeat(2, 1),
        ),
        (transforms.Resize(3), np.asarray(IMAGE.resize((4, 3), Image.Resampling.BILINEAR))),
    ],
)
def test_a_transform_takes_an_image_or_a_tensor(transform, wanted):
    for found in both_ways(transform):
        expect(found * 1.0, wanted * 1.0, atol=1)


def test_a_random_crop_comes_from_anywhere_and_follows_the_seed():
    def corners():
        torch.manual_seed(0)
        return [
            transforms.RandomCrop(2)(torch.arange(9).view(3, 3))[0, 0].item() for _ in range(40)
        ]

    assert set(corners()) == {0, 1, 3, 4} and corners() == corners()


def test_colours_change():
    expect(np.asarray(transforms.Grayscale()(IMAGE)) * 1.0, PIXELS @ [0.299, 0.587, 0.114], atol=1)
    expect(np.asarray(transforms.ColorJitter((0.5, 0.5))(IMAGE)) * 1.0, PIXELS / 2, atol=1)
    red = Image.new("RGB", (1, 1), "red")
    expect(np.asarray(transforms.ColorJitter(hue=(1 / 3, 1 / 3))(red)), [[[0, 255, 0]]])
    back = transforms.Compose(
        [transforms.ToTensor(), transforms.Lambda(abs), transforms.ToPILImage()]
    )
    expect(np.asarray(back(IMAGE)) * 1.0, PIXELS * 1.0, atol=1)


def test_a_grid_has_rows_and_borders(tmp_path):
    images = torch.tensor([1.0, 2.0, 3.0]).view(3, 1, 1, 1)
    wanted = np.full((5, 5), 9)
    wanted[1, 1], wanted[1, 3], wanted[3, 1] = 1, 2, 3
    expect(utils.make_grid(images, 2, 1, pad_value=9), [wanted] * 3)
    utils.save_image(images, tmp_path / "a.png", padding=0, normalize=True)
    with Image.open(tmp_path / "a.png") as image:
        expect(np.asarray(image)[..., 0], [[0, 128, 255]])


def test_data_sets_read_their_folders(tmp_path):
    for file in "dog/b.PNG", "dog/more/a.png", "cat/c.png":
        (tmp_path / file).parent.mkdir(exist_ok=True)
        IMAGE.convert("L").save(tmp_path / file)
    (tmp_path / "cat" / "notes.txt").touch()
    folder = datasets.ImageFolder(tmp_path, transforms.ToTensor())
    assert [(x.shape, y) for x, y in folder] == [((3, 5, 8), label) for label in (0, 1, 1)]
    for kind in datasets.CIFAR10, datasets.FashionMNIST:
        with pytest.raises(RuntimeError, match="https://"):
            kind(tmp_path, download=True)
    (tmp_path / "cifar-10-batches-py").mkdir()
    batch = {"data": np.arange(3, dtype="uint8").repeat(1024)[None], "labels": [7]}
    (tmp_path / "cifar-10-batches-py" / "test_batch").write_bytes(pickle.dumps(batch, 2))
    ((image, label),) = datasets.CIFAR10(tmp_path, train=False)
    assert (image.size, image.getpixel((3, 4)), label) == ((32, 32), (0, 1, 2), 7)
    assert [image.size for image, _ in datasets.FakeData(2, (1, 4, 6))] == [(6, 4)] * 2


def test_a_summary_takes_tensors(tmp_path):
    pytest.importorskip("tensorboardX")
    from bowdrill.utils.tensorboard import SummaryWriter

    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("loss", torch.tensor(0.75, requires_grad=True) * 2, global_step=3)
    (file,) = tmp_path.iterdir()
    assert b"loss\x15" + np.float32(1.5).tobytes() in file.read_bytes()
