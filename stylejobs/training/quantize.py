"""Linear layers in 8 bits, which keep a transformer's outlier channels from swamping the rest.

Inputs are centred and smoothed by channel (Xiao et al. 2023, SmoothQuant), and then scaled token by
token. Each weight's rounding error is passed on to the others (Frantar et al. 2023, GPTQ).
"""

import torch
from torch import Tensor, nn

_MOST_WEIGHT = 64
"""AVX2 adds two products of an input byte and a weight in 16 bits, which more could overflow."""
_LEAST_RANGE = 0.3
"""Of a channel that is smoothed, as a share of the median one."""
_DAMPING = 0.1
"""Ten times GPTQ's own, because our sample has few more tokens than a layer has inputs."""
_BLOCK = 128
_TINY = 1e-8


class Inputs:
    """A forward pre-hook that sums up what a linear layer is given, around its first mean."""

    def __init__(self) -> None:
        self.centre = self.reach = self.products = torch.empty(0)

    def __call__(self, layer: nn.Module, arguments: tuple[Tensor]) -> None:
        x = arguments[0].flatten(end_dim=-2).float()
        if not len(self.centre):
            self.centre, self.reach, self.products = x.mean(0), x.new_zeros(1), x.new_zeros(1)
        x = x - self.centre
        self.reach, self.products = self.reach.maximum(x.abs().amax(0)), self.products.addmm(x.T, x)


class Int8Linear(nn.Module):
    """For export alone: its product is an operator of ONNX Runtime."""

    def __init__(self, layer: nn.Linear, seen: Inputs) -> None:
        super().__init__()
        weight, reach = layer.weight.detach().cpu().T, seen.reach.cpu() + _TINY
        self.centre = seen.centre.cpu().clone()
        self.gain = reach.clamp(min=_LEAST_RANGE * reach.median()).rsqrt()
        products = seen.products.cpu() * self.gain.outer(self.gain)
        self.steps, self.scale = _rounded(weight / self.gain[:, None], products)
        self.offset = self.centre @ weight + layer.bias.detach().cpu()

    def forward(self, x: Tensor) -> Tensor:
        x = (x - self.centre) * self.gain
        peak = x.abs().amax(-1, keepdim=True) + _TINY
        product = torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (x / peak, self.steps, self.scale),
            dtype=x.dtype,
            shape=(*x.shape[:-1], len(self.scale)),
            version=1,
        )
        return product * peak + self.offset


def _rounded(weight: Tensor, products: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers for (inputs, outputs), and a scale for each output."""
    scale = weight.abs().amax(0) / _MOST_WEIGHT + _TINY
    order = products.diagonal().argsort(descending=True, stable=True)
    left, products = weight[order] / scale, products[order][:, order]
    products.diagonal().add_(_DAMPING * products.diagonal().mean() + _TINY)
    # The upper Cholesky factor of the inverse, by way of that of the matrix read backwards.
    lower = torch.linalg.cholesky(products.flip(0, 1).double()).float()
    shares = torch.linalg.solve_triangular(lower, torch.eye(len(lower)), upper=False).flip(0, 1)
    shares /= shares.diagonal().clone()[:, None]
    steps = torch.empty_like(left)
    for start in range(0, len(left), _BLOCK):
        end = start + _BLOCK
        for row in range(start, min(end, len(left))):
            steps[row] = left[row].round().clamp(-_MOST_WEIGHT, _MOST_WEIGHT)
            left[row] -= steps[row]
            left[row + 1 : end].addr_(shares[row, row + 1 : end], left[row], alpha=-1)
        left[end:] -= shares[start:end, end:].T @ left[start:end]
    return steps[order.argsort()].to(torch.int8), scale
