"""Turning posts into printed replies: from a pipe, or in a terminal."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from serving.errors import ServingError
from serving.model import Model, Reply, Steering
from serving.posts import Post

_COMMANDS = {"/temperature": float, "/topic": int, "/first_word": str, "/max_words": int}
_HELP = """/new                 start a new conversation
/topics              list the topics
/topic N             reply on this topic
/first_word WORD     start replies with this word
/temperature T       0 takes the likeliest word each time; more gives more variety
/max_words N         keep replies short
/facts               show or hide the facts that replies copy from
/quit                leave (or Ctrl-D)
A setting without a value goes back to the model's own choice."""
_BREAKS = re.compile(r"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]+")  # Tabs, and `splitlines`' breaks.


@dataclass
class ChatSession:
    """The chat command's settings. Only `talk` keeps a conversation; lines are answered alone."""

    model: Model
    steering: Steering
    facts: bool = False
    suggest: bool = False
    confidence: bool = False
    turns: int = 0
    conversation: list[str] = field(default_factory=list)

    def answer(self, posts: Sequence[Post]) -> list[list[str]]:
        """For each post, its columns: the reply and what was asked for, or the suggestions."""
        if self.suggest:
            return [[first, *filter(None, rest)] for first, *rest in self.model.suggest(posts)]
        return list(map(self._columns, self._replies(posts)))

    def print_lines(self, posts: Sequence[str]) -> None:
        for columns in self.answer(posts):
            print(*(_BREAKS.sub(" ", column) for column in columns), sep="\t", flush=True)

    def talk(self) -> None:
        import readline  # Gives input() line editing and history.

        for setting in ("input-meta on", "output-meta on", "convert-meta off"):
            readline.parse_and_bind(f"set {setting}")  # Non-ASCII bytes are text, not Alt keys.
        print(f"Talking to {self.model.card().name}. /help lists the commands; Ctrl-D leaves.")
        while True:
            try:
                line = input("you> ").strip()
                if line == "/quit":
                    return
                if line:
                    print(self.run_command(line) if line.startswith("/") else self._turn(line))
            except ServingError as error:
                print(f"error: {error}")
            except EOFError:
                print()
                return

    def run_command(self, line: str) -> str:
        command, _, text = (part.strip() for part in line.partition(" "))
        if command == "/new":
            self.conversation.clear()
            return "A new conversation."
        if command == "/topics":
            return list_topics(self.model)
        if command == "/facts":
            self.facts = not self.facts
            self.suggest = self.suggest and not self.facts  # Suggestions name no facts.
            return f"Facts are {'shown' if self.facts else 'hidden'}."
        if command not in _COMMANDS:
            return _HELP
        try:
            value = _COMMANDS[command](text) if text else None
        except ValueError:
            raise ServingError(f"{command} takes a number, not {text!r}.") from None
        steering = self.steering._replace(**{command[1:]: value})
        self.model.check(steering)
        self.steering, self.suggest = steering, False
        return f"{command[1:]}: {text or 'the model picks'}"

    def _replies(self, posts: Sequence[Post]) -> list[Reply]:
        # Each turn gets its own seed, however the input happens to be cut into batches.
        seed = (self.steering.seed or 0) + self.turns
        self.turns += len(posts)
        if self.steering != Steering():
            return self.model.generate(posts, self.steering._replace(seed=seed))
        return self.model.explain(posts) if self.facts else self.model.reply(posts)

    def _columns(self, reply: Reply) -> list[str]:
        columns = [reply.text]
        if self.facts:
            columns.append("; ".join(reply.triples))
        if self.confidence:
            columns.append("" if reply.confidence is None else f"{reply.confidence:.4f}")
            columns.append("true" if reply.declined else "false")
        return columns

    def _lines(self, reply: Reply) -> Iterator[str]:
        yield f"(declined) {reply.text}".rstrip() if reply.declined else reply.text
        if self.facts and reply.triples:
            yield f"facts: {'; '.join(reply.triples)}"
        if reply.confidence is not None:
            yield f"confidence: {reply.confidence:.2f}"

    def _turn(self, post: str) -> str:
        posts = [[*self.conversation, post]]
        if self.suggest:
            [suggestions] = self.model.suggest(posts)
            said, lines = suggestions[0], [*filter(None, suggestions)] or ["(no suggestion)"]
        else:
            [reply] = self._replies(posts)
            said, lines = "" if reply.declined else reply.text, [*self._lines(reply)]
        if said:  # A post without a reply is left out too, so that the speakers still alternate.
            self.conversation += [post, said]
        return "bot> " + "\n".join(lines).replace("\n", "\n     ")


def list_topics(model: Model) -> str:
    lines = [f"{number:3}  {words}" for number, words in enumerate(model.card().topics)]
    return "\n".join(lines) or "This model has no topics. The conditional config learns them."


def waiting_posts(stream: io.BufferedIOBase) -> Iterator[list[str]]:
    """Lines as they arrive: a file goes in batches, and a program gets each reply at once."""
    unfinished = bytearray()
    while chunk := stream.read1(2**16):
        unfinished += chunk
        if b"\n" in chunk:  # Searching only what is new keeps a long line linear.
            *lines, unfinished = unfinished.split(b"\n")
            yield _decode(lines)
    if unfinished:
        yield _decode([unfinished])


def _decode(lines: list[bytearray]) -> list[str]:
    try:
        return [line.decode("utf-8-sig").strip() for line in lines]
    except UnicodeDecodeError as error:
        raise ServingError(
            f"Standard input is not UTF-8 at {error.object[:40]!r}. Save the file as UTF-8."
        ) from None
