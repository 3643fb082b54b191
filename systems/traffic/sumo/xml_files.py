"""SUMO's XML files, plain or gzipped, read within limits and with no entities."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.parsers import expat

from systems.scenario import limits
from systems.scenario.errors import ScenarioError, excerpt
from systems.scenario.text import check_file

_GZIP_MARK = b"\x1f\x8b"
_BLOCK = 1 << 20
_DEEPEST = 32
_SECONDS_IN = (1, 60, 3600, 86_400)
_UNFINISHED = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)
_ROOTS = ("net", "routes", "additional")


class XmlNode(Element):
    """An element that knows where it is in its file."""

    line = 0

    @property
    def place(self) -> str:
        """For a message, as in `line 12: vehicle 'a'`."""
        return f"line {self.line}: {self.tag[:60]}" + (f" {excerpt(self.get('id'))}" if "id" in self.attrib else "")


def elements(path: Path) -> Iterator[XmlNode]:
    """The children of a file's root, each with its own, one at a time.

    A root with an `id` is given itself, since SUMO reads a file of one element with nothing round it.
    """
    data, parser = _unpacked(path), _new_parser()
    open_nodes: list[XmlNode] = []
    finished: list[XmlNode] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        node = XmlNode(tag, attributes)
        node.line = parser.CurrentLineNumber
        if len(open_nodes) > _DEEPEST:
            raise ScenarioError(f"line {node.line}: elements are nested more than {_DEEPEST} deep")
        if not open_nodes and "id" in attributes and tag not in _ROOTS:
            open_nodes.append(XmlNode("file"))
        if len(open_nodes) > 1:
            open_nodes[-1].append(node)
        open_nodes.append(node)

    def end(_: str) -> None:
        node = open_nodes.pop()
        if len(open_nodes) == 1:
            finished.append(node)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    for first in range(0, len(data) + 1, _BLOCK):
        _parse_block(parser, data, first)
        yield from finished
        finished.clear()


def clock_time(name: str, text: str) -> float:
    """From seconds, h:m:s or d:h:m:s, of either sign. SUMO refuses a time with one colon, which could be h:m or m:s."""
    parts = text.split(":")[::-1]
    with suppress(ValueError):
        if len(parts) in (1, 3, 4):
            return sum(float(part) * unit for part, unit in zip(parts, _SECONDS_IN, strict=False))
    raise ScenarioError(f"{name} must be seconds or h:m:s, not {excerpt(text)}")


def _unpacked(path: Path) -> bytes:
    check_file(path, limits.XML_BYTES)
    try:
        with path.open("rb") as file:
            if not file.peek().startswith(_GZIP_MARK):
                return file.read()
            data = gzip.GzipFile(fileobj=file).read(limits.XML_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ScenarioError(f"is a damaged gzip file: {error}") from None
    except OSError as error:
        raise ScenarioError(f"cannot be read: {error.strerror}") from None
    if len(data) > limits.XML_BYTES:
        raise ScenarioError(f"unpacks to more than the limit of {limits.XML_BYTES >> 20} MiB")
    return data


def _new_parser() -> expat.XMLParserType:
    parser = expat.ParserCreate()

    def refuse(*_: object) -> None:
        raise ScenarioError(f"line {parser.CurrentLineNumber}: a DOCTYPE is not allowed, since it can define entities")

    parser.StartDoctypeDeclHandler = refuse
    return parser


def _parse_block(parser: expat.XMLParserType, data: bytes, first: int) -> None:
    try:
        parser.Parse(data[first : first + _BLOCK], first + _BLOCK > len(data))
    except ScenarioError:
        raise
    except expat.ExpatError as error:
        fault = expat.ErrorString(error.code)
        at_fault = data[parser.ErrorByteIndex : parser.ErrorByteIndex + 4].decode(errors="replace")
        if fault == expat.errors.XML_ERROR_INVALID_TOKEN and at_fault.startswith("\N{REPLACEMENT CHARACTER}"):
            raise ScenarioError(f"line {error.lineno} is not UTF-8 text; save the file as UTF-8") from None
        hint = "; is it empty, or cut short?" if fault in _UNFINISHED else ""
        raise ScenarioError(f"is not valid XML: {error}{hint}") from None
    except (LookupError, ValueError) as error:  # From an unknown encoding.
        raise ScenarioError(f"is not valid XML: {error}") from None
