"""The judging page and its two calls. No answer names a system or tells which side it is on."""

import asyncio
import hashlib
import signal
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from serving.static_page import page_routes
from tools.judge.study import CRITERIA, OUTCOMES, Question, Study
from trainer.errors import InputError

HOST = "127.0.0.1"
MOST_NAME_CHARACTERS = 40
_SIDES = {"left": 1, "tie": 0, "right": -1}


class JudgingApi:
    def __init__(self, study: Study) -> None:
        self.study = study
        # A tab left open from another study must not write into this one.
        self.stamp = hashlib.sha256(study.secret.encode()).hexdigest()
        self.app = web.Application(middlewares=[_guard], client_max_size=4096)
        self.app.add_routes(page_routes("tools.judge", "judge"))
        self.app.add_routes([web.get("/sheet", self.sheet), web.post("/judgement", self.judgement)])

    async def sheet(self, request: web.Request) -> web.Response:
        """Every question for one judge, in order, with the side chosen so far."""
        judge, given = _judge(request.query.get("judge")), self.study.judgements()
        questions = []
        for place, first_on_left in self.study.sheet(judge).items():
            item = self.study.items[place]
            left, right = item.replies if first_on_left else reversed(item.replies)
            sides = {_outcome(side, first_on_left): side for side in _SIDES}
            for criterion in CRITERIA:
                side = sides.get(given.get(Question(judge, place, criterion), ""))
                shown = {"post": item.post, "left": left, "right": right, "side": side}
                questions.append({"item": place, "criterion": criterion, **shown})
        return web.json_response({"study": self.stamp, "judge": judge, "questions": questions})

    async def judgement(self, request: web.Request) -> web.Response:
        # No other site's page can send this type without the server's leave.
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send application/json.")
        try:
            body = await request.json()
            if body["study"] != self.stamp:
                raise web.HTTPConflict(text="Another study is running now. Reload the page.")
            question = Question(_judge(body["judge"]), body["item"], body["criterion"])
            outcome = _outcome(body["side"], self.study.sheet(question.judge)[question.item])
            if question.criterion not in CRITERIA or type(question.item) is not int:
                raise ValueError
        except (ValueError, LookupError, TypeError, RecursionError):
            raise web.HTTPBadRequest(text="This is not a judgement of this study.") from None
        self.study.record(question, outcome)
        return web.Response(status=204)


async def serve(study: Study, port: int) -> None:
    """Until Ctrl-C or SIGTERM."""
    runner, stopped = web.AppRunner(JudgingApi(study).app, shutdown_timeout=1), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port} ({error}). Choose another --port."
            ) from None
        print(
            f"Judge at http://{HOST}:{runner.addresses[0][1]}/\n"
            f"Judgements are saved at once in {study.folder}. Ctrl-C stops, with the summary.",
            flush=True,
        )
        await stopped.wait()
    finally:
        await runner.cleanup()


def _outcome(side: str, first_on_left: bool) -> str:
    vote = _SIDES[side] if first_on_left else -_SIDES[side]
    return next(name for name, value in OUTCOMES.items() if value == vote)


def _judge(name: Any) -> str:
    """Anna and anna are one judge."""
    name = " ".join(name.split()).lower() if isinstance(name, str) else ""
    if not 0 < len(name) <= MOST_NAME_CHARACTERS or not name.isprintable():
        raise web.HTTPBadRequest(text=f"Give a name of 1 to {MOST_NAME_CHARACTERS} characters.")
    return name


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    # Any web site can point its own name at 127.0.0.1, and so read private conversations.
    if request.host.partition(":")[0] not in (HOST, "localhost"):
        raise web.HTTPForbidden(text=f"Open this page as localhost or {HOST}.")
    try:
        return await handler(request)
    except (InputError, OSError) as error:
        raise web.HTTPInternalServerError(text=str(error)) from None
