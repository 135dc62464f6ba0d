"""Chart colours that read on a light and on a dark page. Fonts and grids follow the page's style sheet."""

PALETTE = (
    "#2f7ed8",
    "#e8833a",
    "#2fa37c",
    "#d6527c",
    "#8f6fd1",
    "#c9a227",
    "#3bb3cc",
    "#a9714b",
    "#86b33c",
    "#e07fc8",
    "#5f6fa8",
)
NEUTRAL = "#8b929c"
SEQUENTIAL = ((0.0, "rgba(47,126,216,0.1)"), (1.0, "rgba(47,126,216,1)"))


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"
