"""Stock LSTM and GRU layers along a sweep, where a row's cells share all steps before the change.

Arrays have the cells on their last axis, so that each gate is contiguous. A gate's weights are
negated, so that to multiply by its sigmoid is to divide by 1 + exp(z).
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sklearn_ice._engines.networks.graph import mask_of
from sklearn_ice._model import exact_type
from sklearn_ice._threads import on_threads

_NUMBERS_IN_CACHE = 2**17  # of the gates of one block of cells


def is_read(layer: Any) -> bool:
    if exact_type(layer) not in ("keras.LSTM", "keras.GRU") or "call" in vars(layer):
        return False
    activations = sys.modules["keras"].activations
    return bool(
        layer.activation is activations.tanh
        and layer.recurrent_activation is activations.sigmoid
        and layer.dtype_policy.name == "float32"
        and getattr(layer, "reset_after", True)
        and not (layer.go_backwards or layer.stateful or layer.return_state)
    )


class Recurrence:
    """One layer. A step multiplies the stack of the last output, the input and a 1 by `weights`."""

    def __init__(self, layer: Any) -> None:
        self.n_units = n = layer.units
        self.is_lstm = exact_type(layer) == "keras.LSTM"
        self.returns_sequences = layer.return_sequences
        self.zeroes_padding = layer.zero_output_for_mask
        kernel, recurrent, *bias = layer.get_weights()
        if self.is_lstm:  # Keras has the gates input, forget, candidate and output
            weights = np.vstack([recurrent, kernel, bias[0] if bias else np.zeros(4 * n)])
            weights = weights[:, np.r_[: 2 * n, 3 * n : 4 * n, 2 * n : 3 * n]]
            weights[:, : 3 * n] *= -1
        else:  # update and reset, and then the candidate's parts from the output and the input
            of_input, of_output = bias[0] if bias else np.zeros((2, 3 * n))
            from_output = np.vstack([recurrent, 0 * kernel, of_output])
            from_input = np.vstack([0 * recurrent, kernel, of_input])
            gates = -(from_output + from_input)[:, : 2 * n]
            weights = np.hstack([gates, from_output[:, 2 * n :], from_input[:, 2 * n :]])
        self.weights = np.ascontiguousarray(weights.T, np.float32)

    def __call__(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], n_points: int, n_threads: int
    ) -> Any:
        """The layer's output for cells of which each `n_points` in turn are those of one row."""
        others = [value for name, value in kwargs.items() if name != "mask"]
        if len(args) > 1 or any(value is not None and value is not False for value in others):
            return None
        ops = sys.modules["keras"].ops
        mask = mask_of(args[0]) if kwargs.get("mask") is None else kwargs["mask"]
        x = np.asarray(
            args[0] if isinstance(args[0], np.ndarray) else ops.convert_to_numpy(args[0]),
            np.float32,
        )
        if mask is None:
            return self._outputs(x, None, n_points, n_threads)
        outputs = ops.convert_to_tensor(
            self._outputs(x, ops.convert_to_numpy(mask), n_points, n_threads)
        )
        if self.returns_sequences:
            outputs._keras_mask = mask
        return outputs

    def _outputs(self, x: np.ndarray, mask: Any, n_points: int, n_threads: int) -> np.ndarray:
        n_shared = min(_count_shared(one, n_points) for one in (x, mask) if one is not None)
        n_cells, n_steps, _ = x.shape
        outputs = np.empty(
            (n_cells, n_steps if self.returns_sequences else 0, self.n_units), x.dtype
        )
        states = np.zeros((2, self.n_units, n_cells // n_points), np.float32)

        def advance(cells: slice, steps: slice, states: np.ndarray) -> None:
            parts = [None if one is None else one[cells, steps] for one in (x, mask, outputs)]
            size = max(64, _NUMBERS_IN_CACHE // len(self.weights))

            def run(first: int) -> None:
                block = slice(first, first + size)
                self._run(
                    states[..., block], *(None if one is None else one[block] for one in parts)
                )

            on_threads(run, range(0, states.shape[-1], size), n_threads)

        advance(slice(None, None, n_points), slice(n_shared), states)
        outputs[:, :n_shared] = outputs[::n_points, :n_shared].repeat(n_points, axis=0)
        states = states.repeat(n_points, axis=-1)
        advance(slice(None), slice(n_shared, None), states)
        if self.returns_sequences:
            return outputs
        return (
            states[0].T * mask[:, -1:] if self.zeroes_padding and mask is not None else states[0].T
        )

    def _run(self, states: np.ndarray, x: Any, mask: Any, outputs: Any) -> None:
        """Take the `states` (2, units, cells) through some steps, in place."""
        n = self.n_units
        stack = np.ones((self.weights.shape[1], len(x)), np.float32)
        gates = np.empty((len(self.weights), len(x)), np.float32)
        output = stack[:n]
        output[...] = states[0]
        memory = states[1].copy()
        for step, values in enumerate(np.ascontiguousarray(x.transpose(1, 2, 0))):
            padded = () if mask is None else np.flatnonzero(~mask[:, step])
            kept = (output[:, padded], memory[:, padded]) if len(padded) else None
            stack[n:-1] = values
            if self.is_lstm:
                np.matmul(self.weights, stack, out=gates)
                _lstm(gates.reshape(4, n, -1), output, memory)
            else:  # the last part does not read the output
                np.matmul(self.weights[: 3 * n], stack, out=gates[: 3 * n])
                np.matmul(self.weights[3 * n :, n:], stack[n:], out=gates[3 * n :])
                _gru(gates.reshape(4, n, -1), output)
            if kept:
                output[:, padded], memory[:, padded] = kept
            if self.returns_sequences:
                outputs[:, step] = output.T
                if kept and self.zeroes_padding:
                    outputs[padded, step] = 0
        states[0] = output
        states[1] = memory


@np.errstate(over="ignore")  # an infinite divisor shuts its gate
def _divisors(gates: np.ndarray) -> np.ndarray:
    """The reciprocals of the gates' sigmoids, in place."""
    np.exp(gates, out=gates)
    gates += 1
    return gates


def _lstm(gates: np.ndarray, output: np.ndarray, memory: np.ndarray) -> None:
    write, keep, show = _divisors(gates[:3])
    candidate = np.tanh(gates[3], out=gates[3])
    candidate /= write
    memory /= keep
    memory += candidate
    np.tanh(memory, out=output)
    output /= show


def _gru(gates: np.ndarray, output: np.ndarray) -> None:
    keep, reset = _divisors(gates[:2])
    candidate, from_input = gates[2:]
    candidate /= reset
    candidate += from_input
    np.tanh(candidate, out=candidate)
    output -= candidate
    output /= keep
    output += candidate


def _count_shared(values: np.ndarray, n_points: int) -> int:
    """How many of the first steps are the same in all the cells of each row."""
    by_row = values.reshape(-1, n_points, values[0].size)
    differs = (by_row != by_row[:, :1]).any(axis=(0, 1)).reshape(values.shape[1], -1).any(axis=1)
    return int(differs.argmax()) if differs.any() else len(differs)
