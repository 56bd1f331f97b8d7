"""XML as a tree whose names keep their prefixes, since readers of XMP and style sheets of SVG match those."""

import json
import re
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from colorquant.codecs.metadata.text import as_text
from colorquant.errors import Unsupported

_DEEPEST = 500  # levels of elements, since writing them recurses


def parsed(data: bytes) -> Element:
    """An element without a tag, around the document's own, its comments and its instructions."""
    builder, parser = TreeBuilder(insert_comments=True, insert_pis=True), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.CommentHandler, parser.ProcessingInstructionHandler = builder.comment, builder.pi
    declared = re.match(rb"\s*<\?xml[^>]*encoding=[\"']([\w-]+)", data)
    encoding = declared[1].decode() if declared else json.detect_encoding(data)
    root = builder.start("", {})
    try:
        text = as_text(data) if encoding == "utf-8" else data.decode(encoding)
        parser.Parse(text[text.find("<") : text.rfind(">") + 1], True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise Unsupported(f"it is not well-formed XML: {error}") from error
    level = list(root)
    for _ in range(_DEEPEST):
        if not (level := [child for parent in level for child in parent]):
            return root
    raise Unsupported("it is not well-formed XML: it is nested too deeply")


def serialized(root: Element) -> bytes:
    """Without the comments and instructions that have been emptied."""
    text = "".join(tostring(child, "unicode") for child in root)
    return text.replace("<!---->", "").replace("<??>", "").replace(" />", "/>").encode()
