"""The Silero voice activity detector, rebuilt to take a minute of audio in one call."""

from importlib.resources import files

import numpy as np
import onnx
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from zrstream.arrays import Floats
from zrstream.network import Network, ints

CHUNK_SAMPLES = 512
CONTEXT_SAMPLES = 64
MODEL = files("zrstream.audio") / "weights" / "silero_vad.onnx"


class Silero:
    """Gives the probability of speech in each 32 ms chunk of 16 kHz audio."""

    def __init__(self) -> None:
        weights = _weights()
        self._window = weights["stft.forward_basis_buffer"][0, 0]
        net, x, steps = Network(), "spectra", 4
        for layer, stride in enumerate((1, 2, 2, 1)):
            name = f"encoder.{layer}.reparam_conv"
            matrix, steps = _unrolled(weights[f"{name}.weight"], steps, stride)
            x = net.op("Relu", net.op("Gemm", x, matrix, np.tile(weights[f"{name}.bias"], steps)))

        def gates(name: str) -> Floats:
            """PyTorch orders an LSTM's gates i, f, c, o; ONNX wants i, o, f, c."""
            i, f, c, o = np.split(weights[f"decoder.rnn.{name}"], 4)
            return np.concatenate([i, o, f, c])[None]

        bias = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)
        x = net.op("Unsqueeze", x, ints(1))
        x = net.op("LSTM", x, gates("weight_ih"), gates("weight_hh"), bias, hidden_size=128)
        x = net.op("MatMul", net.op("Relu", x), weights["decoder.decoder.2.weight"][0])
        x = net.op("Sigmoid", net.op("Add", x, weights["decoder.decoder.2.bias"]))
        self._session = net.session({"spectra": ["n", 516]}, [x])

    def __call__(self, samples: Floats) -> Floats:
        padded = np.pad(samples, (CONTEXT_SAMPLES, -len(samples) % CHUNK_SAMPLES))
        chunks = sliding_window_view(padded, CONTEXT_SAMPLES + CHUNK_SAMPLES)[::CHUNK_SAMPLES]
        steps = sliding_window_view(np.pad(chunks, ((0, 0), (0, 64)), "reflect"), 256, axis=1)[:, ::128]
        spectra = np.abs(scipy.fft.rfft(steps * self._window)).reshape(len(chunks), -1)
        return np.ravel(self._session.run(None, {"spectra": spectra})[0])


def _weights() -> dict[str, Floats]:
    """The 16 kHz weights, which the published graph holds as constants in one branch of an If."""
    choice = next(node for node in onnx.load_from_string(MODEL.read_bytes()).graph.node if node.op_type == "If")
    branch = next(attribute.g for attribute in choice.attribute if attribute.name == "then_branch")
    constants = (node for node in branch.node if node.op_type == "Constant")
    return {node.output[0].split("__")[-1]: onnx.numpy_helper.to_array(node.attribute[0].t) for node in constants}


def _unrolled(kernel: Floats, steps: int, stride: int) -> tuple[Floats, int]:
    """A padded width-3 convolution over a few steps as one matrix, and the steps that it leaves."""
    centres = range(0, steps, stride)
    matrix = np.zeros((steps + 2, kernel.shape[1], len(centres), kernel.shape[0]), np.float32)
    for i, centre in enumerate(centres):
        matrix[centre : centre + 3, :, i] = kernel.T
    return matrix[1:-1].reshape(steps * kernel.shape[1], -1), len(centres)
