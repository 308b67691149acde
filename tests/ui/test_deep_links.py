import pytest
from starlette.responses import RedirectResponse
from starlette.testclient import TestClient

from greenroom.ui.deep_links import KeepDeepLinks


@pytest.mark.parametrize(
    ("opened", "lands"),
    [
        ("https://a.example/team/data?search=a%26b+c&page=2", "/team/data?search=a%26b+c&page=2"),
        ("https://a.example/team/?playbook=desk", "/team/?playbook=desk"),
        ("https://a.example/team/inbox", "/team/inbox"),
        ("https://a.example//b.example", "/team/"),
        ("https://a.example/\\b?x", "/team/"),
        ("", "/team/"),
    ],
)
def test_signing_in_ends_on_the_page_that_was_opened_once_and_never_on_another_site(opened, lands):
    client = TestClient(KeepDeepLinks(RedirectResponse("/team/")), follow_redirects=False)
    assert client.get("/team/auth/login", headers={"referer": opened}).headers["location"] == "/team/"
    assert [client.get("/team/oauth2callback").headers["location"] for _ in range(2)] == [lands, "/team/"]
