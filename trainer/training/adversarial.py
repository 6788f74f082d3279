"""The two stages after likelihood: the discriminator alone, then it and the generator in turn."""

import math
from collections.abc import Mapping

from trainer.data.batches import RandomBatches
from trainer.model.component import named_weights
from trainer.training.contest import Contest
from trainer.training.feature_matching import FeatureMatching
from trainer.training.optimizer import Optimizer, warm_then_decay
from trainer.training.policy_gradient import PolicyGradient
from trainer.training.setting import Setting
from trainer.training.stage import Move, Stage, Validation
from trainer.training.steps import measurement

METHODS: dict[str, type[FeatureMatching | PolicyGradient]] = {
    "feature_matching": FeatureMatching,
    "policy_gradient": PolicyGradient,
}

_VALIDATION_BATCHES = 4
_LEAST_LENGTH = 0.7  # Of the starting replies'. Cutting replies short also raises dist_2.


def adversarial_stages(setting: Setting) -> list[Stage]:
    config, settings = setting.config, setting.config.adversarial
    if settings.method == "none":
        return []
    contest = Contest(setting.model, config)
    method = METHODS[settings.method](contest)
    judging = Optimizer(named_weights(contest.discriminator), lambda _: settings.discriminator_rate)
    judge = Move(method.discriminator_losses, judging)
    turn = settings.update_ratio + len(method.generator_moves)
    steps = settings.rounds * turn
    speaking = Optimizer(
        method.moved, warm_then_decay(settings.learning_rate, steps, config.train.warmup)
    )
    moves = [judge] * settings.update_ratio + [
        Move(losses, speaking) for losses in method.generator_moves
    ]

    measure = measurement(method.discriminator_losses, setting.cluster)
    valid = RandomBatches(setting.valid, settings.batch_size, seed=0)

    def judged() -> Validation:
        return Validation(measure(map(valid.at, range(_VALIDATION_BATCHES))))

    def previewed() -> Validation:
        validation = setting.preview()
        validation.scalars |= judged().scalars
        return validation

    def merit(now: Mapping[str, float], start: Mapping[str, float]) -> float:
        """Diversity, as long as relevance and length hold."""
        lost = start["lift"] - now["lift"] > (1 - settings.lift_floor) * abs(start["lift"])
        return -1.0 if lost or now["length"] < _LEAST_LENGTH * start["length"] else now["dist_2"]

    def batches(stream: int) -> RandomBatches:
        return RandomBatches(setting.train, settings.batch_size, 2 * config.seed + stream)

    pretraining, every = (
        settings.discriminator_steps,
        turn * math.ceil(settings.rounds / settings.validations),
    )
    return [
        Stage(
            "discriminator",
            pretraining,
            batches(0),
            [judge],
            judged,
            math.ceil(pretraining / 2),
        ),
        Stage(
            "adversarial", steps, batches(1), moves, previewed, every, merit, start_competes=True
        ),
    ]
