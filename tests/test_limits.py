import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_input_past_each_limit_is_refused_by_name_under_a_cap_on_memory(tmp_path):
    from benchmarks.limits import refusals

    found = list(refusals(tmp_path))
    assert len(found) > 30
    assert [one for one in found if one.expected not in one.message or "Warning" in one.message] == []
