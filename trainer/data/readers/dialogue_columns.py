"""The usual names for the parts of a dialogue, in tables and JSON records alike."""

from trainer.data.readers.columns import Columns, names, plain, ranked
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
    "channelid roomid caseid ticketnumber conversationnumber",
)
_TEXT = names("text message utterance content body messagetext msg", "line fulltext comment")
_SPEAKER = ranked(
    "speaker sender author from sendername authorname speakername fromname speakerid speakeridx "
    "authorid senderid fromid user username userid character participant nick who name absender"
)
_ROLE = ranked("role authorrole senderrole authortype sendertype usertype speakertype")
_ID = ranked("messageid tweetid commentid utteranceid idstr id")
_PARENT = ranked(
    "parentid parentmessageid inresponsetotweetid inreplytostatusidstr inreplytostatusid "
    "referencedtweets"
)
_ABOUT_A_MESSAGE = {
    "speaker": _SPEAKER,
    "role": _ROLE,
    "inbound": ranked("inbound direction"),
    "number": names("turn turnid turnindex turnnumber turnidx utteranceidx seq sequence"),
    "time": ranked(
        "timestamp timestampms sentat createdat datetime createddate createdtime createdutc "
        "createtime created sent ts time"
    ),
    "date": names("date"),
    "position": names("order position"),
    "id": _ID,
    "parent": _PARENT,
    "link": ranked("replyto replytoid replytomessageid inreplyto"),
    "public": names("public ispublic"),
    "private": names("private isprivate internal isinternal isnote"),
    "deleted": names("deleted isdeleted"),
    "kind": ranked("parttype messagetype eventtype type"),
    "attachments": names("attachments attachment media"),
    "tool_call": names("toolcalls functioncall"),
}
_OPTIONAL = {
    **_ABOUT_A_MESSAGE,
    "history": names("history"),
    "approved": names("label ktotag"),
    "split": names("split"),
}
_WEAK_POST = _POST[2]
TURN_LISTS = "turns messages conversations conversation dialog dialogue utterances content"


def dialogue_columns(source: Source, options: ReadOptions) -> Columns:
    """For a row or record that is a pair, or a message in a log."""
    layouts = [
        {"instruction": names("instruction"), "input": names("input"), "reply": _REPLY},
        {"post": _POST, "reply": [*_REPLY, {"chosen"}]},
        {"conversation": _CONVERSATION, "text": _TEXT},
        # Only now, because in a log a column called "agent" holds a name, not a reply.
        {"post": [_POST[0], _WEAK_POST], "reply": _REPLIER},
        {"text": _TEXT, "parent": _PARENT},
        {"text": _TEXT, "speaker": _SPEAKER},
        {"text": _TEXT, "role": _ROLE},
    ]
    return Columns(source, options, layouts, _OPTIONAL)


def turn_columns(source: Source, options: ReadOptions) -> Columns:
    """For a message in a conversation's own list."""
    text = ranked("content value text message utterance body msg fulltext line comment")
    optional = {**_ABOUT_A_MESSAGE, "speaker": [*_SPEAKER, {"agent"}]}
    return Columns(
        source, options, [{"text": text}, {"tool_call": optional["tool_call"]}], optional
    )


def may_hold_names(header: str) -> bool:
    """Whether a column with this name, such as "user", could hold speakers as well as posts."""
    return plain(header) in _WEAK_POST


def names_a_text(header: str) -> bool:
    return plain(header) in _TEXT[0]


def column_remedy(source: Source) -> str:
    return (
        f"For one pair a row, add {source.override(post_column='NAME', reply_column='NAME')}. For "
        f"one message a row, add {source.override(speaker_column='NAME', text_column='NAME')}, "
        f"with {source.key('conversation_column')} and {source.key('time_column')} if the file "
        "has those."
    )
