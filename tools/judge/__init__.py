"""Blind judging of replies: two systems against each other, or any number for sense."""
