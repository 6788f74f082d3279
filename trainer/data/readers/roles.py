"""What a speaker's name says about their part in a conversation."""

import unicodedata
from functools import lru_cache
from typing import Literal

from trainer.data.readers import limits
from trainer.data.readers.columns import plain

Side = Literal["asking", "answering"]

_ASKING = """user usr enduser human prompter customer client visitor guest caller requester contact
lead kunde cliente 用户 客户"""
_ANSWERING = """assistant agent system sys developer bot chatbot gpt chatgpt model ai support
supportagent customerservice customersupport admin operator staff teammate advisor representative
berater agente 客服 助手"""
_SIDES: dict[str, Side] = {
    **dict.fromkeys(_ASKING.split(), "asking"),
    **dict.fromkeys(_ANSWERING.split(), "answering"),
}
_BACKSTAGE = {
    **dict.fromkeys(["system", "developer"], "system_message"),
    **dict.fromkeys(["tool", "function", "functioncall", "observation"], "tool_message"),
}


@lru_cache(4096)
def side_of(speaker: str) -> Side | None:
    """The side of a role such as "customer" or "SYSTEM". None for a peer: "Ann", "agent_1", "A"."""
    return _SIDES.get(plain(speaker))


@lru_cache(4096)
def backstage_reason(speaker: str) -> str | None:
    """For a role that usually writes prompts or tool results, the reason to drop its messages."""
    return _BACKSTAGE.get(plain(speaker))


@lru_cache(4096)
def identity(speaker: str) -> str:
    """Equal for the spellings of one name in a log that was typed: "Ann", "ANN", "Ann:"."""
    if len(speaker) > limits.NAME_CHARACTERS:
        return speaker
    return unicodedata.normalize("NFKC", speaker).casefold().rstrip(".: ")
