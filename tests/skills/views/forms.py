"""Read a page's form as a browser would, so that tests post what people post."""

from html.parser import HTMLParser


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.textarea = {}, None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name", "")
        if "__prefix__" in name:
            return
        if tag == "textarea":
            self.textarea, self.values[name] = name, ""
        elif tag == "input" and (attributes.get("type") != "checkbox" or "checked" in attributes):
            self.values[name] = attributes.get("value", "")

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.textarea = None


def fields_of(response):
    parser = _Fields()
    parser.feed(response.text)
    return parser.values


def submit(client, url, changes=None, **more):
    return client.post(url, {**fields_of(client.get(url)), **(changes or {}), **more})
