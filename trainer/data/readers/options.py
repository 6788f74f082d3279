"""What users can say about their files. Each option settles one ambiguity."""

from dataclasses import dataclass


@dataclass
class FileOptions:
    """The options that dialogues and triples share."""

    encoding: str = "utf-8"  # Any of Python's text codecs, such as cp1252, utf-16 or gb18030.
    delimiter: str = "auto"  # Between a table's cells: tab, comma, semicolon or pipe.
    quotes: str = "auto"  # csv: quotation marks enclose cells. literal: they are text.
    header_row: int = -1  # The row of column names, from 1. 0: there is none. -1: find it.
    sheet: str = ""  # The name of the workbook's sheet to read.


@dataclass
class ReadOptions(FileOptions):
    """How to read dialogues. A column is given by its name or its letter, a JSON key by name."""

    format: str = "auto"  # A name from docs/formats.md, for files that are not recognised.
    post_column: str = ""  # The post, where each row is a pair.
    reply_column: str = ""  # The reply, where each row is a pair.
    conversation_column: str = ""  # The conversation's id, where each row is a message.
    text_column: str = ""  # The message, where each row is a message.
    speaker_column: str = ""  # Who wrote the message, where each row is a message.
    time_column: str = ""  # When the message was sent. none: keep the order of the file.
    turns_column: str = ""  # The list of turns, where each row or record is a conversation.
    date_order: str = "auto"  # dmy, mdy or ymd: how to read a date such as 03/01/24.
    silence_hours: float = 6.0  # A longer pause in a chat starts a new conversation. 0: none does.


@dataclass
class TripleOptions(FileOptions):
    """How to read triples. A column is given by its name or its letter."""

    language: str = "en"  # ConceptNet's code for the language of both head and tail.
    head_column: str = ""  # The head entity.
    relation_column: str = ""  # The relation.
    tail_column: str = ""  # The tail entity.
    weight_column: str = ""  # The weight, or a true-or-false label.
