"""The manual: each Markdown page of docs/ as a page of the site, and a list of them."""

import posixpath
import re
from collections.abc import Mapping
from html import escape, unescape
from itertools import groupby
from urllib.parse import unquote, urlsplit

from deltagrad.site.builder.pages import article
from deltagrad.site.builder.rendering import link, markdown

FOLDERS = {"docs": "manual", "notebooks": "course"}  # of the project, and of the site


def files(docs: Mapping[str, bytes], published: set[str]) -> dict[str, bytes]:
    """The folder `manual/`, from the docs by their paths in the project.

    A link stays one if it leads to a path that is `published`, or to another site.
    """
    folder, titles = {}, {}
    for path, data in docs.items():
        if path.endswith(".md"):
            text, root = data.decode("utf-8-sig"), "../" * path.count("/")
            titles[path] = text.partition("\n")[0].removeprefix("# ").replace("`", "")
            bar = f'<nav class="links">{link(f"{root}manual/", "Contents")}</nav>'
            body = _relinked(markdown(text), path, published)
            data = article(titles[path], bar + body, root).encode()
        folder[_on_site(path)] = data

    contents = "<h1>Manual</h1>"
    for section, paths in groupby(titles, posixpath.dirname):
        heading = section.removeprefix("docs").strip("/").capitalize()
        items = "".join(f"<li>{link('../' + _on_site(p), titles[p])}</li>" for p in paths)
        if heading:
            contents += f"<h2>{escape(heading)}</h2>"
        contents += f"<ul>{items}</ul>"
    return {"manual/index.html": article("Manual", contents).encode()} | folder


def _on_site(path: str) -> str:
    top, _, rest = path.partition("/")
    return f"{FOLDERS[top]}/" + re.sub(r"\.(md|ipynb)$", ".html", rest)


def _relinked(html: str, path: str, published: set[str]) -> str:
    def relink(found: re.Match[str]) -> str:
        address = urlsplit(unescape(found[1]))
        if address.scheme or not address.path:
            return found[0]
        target = posixpath.normpath(posixpath.join(path, "..", unquote(address.path)))
        if target not in published:  # such as a file of the source
            return found[2]
        address = address._replace(path="../" * path.count("/") + _on_site(target))
        return f'<a href="{escape(address.geturl())}">{found[2]}</a>'

    return re.sub(r'(?s)<a href="(.*?)".*?>(.*?)</a>', relink, html)
