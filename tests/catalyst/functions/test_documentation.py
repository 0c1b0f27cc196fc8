"""Every function is documented, and the examples in its documentation are true."""

import re

import pytest

from catalyst.functions import BUILTINS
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
        assert list(filter(None, rows)) == [row.replace("(empty)", "").strip() for row in expected], sql
