"""Every function is documented, and the examples in its documentation are true."""

import re
from pathlib import Path

import pytest

from catalyst.errors import Unsupported
from catalyst.functions import BUILTINS, reference
from catalyst.functions.excluded import EXCLUSIONS
from tests import sqlfile

DOCUMENTED = {function.doc: name for name, function in reversed(BUILTINS.items())}


def examples(doc):
    """Each `> ` line, and the rows after it."""
    return [
        (sql, rows.splitlines())
        for sql, rows in re.findall(r"^> (.+)\n?((?:(?!> ).+\n?)*)", doc, re.MULTILINE)
    ]


@pytest.mark.parametrize("name", sorted(DOCUMENTED.values()))
def test_examples(session, name):
    found = examples(BUILTINS[name].doc)
    assert found
    for sql, expected in found:
        rows = [row.replace("(empty)", "").strip() for row in sqlfile.answer(session, sql)[1]]
        documented = [row.replace("(empty)", "").strip() for row in expected]
        assert len(rows) >= len(documented) and [*filter(None, rows)] == [*filter(None, documented)], sql


def test_the_reference_page_is_current():
    written = (Path(__file__).parents[3] / "docs/functions.md").read_text()
    is_current = written == reference.page()
    assert is_current, "run scripts/document-functions"


def test_an_excluded_function_is_refused_by_name(sql):
    for name in " ".join(exclusion.names for exclusion in EXCLUSIONS).replace("*", "int").split():
        with pytest.raises(Unsupported, match=f"`{name}`"):
            sql(f"SELECT {name.upper()}(1)")
