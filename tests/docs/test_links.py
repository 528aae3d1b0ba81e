import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from pages import DOCS, PAGES, ROOT, tokens


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (
        urlsplit(each.attrs.get("href") or each.attrs["src"]) for each in inline if each.type in ("link_open", "image")
    )
    return [target for target in targets if not target.scheme]


def anchors(page):
    """As GitHub makes them."""
    seen, parts = Counter(), tokens(page)
    for index in (index for index, token in enumerate(parts) if token.type == "heading_open"):
        text = "".join(child.content for child in parts[index + 1].children)
        name = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
        yield name + f"-{seen[name]}" * bool(seen[name])
        seen[name] += 1


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "reports/README.md", "results/README.md"])
def test_each_link_leads_to_a_file_and_a_heading(page):
    def works(link):
        path = ((ROOT / page).parent / unquote(link.path)).resolve() if link.path else ROOT / page
        return path.exists() and (not link.fragment or unquote(link.fragment) in anchors(path))

    assert [link.geturl() for link in links(page) if not works(link)] == []


def test_the_readme_links_every_page():
    assert set(DOCS) - {link.path for link in links("README.md")} == set()
