"""Turns config files and `--params_override` into checked changes to a Config."""

import dataclasses
import difflib
import math
import platform
import re
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import yaml
from official.modeling import hyperparams

from trainer.config.presets import preset, preset_names
from trainer.config.schema import Config
from trainer.errors import InputError

_MAX_CONFIG_BYTES = 100_000
_ASSIGNMENT = re.compile(r"(?:^|,)\s*([A-Za-z_][\w.]*)\s*=")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")
_GENERATORS = ("seq2seq", "pretrained")
# The families that may change a setting, or give it a certain value.
_FAMILIES = {
    "planner.topic": _GENERATORS,
    "planner.first_word": _GENERATORS,
    "knowledge.reader": ("seq2seq",),
    "knowledge.reader=graph": _GENERATORS,
    "adversarial.method": ("seq2seq",),
    "adversarial.method=feature_matching": _GENERATORS,
    "adversarial.paper_recipe": ("seq2seq",),
    "train.blank_posts": ("seq2seq",),
    "decode.anti_lm_weight": _GENERATORS,
    "decode.relevance": _GENERATORS,
    "decode.drafts": _GENERATORS,
    "decode.precision": ("pretrained",),
    "decode.repetition_penalty": ("pretrained",),
}
_OWN_SECTIONS = {
    "pretrained": ("pretrained", "The pretrained.* settings are"),
    "ranker": ("ranker", "The ranker.* settings are"),
    "answers": ("ranker", "--answers and the answers.* settings are"),
}
# A run's config.yaml has to hold them, and one pattern has to match all the blocked words.
_MOST_FALLBACK_CHARACTERS, _MOST_BLOCKED_WORDS, _MOST_BLOCKED_BYTES = 2000, 2000, 30_000
_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def apply_file(config: Config, name_or_path: str) -> None:
    if name_or_path in preset_names():
        content = preset(name_or_path).read_bytes()
    elif Path(name_or_path).is_file():
        with open(name_or_path, "rb") as file:
            content = file.read(_MAX_CONFIG_BYTES + 1)
    else:
        names = ", ".join(preset_names())
        raise InputError(f"--config {name_or_path}: neither a file nor one of {names}.")
    values = parse_yaml(content, name_or_path)
    families = {}
    if isinstance(values, dict):
        values.pop("format_version", None)  # So that a run's config.yaml serves as a config.
        if name_or_path in preset_names():
            families = values.pop("families", {})  # What an overlay means for the other families.
    apply(config, families.get(config.family, values) or {}, name_or_path)


def apply_text(config: Config, text: str) -> None:
    """`a.b=1,c.d=x`, YAML, or the path of a YAML file."""
    source = "--params_override"
    if _ASSIGNMENT.match(text):
        parts = _ASSIGNMENT.split(text)[1:]
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            apply(config, {key: _Unparsed(value.strip(" "))}, source)
    elif text.endswith((".yaml", ".yml")) and ": " not in text:
        apply_file(config, text)
    elif text.strip():
        apply(config, parse_yaml(text, source), source)


def apply(section: hyperparams.Config, values: Any, source: str, prefix: str = "") -> None:
    """The Model Garden's strict override, with the type and range checks that it lacks."""
    if not isinstance(values, Mapping):
        what = f"{prefix[:-1]} is a section, so it takes" if prefix else "expected"
        raise InputError(f"{source}: {what} settings such as train.epochs=3, or YAML for them.")
    fields = {field.name: field for field in dataclasses.fields(section)}
    for dotted, value in values.items():
        name, _, rest = str(dotted).partition(".")
        current = getattr(section, name) if name in fields else None
        if isinstance(current, hyperparams.Config):
            apply(current, {rest: value} if rest else value, source, f"{prefix}{name}.")
        elif name in fields and not rest:
            checked = _checked(value, fields[name], f"{source}: {prefix}{name}")
            section.override({name: checked}, is_strict=True)
        else:
            close = difflib.get_close_matches(f"{prefix}{dotted}", flatten(Config()), 1)
            hint = f"Did you mean {close[0]}?" if close else "docs/config.md lists them all."
            raise InputError(f"{source}: there is no setting {prefix}{dotted}. {hint}")


