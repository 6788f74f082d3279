"""What a model's chat template puts around the turns of a conversation."""

import re
from typing import NamedTuple, Self

import jinja2
import jinja2.sandbox
import tensorflow as tf

from trainer.errors import InputError
from trainer.features.backbone import Backbone
from trainer.models.pretrained.subwords import Subwords

_CHAT_ML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
# Without a system message, a template adds a long one of its own to every conversation.
_EMPTY_SYSTEM_MESSAGE = (
    "{% if messages[0]['role'] != 'system' %}"
    "{% set messages = [{'role': 'system', 'content': ''}] + messages %}{% endif %}"
)
_TURN = "\ue002"


class Template(NamedTuple):
    """Ids by side: 0 is the user's, and 1 the assistant's."""

    openings: tuple[list[int], list[int]]  # Before a first turn of that side.
    closings: tuple[list[int], list[int]]  # After a turn of that side, up to the other's text.

    @classmethod
    def of(cls, backbone: Backbone, subwords: Subwords) -> Self:
        opening, after_user, after_assistant, last = _around(backbone, "user", "assistant", "user")
        openings = opening, _around(backbone, "assistant", "user")[0]
        controls = re.compile(f"({'|'.join(map(re.escape, subwords.controls))})")
        if last != after_user or not subwords.controls or not controls.match(after_assistant):
            raise _unusable("its turns do not each end in a control token")

        def ids(markup: str) -> list[int]:
            return [
                token
                for at, part in enumerate(controls.split(markup))
                for token in (
                    [subwords.controls[part]]
                    if at % 2
                    else subwords.encode(tf.constant([part]))[0].numpy().tolist()
                )
            ]

        return cls((ids(openings[0]), ids(openings[1])), (ids(after_user), ids(after_assistant)))

    @property
    def end(self) -> int:
        """The token that ends a reply."""
        return self.closings[1][0]


def chat_template(backbone: Backbone) -> str:
    """As Rejoinder uses it. A base model, which has none, gets ChatML."""
    if "chat_template.jinja" in backbone.descriptions:
        own = backbone.read("chat_template.jinja").decode()
    else:
        own = backbone.json("tokenizer_config.json").get("chat_template") or _CHAT_ML
    return _EMPTY_SYSTEM_MESSAGE + str(own).removeprefix(_EMPTY_SYSTEM_MESSAGE)


def _around(backbone: Backbone, *roles: str) -> list[str]:
    """The texts before, between and after turns of these roles, when a reply is to follow."""
    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    named = backbone.json("tokenizer_config.json").items()
    tokens = {
        key: of["content"] if isinstance(of, dict) else of
        for key, of in named
        if key.endswith("_token")
    }
    messages = [{"role": role, "content": _TURN} for role in roles]
    try:
        template = environment.from_string(chat_template(backbone))
        parts = template.render(tokens, messages=messages, add_generation_prompt=True).split(_TURN)
    except jinja2.TemplateError as error:
        raise _unusable(str(error)) from None
    if len(parts) != len(roles) + 1:
        raise _unusable("it leaves turns out")
    return parts


def _unusable(reason: str) -> InputError:
    return InputError(
        f"its chat template cannot be used: {reason}. Give a model with a ChatML template, such "
        "as HuggingFaceTB/SmolLM2-360M-Instruct."
    )
