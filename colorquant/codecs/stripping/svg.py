"""A copy of an SVG: its drawing, its credits and the pictures that it embeds, each as a copy."""

import base64
import re
from typing import Any, NoReturn
from urllib.parse import unquote_to_bytes
from xml.dom.expatbuilder import parseString
from xml.parsers.expat import ExpatError

from colorquant.codecs import copying
from colorquant.codecs.formats import sniff
from colorquant.codecs.metadata import xmp
from colorquant.errors import Unsupported

_NAMESPACES = re.compile(r"http://www\.w3\.org/(2000/svg|1999/xlink|1999/xhtml|1998/Math/MathML)")
_EMBEDDED = re.compile(r"(;base64,)([\w+/=\s%]++)")


def read(*_: object) -> NoReturn:
    raise Unsupported("SVG is a drawing and has no pixels; export it as PNG first")


def stripped(data: bytes) -> bytes:
    try:
        document = parseString(data, namespaces=False)
        before = document.toxml()
        _prune(document, {"", "xml", "xmlns", "xlink"})
        after: str = document.toxml()
    except (ExpatError, RecursionError, LookupError, ValueError) as error:
        raise Unsupported(f"it is not well-formed XML: {error}") from error
    return data if after == before else after.removeprefix('<?xml version="1.0" ?>').encode()


def _prune(parent: Any, prefixes: set[str]) -> None:
    parent.childNodes[:] = [node for node in parent.childNodes if _stays(node, prefixes)]


def _stays(node: Any, prefixes: set[str]) -> bool:
    """Prunes what does. `prefixes` are those of the namespaces that browsers draw."""
    if node.nodeType == node.COMMENT_NODE:
        return bool(node.data.startswith("!"))  # the usual mark of a license
    if node.nodeType == node.PROCESSING_INSTRUCTION_NODE:
        return bool(node.target == "xml-stylesheet")
    if node.nodeType != node.ELEMENT_NODE:
        if node.nodeValue:
            node.nodeValue = _EMBEDDED.sub(_embedded, node.nodeValue)
        return True
    attributes = dict(node.attributes.items())
    drawn = {name[6:] for name, uri in attributes.items() if name.startswith("xmlns:") and _NAMESPACES.fullmatch(uri)}
    prefixes, (prefix, _, name) = prefixes | drawn, node.nodeName.rpartition(":")
    if name == "metadata":
        return bool(xmp.prune(node))
    if prefix not in prefixes or not _NAMESPACES.fullmatch(attributes.get("xmlns", "http://www.w3.org/2000/svg")):
        return False
    for attribute, value in attributes.items():
        if attribute.rpartition(":")[0] in prefixes:
            node.setAttribute(attribute, _EMBEDDED.sub(_embedded, value))
        else:
            node.removeAttribute(attribute)
    _prune(node, prefixes)
    return name != "desc" or "id" in attributes  # by which a label for screen readers refers to it


def _embedded(found: re.Match[str]) -> str:
    content = base64.b64decode(unquote_to_bytes(found[2]) + b"==")
    copy = copying.stripped(content) if sniff(content) else content
    return found[0] if copy == content else found[1] + base64.b64encode(copy).decode()
