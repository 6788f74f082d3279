"""The usual names for the parts of a dialogue, in tables and JSON records alike."""

from trainer.data.readers.columns import Columns, names
from trainer.data.readers.options import ReadOptions
from trainer.data.readers.source import Source

_POST = names(
    "post posts question questions prompt prompts query input instruction request q inputtext "
    "posttext questiontext userquery "
    "usermessage userinput customermessage customerquestion frage pregunta 问题 问",
    "message context utterance text pattern",
    "customer user human client source src sourcetext",
)
_REPLY = names(
    "reply replies answer answers response responses completion output a outputtext responsetext "
    "replytext answertext agentanswer assistantresponse "
    "botresponse botreply agentreply agentresponse antwort respuesta réponse 回答 答案 回复 答"
)
_REPLIER = names("agent assistant bot chatbot gpt support target tgt targettext")
_CONVERSATION = names(
    "conversation conversationid convid conv dialogue dialogueid dialog dialogid chatid",
    "thread threadid session sessionid ticket ticketid chat",
)
_TEXT = names("text message utterance content body messagetext msg", "line")
_OPTIONAL = {
    "speaker": names("speaker role sender author from speakerid", "user username userid name"),
    "order": names(
        "turn turnid turnindex turnnumber utteranceidx order position seq sequence",
        "timestamp createdat sentat datetime time date",
    ),
    "split": names("split"),
}


def dialogue_columns(source: Source, options: ReadOptions) -> Columns:
    layouts = [
        {"post": _POST, "reply": _REPLY},
        {"conversation": _CONVERSATION, "text": _TEXT},
        # Last, because in a log a column called "agent" holds a name, not a reply.
        {"post": [_POST[0], _POST[2]], "reply": _REPLIER},
    ]
    return Columns(source, options, layouts, _OPTIONAL)


def column_remedy(source: Source) -> str:
    return (
        f"Say which they are with {source.override(post_column='NAME', reply_column='NAME')} or, "
        f"for one message a row, {source.override(conversation_column='NAME', text_column='NAME')}."
    )
