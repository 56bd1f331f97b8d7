"""A copy of an SVG: its drawing, its credits and the pictures that it embeds, each as a copy."""

import base64
import re
from typing import NoReturn
from urllib.parse import unquote_to_bytes
from xml.etree.ElementTree import Element

from colorquant.codecs import copying
from colorquant.codecs.formats import sniff
from colorquant.codecs.metadata import markup, xmp
from colorquant.errors import ColorquantError, Unsupported

_NAMESPACES = re.compile(r"http://www\.w3\.org/(2000/svg|1999/xlink|1999/xhtml|1998/Math/MathML)")
# The comments and processing instructions that a copy keeps.
_ALLOWED_NOTE = re.compile(r"\A!|\Axml-stylesheet |copyright|licen[sc]e|©", re.IGNORECASE)
_EMBEDDED = re.compile(r"(data:[\w/+.;=-]{0,99};base64,)([\w+/=\s%]++)")


def read(*_: object) -> NoReturn:
    raise Unsupported("SVG is a drawing and has no pixels; export it as PNG first")


def stripped(data: bytes) -> bytes:
    before = markup.serialized(root := markup.parsed(data))
    _prune(root, {"", "xml", "xmlns", "xlink"})
    return data if (after := markup.serialized(root)) == before else after


def _prune(node: Element, prefixes: set[str]) -> None:
    """`prefixes` are those of the namespaces that browsers draw. Elements are emptied, since selectors count them."""
    if not isinstance(node.tag, str):
        node.text = node.text if _ALLOWED_NOTE.search(node.text or "") else ""
        return
    prefixes = prefixes | {
        name[6:] for name, uri in node.items() if name[:6] == "xmlns:" and _NAMESPACES.fullmatch(uri)
    }
    prefix, _, name = node.tag.rpartition(":")
    is_drawn = prefix in prefixes and _NAMESPACES.fullmatch(node.get("xmlns") or "http://www.w3.org/2000/svg")
    if not is_drawn or name == "metadata" or (name == "desc" and "id" not in node.attrib):  # screen readers use an id
        xmp.prune(node)
        return
    # An editor may keep its whole document in `content`.
    own = ((key, value) for key, value in node.items() if key.rpartition(":")[0] in prefixes and key != "content")
    node.attrib = {key: _EMBEDDED.sub(_embedded, value) for key, value in own}
    if name == "style":
        node.text = _EMBEDDED.sub(_embedded, node.text or "")
    for child in node:
        _prune(child, prefixes)


def _embedded(found: re.Match[str]) -> str:
    try:
        content = base64.b64decode(unquote_to_bytes(found[2]) + b"==")
        copy = copying.stripped(content) if sniff(content) else content
    except (ColorquantError, ValueError) as error:
        raise Unsupported(f"a picture that it embeds is damaged: {error}") from error
    return found[0] if copy == content else found[1] + base64.b64encode(copy).decode()
