"""The manual's examples, so that tests run what readers copy."""

from markdown_it import MarkdownIt

from .. import ROOT

DOCS = ROOT / "docs"


def code_blocks(page, language):
    tokens = MarkdownIt().parse((DOCS / page).read_text("utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]
