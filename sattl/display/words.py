"""Small pieces of wording."""


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 state" or "1,200 states"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def clip(text: str, length: int = 200) -> str:
    """The text, cut with "..." if it has more than `length` characters."""
    return text if len(text) <= length else text[: length - 3] + "..."
