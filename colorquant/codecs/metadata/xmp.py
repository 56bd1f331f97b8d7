"""The properties of XMP that a copy keeps: credits, and the numbers of a gain map."""

import re
from xml.etree.ElementTree import Element

from colorquant.codecs.metadata import markup
from colorquant.errors import Unsupported

_CREDITS = {"dc:title": "Title", "dc:creator": "Author", "dc:rights": "Copyright"}
_ALLOWED = re.compile(
    r"dc:(title|creator|rights)|cc:license|G?Container:Directory"
    r"|hdrgm:(Version|BaseRenditionIsHDR|GainMapM(in|ax)|Gamma|Offset[SH]DR|HDRCapacityM(in|ax))"
    r"|HDRGainMap:HDRGainMap(Version|Headroom)|apdi:(AuxiliaryImageType|(Native|Stored)Format|(Int|Float)M(in|ax)Value)"
)
_PACKET = b'<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>%s<?xpacket end="r"?>'
_WRAPPERS = ("x:xmpmeta", "x:xapmeta", "rdf:RDF", "rdf:Description", "cc:Work")


def prune(node: Element) -> dict[str, list[str]]:
    """Remove all other properties below a node, and return the texts of those that are left."""
    left = {name: [value] for name, value in node.items() if _ALLOWED.fullmatch(name)}
    node.attrib = {name: value for name, value in node.items() if name in left or name.startswith("xmlns") or not value}
    node[:] = [child for child in node if child.tag in _WRAPPERS or _ALLOWED.fullmatch(str(child.tag))]
    node.text = None
    for child in node:
        texts, child.tail = [text.strip() for text in child.itertext() if text.strip()], None
        left |= prune(child) if child.tag in _WRAPPERS else {child.tag: texts}
    return left


def _parsed(xmp: bytes) -> Element:
    try:
        return markup.parsed(xmp)
    except Unsupported:  # broken XMP has no properties
        return Element("")


def stripped(xmp: bytes) -> bytes:
    """Never longer, so that it fits where it lay. Empty if nothing is left."""
    wrapper = _PACKET if b"<?xpacket" in xmp else b"%s"
    packet = wrapper % markup.serialized(root) if prune(root := _parsed(xmp)) else b""
    return packet if len(packet) <= len(xmp) else b""


def credits(xmp: bytes) -> dict[str, str]:
    """All authors, and the first language of the rest."""
    found = ((_CREDITS[name], texts) for name, texts in prune(_parsed(xmp)).items() if name in _CREDITS and any(texts))
    return {keyword: "; ".join(texts) if keyword == "Author" else texts[0] for keyword, texts in found}
