"""Link each term and symbol of the glossary at its first use on a page."""

import re
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx

GLOSSARY = "book/reference/glossary"
ENTRY = re.compile(r"^## (.+)\n\n(?:\$([^$]+)\$\. )?", re.M)
NAMES = {"Direct", "Oracle", "Sim"}  # ordinary words, unless they have their capital
# These mean something else in the chapters on DCCF.
STEERING = {"Budget", "Candidate", "Cost", "Effect", "Exposure", "Neighbour", "Target"}
# Words that a page uses in their everyday sense.
EVERYDAY = {"book/real-data": {"Effect"}, "book/spillover": {"Effect"}}


def link_terms(app: Sphinx, doctree: nodes.document, page: str) -> None:
    if page.startswith("book/reference/"):
        return
    address = app.builder.get_relative_uri(page, GLOSSARY)
    for term, symbol in ENTRY.findall(Path(app.srcdir, f"{GLOSSARY}.md").read_text("utf-8")):
        if term in STEERING and re.search("dccf|front-door", page):
            continue
        if term in EVERYDAY.get(page, ()):
            continue
        any_case = term[1:].islower() and term not in NAMES
        look = dict(refuri=f"{address}#{nodes.make_id(term)}", classes=["term"], internal=True)
        word = re.compile(rf"(?<![\w-]){re.escape(term)}s?(?![\w-])", re.I * any_case)
        for text in doctree.findall(nodes.Text):
            if _is_prose(text) and (found := word.search(text)):
                before, after = nodes.Text(text[: found.start()]), nodes.Text(text[found.end() :])
                text.parent.replace(text, [before, nodes.reference("", found[0], **look), after])
                break
        for formula in doctree.findall(nodes.math):
            if _is_prose(formula) and re.split(r" (?:=|\\ge) ", formula.astext())[0] == symbol:
                formula.replace_self(nodes.reference("", "", formula.deepcopy(), **look))
                break


def _is_prose(node: nodes.Node) -> bool:
    while isinstance(node.parent, nodes.strong | nodes.emphasis):
        node = node.parent
    return isinstance(node.parent, nodes.paragraph)


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", link_terms)
