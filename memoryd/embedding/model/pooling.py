"""Reduce the vectors of a text's tokens to one, as the model's Sentence Transformers files say."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# Each mode, with the flag that older versions saved for it. Several flags apply in this order.
_MODES: dict[str, tuple[str, Callable[[Vectors], Any]]] = {
    "cls": ("cls_token", lambda tokens: tokens[0]),
    "max": ("max_tokens", lambda tokens: tokens.max(axis=0)),
    "mean": ("mean_tokens", lambda tokens: tokens.mean(axis=0)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5),
    "weightedmean": ("weightedmean_tokens", lambda tokens: np.average(tokens, 0, np.arange(len(tokens)) + 1)),
    "lasttoken": ("lasttoken", lambda tokens: tokens[-1]),
}


class Pooling:
    """Pools as `settings` say, which are those of 1_Pooling/config.json. The default is the mean."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        flagged = [mode for mode, (flag, _) in _MODES.items() if settings.get(f"pooling_mode_{flag}")]
        modes = settings.get("pooling_mode") or flagged or "mean"
        if not isinstance(modes, list):
            modes = [modes]
        for mode in modes:
            if mode not in _MODES:
                raise ValueError(f"its pooling_mode is {mode!r}, and not one of {', '.join(_MODES)}")
        self._functions = [_MODES[mode][1] for mode in modes]
        self.is_first_token = modes == ["cls"]
        self.includes_prompt = settings.get("include_prompt", True)

    def apply(self, tokens: Vectors) -> Vectors:
        return np.concatenate([function(tokens) for function in self._functions])
