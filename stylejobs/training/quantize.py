"""Linear layers in 8 bits, which keep a transformer's outlier channels from swamping the rest.

Inputs are centred and smoothed by channel (Xiao et al. 2023, SmoothQuant), and then scaled token by
token. Each weight's rounding error is passed on to the others (Frantar et al. 2023, GPTQ).
"""

import torch
from torch import Tensor, nn

_MOST_STEPS, _MOST_BYTE = 127, 255
_MOST_PAIR = 128
"""AVX2 multiplies inputs 2k and 2k + 1 by their weights, and adds the two in 16 bits. That could
overflow if the weights had one sign and a larger sum."""
_LEAST_RANGE = 0.3
"""Of a channel that is smoothed, as a share of the median one."""
_DAMPING = 0.1
"""Ten times GPTQ's own, because our sample has few more tokens than a layer has inputs."""
_BLOCK = 128
_KEPT_TOKENS = 256
_TINY = 1e-8


class Inputs:
    """A forward pre-hook that sums up what a linear layer is given, around its first mean."""

    def __init__(self) -> None:
        self.centre = self.reach = self.products = self.tokens = torch.empty(0)

    def __call__(self, layer: nn.Module, arguments: tuple[Tensor]) -> None:
        x = arguments[0].flatten(end_dim=-2).float()
        if not len(self.centre):
            self.centre, self.reach, self.products = x.mean(0), x.new_zeros(1), x.new_zeros(1)
            self.tokens = x[:: 1 + len(x) // _KEPT_TOKENS].clone()
        x = x - self.centre
        self.reach, self.products = self.reach.maximum(x.abs().amax(0)), self.products.addmm(x.T, x)


class Int8Linear(nn.Module):
    """For export alone: its product is an operator of ONNX Runtime. It takes one sequence."""

    def __init__(self, layer: nn.Linear, seen: Inputs) -> None:
        super().__init__()
        weight, reach = layer.weight.detach().cpu().T, seen.reach.cpu() + _TINY
        self.centre = seen.centre.cpu().clone()
        self.gain = reach.clamp(min=_LEAST_RANGE * reach.median()).rsqrt()
        products = seen.products.cpu() * self.gain.outer(self.gain)
        self.steps, self.scale = _rounded(weight / self.gain[:, None], products)
        self.offset = self.centre @ weight + layer.bias.detach().cpu()
        # The byte that stands for 0. After GELU it is a low one, which nearly halves the step.
        typical, zeros = self.smoothed(seen.tokens.cpu())[:, None], torch.arange(1, _MOST_BYTE)
        self.zero = int(zeros[_step(typical, zeros).square().mean(0).argmin()])

    def smoothed(self, x: Tensor) -> Tensor:
        return (x - self.centre) * self.gain

    def forward(self, x: Tensor) -> Tensor:
        x = self.smoothed(x)
        step = _step(x, self.zero)[0]
        zeros = torch.full_like(step, self.zero, dtype=torch.uint8)
        steps = torch.onnx.ops.symbolic(
            "QuantizeLinear", (x, step, zeros), {"axis": 1}, dtype=torch.uint8, shape=x.shape
        )
        product = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (steps, self.steps, torch.tensor(1.0), self.scale, torch.tensor(self.zero).byte()),
            dtype=x.dtype,
            shape=(*x.shape[:-1], len(self.scale)),
            version=1,
        )
        return product * step[:, None] + self.offset


def _step(x: Tensor, zero: Tensor | int) -> Tensor:
    """For each token, the least that lets its inputs fit in a byte."""
    return (x.amax(-1) / (_MOST_BYTE - zero)).maximum(x.amin(-1) / -zero) + _TINY


def _rounded(weight: Tensor, products: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers for (inputs, outputs), and a scale for each output."""
    pairs = (weight[::2] + weight[1::2]).abs().amax(0) / _MOST_PAIR
    scale = pairs.maximum(weight.abs().amax(0) / _MOST_STEPS) + _TINY
    order = products.diagonal().argsort(descending=True, stable=True)
    partners = order.argsort()[order ^ 1].tolist()
    left, products = weight[order] / scale, products[order][:, order]
    products.diagonal().add_(_DAMPING * products.diagonal().mean() + _TINY)
    # The upper Cholesky factor of the inverse, by way of that of the matrix read backwards.
    lower = torch.linalg.cholesky(products.flip(0, 1).double()).float()
    shares = torch.linalg.solve_triangular(lower, torch.eye(len(lower)), upper=False).flip(0, 1)
    shares /= shares.diagonal().clone()[:, None]
    steps = torch.zeros_like(left)
    for start in range(0, len(left), _BLOCK):
        end = start + _BLOCK
        for row in range(start, min(end, len(left))):
            other = steps[partners[row]]
            within = left[row].round().clamp(-_MOST_PAIR - other, _MOST_PAIR - other)
            steps[row] = within.clamp(-_MOST_STEPS, _MOST_STEPS)
            left[row] -= steps[row]
            left[row + 1 : end].addr_(shares[row, row + 1 : end], left[row], alpha=-1)
        left[end:] -= shares[start:end, end:].T @ left[start:end]
    return steps[order.argsort()].to(torch.int8), scale
