"""A whole call of `nn.train`, compiling included, beside the same loop in PyTorch."""

import time

from compiled import SETTINGS, torch_model, torch_targets  # first: it sets one thread

# isort: split
import numpy as np
import torch

import nn

RATE = 0.05


def ours(setting, x, t, epochs, shuffle=True):
    net = setting.net()
    start = time.perf_counter()
    options = {"batch_size": setting.batch, "shuffle": shuffle, "seed": 0}
    history = nn.train(net, x, t, rate=RATE, epochs=epochs, **options)
    return time.perf_counter() - start, history.train[-1]


def theirs(setting, x, t, epochs, shuffle=True):
    model, loss = torch_model(setting)
    start = time.perf_counter()
    x, t = torch.tensor(x), torch_targets(setting, t)
    optimizer = torch.optim.SGD(model.parameters(), lr=RATE / setting.batch)  # the loss is a sum
    for _ in range(epochs):
        total = 0.0
        for batch in (torch.randperm if shuffle else torch.arange)(len(x)).split(setting.batch):
            optimizer.zero_grad()
            error = loss(model(x[batch]), t[batch])
            error.backward()
            optimizer.step()
            total += error.item()
    return time.perf_counter() - start, total / len(x)


def main():
    for setting in SETTINGS:
        batches, steps = (4, 20_000) if setting.batch == 1 else (20, 4_000)
        x, t = setting.data(batches * setting.batch)
        errors = [run(setting, x, t, 2, shuffle=False)[1] for run in (ours, theirs)]
        assert np.isclose(*errors, rtol=1e-9), "not the same training"
        rounds = [
            [run(setting, x, t, steps // batches)[0] for run in (ours, theirs)] for _ in "123"
        ]
        our_time, their_time = np.min(rounds, axis=0)
        print(
            f"{setting}, {steps} steps: {our_time:.3f} s against PyTorch's {their_time:.3f} s, "
            f"{their_time / our_time:.2f} times as fast"
        )


if __name__ == "__main__":
    main()