def check(config: Config) -> None:
    """Refuses settings that are each in range but do not go together."""
    decode = config.decode
    if decode.min_words > decode.max_words:
        raise InputError("decode.min_words is above decode.max_words. Lower it.")
    if len(decode.fallback) > _MOST_FALLBACK_CHARACTERS:
        raise InputError(f"decode.fallback is over {_MOST_FALLBACK_CHARACTERS:,} characters.")
    blocked = "".join(decode.blocked_words).encode(errors="replace")
    if len(decode.blocked_words) > _MOST_BLOCKED_WORDS or len(blocked) > _MOST_BLOCKED_BYTES:
        raise InputError(
            f"decode.blocked_words is over the limit of {_MOST_BLOCKED_WORDS:,} entries or "
            f"{_MOST_BLOCKED_BYTES:,} bytes. Shorten it."
        )
    if config.data.linked_only and not config.knowledge.path:
        raise InputError("data.linked_only needs triples to link by. Give --knowledge.")
    if not config.planner.topic_candidates:
        raise InputError("planner.topic_candidates is empty. Give at least one number of topics.")
    for key in ("anti_lm_weight", "relevance"):
        if getattr(decode, key) and config.family == "seq2seq" and not config.train.blank_posts:
            raise InputError(f"decode.{key} needs a model trained with train.blank_posts above 0.")
    own, plain = flatten(config), flatten(Config())
    for section, (family, subject) in _OWN_SECTIONS.items():
        if config.family != family and getattr(config, section) != getattr(Config(), section):
            raise InputError(f"{subject} for --config {family}. Add that.")
    for key in (key for key in own if key in _FAMILIES and own[key] != plain[key]):
        setting = f"{key}={own[key]}"
        if config.family not in (families := _FAMILIES.get(setting, _FAMILIES[key])):
            raise InputError(
                f"{setting} is for --config {' or '.join(families)}, and this is {config.family}. "
                "Leave it, or the --config that sets it, out."
            )
    if decode.precision == "int8" and platform.machine() != "x86_64":
        raise InputError("decode.precision=int8 needs an x86 processor. Export on one.")


def flatten(config: hyperparams.Config) -> dict[str, Any]:
    """Every setting by its dotted key."""

    def walk(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for name, value in values.items():
            if isinstance(value, dict):
                yield from walk(value, f"{prefix}{name}.")
            else:
                yield prefix + name, value

    return dict(walk(config.as_dict(), ""))


def parse_yaml(content: bytes | str, source: str) -> Any:
    if len(content) > _MAX_CONFIG_BYTES:
        raise InputError(f"{source}: over {_MAX_CONFIG_BYTES:,} bytes, too large for a config.")
    try:
        # Merged aliases can expand without bound, and a config has no use for them.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(content)):
            raise ValueError("aliases (*name) are not supported")
        return yaml.safe_load(content)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid YAML: {' '.join(str(error).split())}") from None


class _Unparsed(str):
    """The text after `key=`, whose meaning depends on the key's type."""


def _checked(value: Any, field: dataclasses.Field, where: str) -> Any:
    kind, origin = field.type, typing.get_origin(field.type)
    if isinstance(value, _Unparsed):
        bare = (kind is str or origin is Literal) and not re.fullmatch(r"""(['"]).*\1""", value)
        value = str(value) if bare else parse_yaml(str(value), where)
    if origin is Literal:
        if value not in typing.get_args(kind):
            choices = ", ".join(typing.get_args(kind))
            raise InputError(f"{where} must be one of {choices}, not {value!r}.")
        return value
    if origin is tuple:
        item_kind = typing.get_args(kind)[0]
        if not isinstance(value, list | tuple):
            example = "[8, 16]" if item_kind is int else '["one", "two"]'
            raise InputError(f"{where} must be a list such as {example}, not {value!r}.")
        return tuple(_scalar(item, item_kind, field, where) for item in value)
    return _scalar(value, kind, field, where)


def _scalar(value: Any, kind: Any, field: dataclasses.Field, where: str) -> Any:
    # YAML 1.1 reads 1e-3 as text.
    if kind is float and (type(value) is int or _NUMBER.fullmatch(str(value))):
        value = float(str(value))
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise InputError(f"{where} must be {_KIND_NAMES[kind]}, not {value!r}.")
    if "range" in field.metadata:
        low, high = field.metadata["range"]
        if not low <= value <= min(high, 2**31 - 1):
            raise InputError(f"{where} must be from {low} to {min(high, 2**31 - 1)}, not {value}.")
    return value
