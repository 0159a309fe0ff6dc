"""What parity cases cannot show: misuse, randomness, and who shares memory with whom."""

import copy

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.parity import evaluate

MISUSE = {
    "F.linear(x, torch.ones(2, 4))": r"linear.*\(2, 4\).*\(2, 3\)",
    "nn.Linear(4, 2)(x)": r"\(2, 3\)",
    "F.softmax(x, 2)": "softmax: axis 2",
    "F.softmax(t, 0)": "softmax.*int64",
    "nn.Dropout(1.5)": "1.5",
    "nn.Conv2d(3, 1, 1)(torch.ones(1, 2, 4, 4))": r"conv2d.*3 channels.*\(1, 2, 4, 4\)",
    "nn.Conv2d(1, 1, 5)(torch.ones(1, 1, 4, 4))": r"conv2d.*\(5, 5\) does not fit",
    "nn.Conv2d(1, 1, 1)(x)": r"conv2d.*\(2, 3\)",
    "nn.Conv2d(1, 1, 3, stride=0)": "Conv2d: stride",
    "nn.Conv2d(1, 1, 3, padding=-1)": "Conv2d: padding",
    "nn.Conv2d(2, 3, 3, groups=2)": "groups=2",
    "nn.Conv2d(1, 1, 3, padding_mode='mirror')": "padding_mode",
    "F.conv1d(x, torch.ones(1, 2, 1), stride=2, padding='same')": "conv1d: padding 'same'",
    "F.max_pool1d(x, 2, padding=2)": "max_pool1d: padding",
    "nn.MaxPool2d(2, floor_mode=True)": "MaxPool.*floor_mode",
    "F.pad(x, (30, 0), 'reflect')": "pad: a reflect border",
    "F.pad(x, (-2, -2))": r"pad: \(-2, -2\)",
    "F.pad(x, (1,))": r"pad: \(1,\)",
    "F.gelu(x, approximate='sigmoid')": "gelu.*sigmoid",
    "F.cross_entropy(x, t + 2)": "cross_entropy: index 3",
    "F.nll_loss(x, t - 1)": "nll_loss: index -1",
    "F.cross_entropy(x, t.float())": "cross_entropy.*int64.*float32",
    "F.cross_entropy(x, t[:, None])": r"cross_entropy.*\(2, 1\)",
    "F.cross_entropy(x, t, torch.ones(2))": "3 classes",
    "F.cross_entropy(x, t, reduction='max')": "'max'",
    "F.binary_cross_entropy(x * 2, x)": "binary_cross_entropy.*0 to 1",
    "F.hinge_loss(x[:, :1], x[:, 0])": r"hinge_loss.*\(2, 1\).*\(2,\)",
    "F.one_hot(t, 1)": "one_hot: index 1",
    "nn.Conv2d(1, 1, 1).device": "no attribute 'device'",
    "nn.Linear(1, 1, sparse=True)": "sparse",
    "nn.relu": "nn.relu is not supported",
    "F.ReLU": "ReLU is not supported",
    "nn.Fold": "nn.Fold is not supported",
    "nn.Sequential([nn.ReLU()])": "Sequential.*list",
    "nn.ModuleDict({'keys': nn.ReLU()})": "'keys' is taken",
    "nn.Linear(1, 1).to(torch.int64)": "floating-point",
    "m = nn.Linear(1, 1); m.weight = x; m": "weight.*Parameter",
    "optim.SGD([], 0.1)": "SGD.*empty",
    "optim.SGD([x], -1)": "SGD: lr",
    "optim.Adam([x], betas=(0.9, 1.0))": "Adam: betas",
    "optim.Adam([x], maximize=True)": "maximize",
    "optim.Adam([{'params': x, 'maximize': True}])": "maximize",
    "o = optim.SGD([x]); o.param_groups[0]['maximize'] = True; o.step()": "maximize",
    "t + 2**64": "cannot hold",
    "torch.arange(-0.5, 3, dtype=torch.long)": "not whole",
    "(x.requires_grad_() * 1)[0].data = x[0]; x": "lose its history",
    "optim.SGD([{'params': x}, {'params': [x]}])": "two groups",
    "optim.SGD([x.requires_grad_() * 2])": "leaf",
    "optim.Adam([x]).load_state_dict(optim.Adam([x, t]).state_dict())": "other groups",
    "optim.lr_scheduler.StepLR(optim.SGD([x]), 0)": "StepLR.*step_size",
    "optim.lr_scheduler.CosineAnnealingLR(optim.SGD([x]), 0)": "CosineAnnealingLR.*T_max",
    "torch.utils.data.TensorDataset(x, x.T)": r"\[2, 3\]",
    "torch.utils.data.DataLoader([1], batch_size=0)": "batch_size",
    "torch.utils.data.random_split([1, 2, 3], [1, 1])": "sum to 1, or to 3",
}


