import pytest

from tests.support import pages
from tests.support.seeding import stored


@pytest.mark.parametrize("field", ["priority", "prioirty"])
def test_a_column_that_looks_misspelt_is_asked_about(store, field):
    page = pages.open_page("data", open="import", connection="jira", type="issue")
    page.file_uploader(key="data-file").set_value(("a.csv", b"key,summary,Prioirty\nA-1,x,Low", "text/csv")).run()
    assert "looks like priority misspelt" in pages.shown(page)
    assert page.button(key="data-import").disabled
    [question] = [radio for radio in page.radio if "Prioirty" in radio.label]
    question.set_value(field).run()
    page.button(key="data-import").click().run()
    assert [record.fields[field] for record in stored(store)] == ["Low"]
