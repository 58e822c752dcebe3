"""What `sg.name?` shows for each mathematical helper."""

import doctest
import inspect
import re

import pytest

import sgdtail_helpers as sg

NAMES = [name for name in sg.__all__ if not re.search("notebook|validation", getattr(sg, name).__module__)]


@pytest.mark.parametrize("name", NAMES)
def test_docstring_explains_every_argument_and_example_runs(name):
    helper = getattr(sg, name)
    text = inspect.getdoc(helper)
    words = set(re.findall(r"\w+", text.partition("Examples")[0]))
    assert set(inspect.signature(helper).parameters) - words == set()
    examples = doctest.DocTestParser().get_doctest(text, {"sg": sg}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


@pytest.mark.parametrize("name", sorted({*sg.__all__} - {"AccuracyError"}))
def test_signature_has_no_private_types(name):
    assert not re.search(r"numpy\.|_Supports|sgdtail_helpers\.", str(inspect.signature(getattr(sg, name))))
