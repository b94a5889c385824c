"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """On one line, with nothing in it that a terminal or a font would act on."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
