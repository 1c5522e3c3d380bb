"""One color for each agent type, the same in every figure and page."""

import zlib

# Okabe and Ito's palette for color-blind readers. Their yellow and black vanish on a white
# and on a dark page, so a gray and Tol's wine stand in.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#777777", "#882255")
_BLUE, _VERMILION, _GREEN, _ORANGE, _PINK, _SKY, _GRAY, _WINE = PALETTE
# From Tol's muted and light palettes, so that no other type has the color of a paper's type.
_OTHERS = ("#5544BB", "#999933", "#AA4499", "#44AA99", "#CC6677", "#117733", "#997700", "#EE8866")

_TYPE_COLORS = {
    "nf": _GRAY,
    "faf": _GREEN,
    "fef": _VERMILION,
    "gf-int": _BLUE,
    "gf-sub": _ORANGE,
    "gf-sv": _PINK,
    "steward": _WINE,
    "kantian": "#00A3B4",
    "q-learning": "#4D5B7C",
    "sarsa": "#8C8CD9",
    "expected-sarsa": "#6A4FC4",
    "hysteretic": "#A08F7A",
    "roth-erev": "#B5651D",
    "bush-mosteller": "#C9B800",
    "ewa": "#7B9E2D",
    "fictitious-play": "#2F6F6A",
    "regret-matching": "#E0529C",
    "wolf-phc": "#5C8DFF",
    "ucb": "#9A36C9",
    "random": "#B0B0B0",
    "conditional-cooperator": "#66C266",
    "tit-for-tat": "#1B9ED9",
    "win-stay-lose-shift": "#F2B705",
    "grim-trigger": "#7A4B2A",
    "average-below": "#5FBFA8",
    "average-above": "#2E7D32",
    "emphasize-below": "#F08A5D",
    "emphasize-above": "#A8432B",
    "prosocial": "#8FB8DE",
    "inequity-averse": "#C2185B",
    "svo": "#B48EDC",
    "always-selfish": "#D7263D",
    "always-cooperative": "#3F51E0",
    "always-altruistic": "#00B86B",
    "always-defect": "#D7263D",
    "always-cooperate": "#3F51E0",
    "dyna": _GRAY,
    "dyna-plus": "#A08F7A",
    "dyna-continue": _ORANGE,
    "dyna-continue-2x": _VERMILION,
    "mula-random": _SKY,
    "mula-roulette": _BLUE,
    "mula-best": _PINK,
    "mula-all": _WINE,
    "mula-pooled": _GREEN,
    "mula-kindred": "#6A4FC4",
}


def type_color(name: str) -> str:
    """Return the color of an agent type, method or mix, as "#RRGGBB". Only the name decides it."""
    return _TYPE_COLORS.get(name) or _OTHERS[zlib.crc32(name.encode()) % len(_OTHERS)]


def pair_colors(first: str, second: str) -> tuple[str, str]:
    """Return two types' colors, or another for the second if they would share one."""
    one, other = type_color(first), type_color(second)
    return one, other if other != one else _VERMILION if one == _BLUE else _BLUE
