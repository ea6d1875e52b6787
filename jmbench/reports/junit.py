"""JUnit's XML, which the test tab of a CI system reads."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree import ElementTree

from jmbench.record import Record
from jmbench.reports.text import printable

MS_PER_S = 1000


class TestCase(NamedTuple):
    group: str
    name: str
    ms: float | None
    tag: str | None  # failure, error or skipped; None if it passed
    kind: str
    text: str  # its first line is the message


def group_of(record: Record) -> str:
    return f"jmbench.{record.op}.{record.engine or 'none'}"


def case_name(record: Record, host: str | None = None) -> str:
    is_named_in_id = not record.name or record.case_id.endswith(f"/{record.name}")
    name = record.case_id if is_named_in_id else f"{record.case_id}/{record.name}"
    return f"{name}@{host}" if host else name


def junit_xml(title: str, cases: Iterable[TestCase], **attributes: str) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", {"name": title, **attributes})
    seconds = 0.0
    for case in cases:
        case_seconds = (case.ms or 0) / MS_PER_S
        seconds += case_seconds
        names = {"classname": printable(case.group), "name": printable(case.name)}
        element = ElementTree.SubElement(suite, "testcase", names, time=f"{case_seconds:.9f}")
        text = printable(case.text, keep_lines=True)
        if case.tag:
            message = text.partition("\n")[0]
            ElementTree.SubElement(element, case.tag, message=message, type=case.kind).text = text
        elif text:
            ElementTree.SubElement(element, "system-out").text = text
    totals = {"failures": "*/failure", "errors": "*/error", "skipped": "*/skipped", "tests": "*"}
    for element in (root, suite):
        element.attrib |= {name: str(len(suite.findall(path))) for name, path in totals.items()}
        element.set("time", f"{seconds:.9f}")
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "us-ascii", xml_declaration=True)
    return document.decode() + "\n"
