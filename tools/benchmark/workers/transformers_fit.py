"""Fine-tunes the base model in Transformers for a given time, with LoRA or whole."""

import math
import time
from typing import Any

import numpy as np
import peft
import torch
import transformers

_WARMUP, _MOST_EPOCHS, _IGNORED = 0.03, 3, -100


def work(
    model: str, batches: str, seconds: float, bfloat16: bool, rank: int, rate: float
) -> dict[str, Any]:
    """The rate rises, then falls to zero as the time or the epochs run out, whichever is first."""
    torch.manual_seed(0)
    # Weights that move need float32, or small updates are lost.
    dtype = torch.bfloat16 if bfloat16 and rank else torch.float32
    network: Any = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=dtype)
    if rank:
        lora = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear")
        network = peft.get_peft_model(network, lora)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, rate, weight_decay=0.0, fused=True)
    stored = np.load(batches)
    train, valid = (
        [torch.from_numpy(stored[key]).long() for key in stored if key.startswith(split)]
        for split in ("train", "valid")
    )

    def loss(batch: torch.Tensor) -> torch.Tensor:
        targets = torch.where(batch[1] < 0, _IGNORED, batch[1])
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            ids = batch[0].clamp(min=0)
            return network(ids, labels=targets, shift_labels=targets, use_cache=False).loss

    network.train()
    started, tokens = time.perf_counter(), 0
    for step, batch in enumerate(steps := train * _MOST_EPOCHS):
        if (done := max((time.perf_counter() - started) / seconds, step / len(steps))) >= 1:
            break
        optimizer.param_groups[0]["lr"] = rate * min(done / _WARMUP, (1 - done) / (1 - _WARMUP))
        loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        tokens += int((batch[0] >= 0).sum())
    seconds = time.perf_counter() - started
    network.eval()
    with torch.no_grad():
        counts = [int((batch[1] >= 0).sum()) for batch in valid]
        mean = np.average([float(loss(batch)) for batch in valid], weights=counts)
    result = {"seconds": seconds, "tokens": tokens, "perplexity": math.exp(mean)}
    return result | {"version": transformers.__version__}
