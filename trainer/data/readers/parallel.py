"""Two files, of posts and of replies, matched line by line."""

import itertools
from collections.abc import Iterator

from trainer.data.readers.source import Source
from trainer.data.readers.turns import Conversation, ReadContext, alternating


def read(context: ReadContext, posts: Source, replies: Source) -> Iterator[Conversation]:
    for number, (post, reply) in enumerate(itertools.zip_longest(posts.lines(), replies.lines())):
        turns = [(post or "").strip(), (reply or "").strip()]
        if not any(turns):
            continue
        if post is None or reply is None:
            shorter, longer = (posts, replies) if post is None else (replies, posts)
            raise shorter.error(
                f"has fewer lines than {longer.name}, whose line {number + 1} has no partner. "
                "Parallel files need one line for each pair, even where a side is empty."
            )
        yield alternating(turns)
