"""The encoder of whisper-tiny as an int8 ONNX graph for input of any length. No decoder, no text."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from zrstream.arrays import Floats
from zrstream.encoder.mel import BANDS, levelled_mel

Weights = dict[str, Floats]

CPU = "CPUExecutionProvider"
WIDTH = 384
HEADS = 6
LAYERS = 4
VOICE_LAYER = 1  # its mean over time tells voices apart and says little of the subject


def read_weights(path: Path) -> Weights:
    prefix = "model.encoder."
    with safe_open(path, "np") as file:
        names = file.keys()
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names if name.startswith(prefix)}


class Encoder:
    """Turns samples into the states of the last layer and of `VOICE_LAYER`, each frames × `WIDTH`.

    `loud` names, by layer, the few neurons whose huge activations would use up the int8 range; they run in float32.
    With `loud=None` all of it runs in float32, and each layer's neurons follow as further results.
    """

    def __init__(self, weights: Weights, loud: Mapping[int, NDArray[np.int64]] | None, provider: str = CPU) -> None:
        from zrstream.network import Network  # ONNX takes half a second to import, and `TiledEncoder` needs none

        self._weights = weights
        self._int8 = loud is not None and provider == CPU
        self._net = net = Network()
        self._neurons: list[str] = []
        x = net.op("Add", self._convolutions("mel"), "positions")
        states: list[str] = []
        for layer in range(LAYERS):
            x = self._attention(x, f"layers.{layer}.")
            x = self._perceptron(x, f"layers.{layer}.", (loud or {}).get(layer))
            if layer in (VOICE_LAYER, LAYERS - 1):
                states.insert(0, net.op("LayerNormalization", x, np.ones(WIDTH, np.float32)))
        outputs = states + self._neurons if loud is None else states
        self._session = net.session({"mel": [1, "steps", 3 * BANDS], "positions": ["frames", WIDTH]}, outputs, provider)
        self._positions = weights["embed_positions.weight"]
        del self._net, self._weights

    def __call__(self, samples: Floats) -> list[Floats]:
        mel = np.pad(levelled_mel(samples), ((1, 1), (0, 0)))
        triples = np.concatenate([mel[:-2], mel[1:-1], mel[2:]], axis=1)
        inputs = {"mel": triples[None], "positions": self._positions[: len(triples) // 2]}
        return [result[0] for result in self._session.run(None, inputs)]

    def _convolutions(self, triples: str) -> str:
        """Both width-3 convolutions, as products with three steps side by side; the second has stride 2."""
        net, weights = self._net, self._weights
        first, second = (weights[f"conv{i}.weight"].T.reshape(-1, WIDTH) for i in (1, 2))
        x = self._gelu(self._dense(triples, first, weights["conv1.bias"], exact=True))
        x = net.op("Pad", x, _ints(0, 1, 0, 0, 1, 0))
        taps = [net.op("Slice", x, _ints(i), _ints(end), _ints(1), _ints(2)) for i, end in enumerate((-2, -1, 1 << 30))]
        return self._gelu(self._dense(net.op("Concat", *taps, axis=2), second, weights["conv2.bias"]))

    def _attention(self, x: str, layer: str) -> str:
        def project(operand: str, name: str) -> str:
            prefix = f"{layer}self_attn.{name}_proj."
            bias = self._weights.get(prefix + "bias", np.zeros(WIDTH, np.float32))
            return self._dense(operand, self._weights[prefix + "weight"].T, bias)

        normal = self._normalise(x, layer + "self_attn_layer_norm.")
        parts = [project(normal, name) for name in "qkv"]
        mixed = self._net.op("MultiHeadAttention", *parts, num_heads=HEADS, domain="com.microsoft")
        return self._net.op("Add", x, project(mixed, "out"))

    def _perceptron(self, x: str, layer: str, loud: NDArray[np.int64] | None) -> str:
        up, up_bias, down, down_bias = (self._weights[f"{layer}fc{i}.{n}"] for i in (1, 2) for n in ("weight", "bias"))
        normal = self._normalise(x, layer + "final_layer_norm.")
        groups = [(np.setdiff1d(np.arange(len(up)), [] if loud is None else loud), down_bias, False)]
        if loud is not None:
            groups.append((loud, np.zeros_like(down_bias), True))
        for neurons, bias, exact in groups:
            self._neurons.append(self._gelu(self._dense(normal, up[neurons].T, up_bias[neurons], exact)))
            x = self._net.op("Add", x, self._dense(self._neurons[-1], down.T[neurons], bias, exact))
        return x

    def _dense(self, x: str, matrix: Floats, bias: Floats, exact: bool = False) -> str:
        if exact or not self._int8:
            return self._net.op("Add", self._net.op("MatMul", x, matrix), bias)
        step = np.abs(matrix).max(axis=0) / np.float32(63) + np.float32(1e-12)  # 7 bits cannot saturate AVX2's sums
        quantised = np.rint(matrix / step).astype(np.int8)
        return self._net.op("DynamicQuantizeMatMul", x, quantised, step, "", bias, domain="com.microsoft")

    def _normalise(self, x: str, prefix: str) -> str:
        return self._net.op("LayerNormalization", x, self._weights[prefix + "weight"], self._weights[prefix + "bias"])

    def _gelu(self, x: str) -> str:
        return self._net.op("Gelu", x, domain="com.microsoft")


def _ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
