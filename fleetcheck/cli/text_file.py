"""A text file that the caller named."""

from ..rules.faults import Refused


def read_text(what: str, path: str, limit: int) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise Refused(f"cannot read the {what} {path}: {error.strerror}") from None
    except UnicodeError:
        raise Refused(f"the {what} {path} is not UTF-8; save it as UTF-8") from None
    if len(text) > limit:
        raise Refused(f"the {what} {path} has more than {limit} characters")
    return text