@pytest.mark.parametrize("source", MISUSE)
def test_misuse_is_an_error_that_names_the_cause(torch, source):
    with pytest.raises(Exception, match=MISUSE[source]):
        evaluate(torch, source, x=torch.ones(2, 3), t=torch.tensor([0, 1]))


def test_a_target_that_broadcasts_gets_a_warning(torch):
    with pytest.warns(UserWarning, match=r"mse_loss.*\(3, 1\).*\(3,\)"):
        torch.nn.functional.mse_loss(torch.ones(3, 1), torch.ones(3))


def test_an_ignored_example_does_no_harm_whatever_its_logits(torch):
    logits = torch.tensor([[0.0, 0.0], [-np.inf, 1.0]], requires_grad=True)
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor([1, -100]))
    loss.backward()
    expect([loss, logits.grad], [np.log(2), [[0.5, -0.5], [0.0, 0.0]]])


def test_dropout2d_drops_whole_channels(torch):
    channels = torch.nn.Dropout2d(0.5)(torch.ones(8, 8, 2, 2)).numpy().reshape(64, 4)
    expect(np.unique(channels, axis=0), [[0.0] * 4, [2.0] * 4])


def test_a_subclass_of_a_layer_keeps_its_own_constructor(torch):
    class Square(torch.nn.Conv2d):
        def __init__(self, channels):
            super().__init__(channels, channels, 1, dtype=torch.float64)

    class Again(Square):
        pass

    found = [(name, p.shape, p.dtype) for name, p in Again(2).named_parameters()]
    assert found == [("weight", (2, 2, 1, 1), "float64"), ("bias", (2,), "float64")]


def test_a_setting_that_is_changed_later_takes_effect(torch):
    layer = torch.nn.LeakyReLU()
    layer.negative_slope = 0.5
    expect(layer(torch.tensor([-2.0])), [-1.0])


def test_a_dictionary_of_modules_equals_only_itself(torch):
    first, second = torch.nn.ModuleDict(), torch.nn.ModuleDict()
    assert first != second and len(list(torch.nn.Sequential(first, second).children())) == 2


def test_loading_is_in_place_and_all_or_nothing(torch):
    model, other = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)
    memory, before = model.weight.storage, copy.deepcopy(model.state_dict())
    with pytest.raises(RuntimeError, match=r"unexpected key 'x'.*'bias' has shape \(3,\)"):
        model.load_state_dict(other.state_dict() | {"bias": torch.ones(3), "x": torch.ones(1)})
    expect(model.state_dict(), before)
    keys = model.load_state_dict({"weight": other.weight, "x": other.bias}, strict=False)
    expect(tuple(keys), (["bias"], ["x"]))
    expect(model.weight, other.weight)
    assert model.weight.storage is memory and model.weight.is_leaf


def test_tied_weights_stay_tied_in_a_copy(torch):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    model[1].weight = model[0].weight
    twin = copy.deepcopy(model).double()
    assert twin[0].weight is twin[1].weight and isinstance(twin[0].weight, torch.nn.Parameter)
    expect([model[0].weight.dtype, twin[0].weight.dtype], ["float32", "float64"])


def test_an_optimiser_follows_its_model_to_a_new_dtype(torch):
    model = torch.nn.Linear(1, 1)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.5)
    expect(optimiser.state_dict()["state"], {})
    before = model.double().bias.item()
    model(torch.ones(1).double()).backward()
    optimiser.step()
    expect(model.bias.item(), before - 0.5)
    expect(optimiser.state[model.bias]["exp_avg"].dtype, "float64")


def test_a_users_own_optimiser_can_be_saved_and_loaded(torch):
    p = torch.ones(2, requires_grad=True)
    first, second = (torch.optim.Optimizer([p], {"lr": lr}) for lr in (0.1, 0.2))
    first.state[p]["total"] = torch.ones(2)
    second.load_state_dict(first.state_dict())
    expect(second.param_groups[0]["lr"], 0.1)
    expect(second.state[p]["total"], [1.0, 1.0])


def test_a_loader_shuffles_anew_each_epoch_and_a_seed_repeats_it(torch):
    data = torch.utils.data

    def two_epochs():
        torch.manual_seed(1)
        part, rest = data.random_split(data.TensorDataset(torch.arange(30)), [20, 10])
        loader = data.DataLoader(part, batch_size=8, shuffle=True)
        return [torch.cat([x for (x,) in loader]).tolist() for _ in range(2)], rest.indices

    (first, second), rest = two_epochs()
    assert first != second and sorted(first) == sorted(second)
    assert sorted(first + rest) == list(range(30))
    assert two_epochs() == ([first, second], rest)
