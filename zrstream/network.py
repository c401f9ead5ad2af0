"""Building ONNX graphs from arrays of weights, and running them."""

from typing import Any

import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from zrstream.errors import ModelError

Operand = str | NDArray[Any]


class Network:
    """A graph under construction. Operands are the names of earlier results, or constant arrays."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add an operator, and return the name of its first result."""
        name = f"result{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, [self._name(x) for x in operands], [name], **attributes))
        return name

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        self._constants.append(numpy_helper.from_array(operand, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)

    def session(self, inputs: dict[str, list[int | str]], outputs: list[str], provider: str) -> Any:
        """A one-thread session: parallel work is whole files, in separate workers."""
        if provider not in (available := onnxruntime.get_available_providers()):
            raise ModelError(f"onnxruntime has no provider {provider}; it has {', '.join(available)}")
        graph = helper.make_graph(
            self._nodes,
            "zrstream",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=[provider])
        if session.get_providers()[0] != provider:  # it falls back to the CPU without an error
            raise ModelError(f"onnxruntime cannot start {provider}: check its libraries, or unset `provider`")
        return session
