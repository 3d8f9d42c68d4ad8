"""What a web page's own CSS says about its text: what is hidden, what stands apart, and what is raised or struck."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

Effect = Literal["hidden", "shown", "block", "box", "row of boxes", "preformatted", "raised", "struck"]

_DECLARATIONS: dict[Effect, str] = {
    "hidden": r"display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)",
    "shown": r"display\s*:\s*+(?!none)|visibility\s*:\s*visible",
    "block": r"display\s*:\s*(?:block|flex|grid|list-item|table(?!-cell))",
    "box": r"display\s*:\s*(?:table-cell|inline-\w)|float\s*:\s*(?:left|right)|position\s*:\s*absolute",
    "row of boxes": r"display\s*:\s*(?:inline-)?(?:flex|grid)",
    "preformatted": r"white-space\s*:\s*pre",
    "raised": r"vertical-align\s*:\s*super",
    "struck": r"text-decoration(?:-line)?\s*:[\w\s]{0,30}line-through",
}
_PATTERNS = {effect: re.compile(rf"(?<![\w-])(?:{text})", re.IGNORECASE) for effect, text in _DECLARATIONS.items()}
_TAG_EFFECTS: dict[str | None, set[Effect]] = {
    "sup": {"raised"},
    "button": {"box"},
    "s": {"struck"},
    "strike": {"struck"},
    "del": {"struck"},
}
_NO_EFFECTS: frozenset[Effect] = frozenset()
_MAX_RULES = 500  # Each rule costs a search of the whole document.


class PageStyles:
    """The effects of a page's `style` elements and attributes. In doubt, text is not hidden."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._by_node: dict[int, set[Effect]] = defaultdict(set)
        rules = [(selector, effects) for selector, effects in _rules(tree) if effects]
        if len(rules) > _MAX_RULES:  # A rule that is not applied may be the one that shows what another hides.
            rules = [(selector, effects - {"hidden"}) for selector, effects in rules[:_MAX_RULES]]
        for selector, effects in rules:
            with suppress(SelectolaxError):  # A browser ignores a selector that it does not know, too.
                for node in tree.css(selector):
                    self._by_node[node.mem_id] |= effects

    def effects_on(self, node: LexborNode) -> frozenset[Effect]:
        attributes = node.attributes
        own = _effects_of(attributes.get("style") or "")
        effects = own.union(self._by_node.get(node.mem_id, ()), _TAG_EFFECTS.get(node.tag, ()))
        if "hidden" in attributes and "shown" not in own:
            return effects | {"hidden"}
        return effects - {"hidden"} if "shown" in effects and "hidden" not in own else effects


@lru_cache(1024)  # A table's cells repeat a few styles.
def _effects_of(declarations: str) -> frozenset[Effect]:
    return frozenset(effect for effect, pattern in _PATTERNS.items() if pattern.search(declarations))


def _rules(tree: LexborHTMLParser) -> Iterator[tuple[str, frozenset[Effect]]]:
    """Yield each rule's selector and effects."""
    sheets = "".join(style.text() for style in tree.css("style") if style.attributes.get("media") != "print")
    sheets = re.sub(r"/\*.*?(?:\*/|\Z)|<!--|-->", "", sheets, flags=re.DOTALL)
    open_selectors: list[str] = []
    for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", sheets):
        if brace == "{":
            open_selectors.append(text.rpartition(";")[2].strip())
        elif open_selectors:
            selector = open_selectors.pop()
            # A rule within @media holds only on some screens, so all that it can do is to keep text from being hidden.
            effects = _effects_of(text) & {"shown"} if open_selectors else _effects_of(text)
            yield selector, _NO_EFFECTS if re.search("::|:before|:after", selector) else effects
