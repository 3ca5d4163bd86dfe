"""The formats of logs. Each is a *source*: a generator of headers, rows of text, and steps that need no header.

A source knows only its syntax, and adds the line or step to any error that is thrown into it. What the columns mean is
for `reading.Reader` to say, by the same rules for all.
"""
