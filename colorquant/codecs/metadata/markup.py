"""XML as a tree whose names keep their prefixes, since readers of XMP and style sheets of SVG match those."""

import json
import re
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from colorquant.codecs.metadata.text import as_text
from colorquant.errors import Unsupported

_DEEPEST = 500  # writing recurses


def parsed(data: bytes) -> Element:
    """An element without a tag, around the document's own, its comments and its instructions."""
    builder, parser, depth = TreeBuilder(insert_comments=True, insert_pis=True), expat.ParserCreate(), [0]

    def start(tag: str, attributes: dict[str, str]) -> None:
        depth[0] += 1
        if depth[0] > _DEEPEST:
            raise ValueError("it is nested too deeply")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        depth[0] -= 1
        builder.end(tag)

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    parser.CommentHandler, parser.ProcessingInstructionHandler = builder.comment, builder.pi
    declared = re.match(rb"\s*<\?xml[^>]*encoding=[\"']([\w-]+)", data)
    encoding = declared[1].decode() if declared else json.detect_encoding(data)
    root = builder.start("", {})
    try:
        text = as_text(data) if encoding == "utf-8" else data.decode(encoding)
        parser.Parse(text[text.find("<") : text.rfind(">") + 1], True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise Unsupported(f"it is not well-formed XML: {error}") from error
    return root


def serialized(root: Element) -> bytes:
    """Without the comments and instructions that have been emptied."""
    text = "".join(tostring(child, "unicode") for child in root)
    return text.replace("<!---->", "").replace("<??>", "").replace(" />", "/>").encode()
