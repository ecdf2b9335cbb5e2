from xml.etree import ElementTree


def texts(diagram):
    """The lines of text that a rendered diagram shows."""
    root = ElementTree.fromstring(diagram.svg())
    return [node.text for node in root.iter("{http://www.w3.org/2000/svg}text")]
