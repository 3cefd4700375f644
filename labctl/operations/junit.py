"""A verdict as JUnit XML, with one test case for each limit."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from labctl.domain.records import Judgement, Run
from labctl.domain.states import Status, Verdict

# Not "skipped" for an inconclusive limit, which a CI server would show as a success.
_ELEMENTS = {Verdict.FAIL: "failure", Verdict.INCONCLUSIVE: "error"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit_xml(run: Run, judgement: Judgement | None) -> bytes:
    """The run's own ending is a test case too."""
    cases = [("the run finishes", None if run.status == Status.FINISHED else "error", run.message or run.status)]
    cases += [
        (limit.name, _ELEMENTS.get(limit.verdict), limit.detail) for limit in (judgement.limits if judgement else [])
    ]
    counts = {f"{kind}s": str(sum(case[1] == kind for case in cases)) for kind in _ELEMENTS.values()}
    seconds = (run.ended_at - run.started_at).total_seconds() if run.started_at and run.ended_at else 0
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", counts, name=run.name, tests=str(len(cases)), time=f"{seconds:.1f}")
    for name, kind, detail in cases:
        case = SubElement(suite, "testcase", classname=run.name, name=name)
        SubElement(case, kind or "system-out", {"message": detail} if kind else {}).text = detail
    return _NOT_XML.sub("\ufffd", tostring(root, "unicode", xml_declaration=False)).encode()
