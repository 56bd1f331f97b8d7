"""The properties of XMP that a copy keeps: credits, and the numbers of a gain map."""

import json
import re
from contextlib import suppress
from typing import Any
from xml.dom.expatbuilder import parseString
from xml.parsers.expat import ExpatError

from colorquant.codecs.metadata.text import as_text

_CREDITS = {"dc:title": "Title", "dc:creator": "Author", "dc:rights": "Copyright"}
_GAIN_MAP = re.compile(
    r"hdrgm:(Version|BaseRenditionIsHDR|GainMapM(in|ax)|Gamma|Offset[SH]DR|HDRCapacityM(in|ax))|G?Container:Directory"
    r"|HDRGainMap:HDRGainMap(Version|Headroom)|apdi:(AuxiliaryImageType|(Native|Stored)Format|(Int|Float)M(in|ax)Value)"
)
_PACKET = b'<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>%s<?xpacket end="r"?>'
_WRAPPERS = ("x:xmpmeta", "x:xapmeta", "rdf:RDF", "rdf:Description", "cc:Work", "metadata")


def _stays(name: str) -> bool:
    return name in _CREDITS or bool(_GAIN_MAP.fullmatch(name))


def prune(parent: Any) -> list[Any]:
    """Remove all other properties below a node of a document, and return those that are left."""
    left = []
    parent.childNodes[:] = [node for node in parent.childNodes if node.nodeName in _WRAPPERS or _stays(node.nodeName)]
    for node in parent.childNodes:
        if node.nodeName in _WRAPPERS:
            for name, attribute in list(node.attributes.items()):
                if _stays(name):
                    left.append(node.getAttributeNode(name))
                elif not name.startswith("xmlns") and attribute:
                    node.removeAttribute(name)
            left += prune(node)
        else:
            left.append(node)
    return left


def _pruned(xmp: bytes) -> tuple[Any, list[Any]]:
    """Broken XMP has no properties."""
    encoding = json.detect_encoding(xmp)
    text = as_text(xmp) if encoding == "utf-8" else xmp.decode(encoding, "replace")
    with suppress(ExpatError, RecursionError):
        document = parseString(text[text.find("<") : text.rfind(">") + 1], namespaces=False)
        return document.documentElement, prune(document)
    return None, []


def stripped(xmp: bytes) -> bytes:
    """Never longer, so that it fits where it lay. Empty if nothing is left."""
    root, properties = _pruned(xmp)
    with suppress(RecursionError):
        wrapper = _PACKET if b"<?xpacket" in xmp else b"%s"
        if properties and len(packet := wrapper % root.toxml().encode()) <= len(xmp):
            return bytes(packet)
    return b""


def credits(xmp: bytes) -> dict[str, str]:
    """All authors, and the first language of the rest."""
    found = {}
    for node in _pruned(xmp)[1]:
        keyword, texts, waiting = _CREDITS.get(node.nodeName), [], [node]
        while keyword and waiting:
            child = waiting.pop()
            waiting += reversed(child.childNodes)
            if child.nodeType in (child.TEXT_NODE, child.CDATA_SECTION_NODE) and child.data.strip():
                texts.append(child.data.strip())
        if keyword and texts:
            found[keyword] = "; ".join(texts) if keyword == "Author" else texts[0]
    return found
