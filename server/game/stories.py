"""The stories of the bundled games, by the games' registered names."""

from server.game.changes import Force
from server.shared.player import Story

# Nowak and May (1992): play the eight neighbors and oneself, and then copy the best of them.
_SPATIAL_DILEMMA = {
    "T": "1.85",
    "R": "1",
    "P": "0",
    "S": "0",
    "graph": "moore",
    "combine": "sum",
    "self_play": "true",
    "imitation": "best",
    "cycles": "300",
}
_COMPETITIVE_PRICE = 1  # Of the fifteen, the one nearest to the Nash price.

STORIES = {
    "matrix": (
        Story("Two learners", "A prisoner's dilemma, over and over", {}),
        Story(
            "Spatial chaos",
            "Nowak and May: each copies its best neighbor",
            _SPATIAL_DILEMMA
            | {
                "agent_type": "always-cooperate:9,always-defect:1",
                "placement": "random",
                "n_agents": "40000",
            },
            speed=30,
        ),
        Story(
            "A kaleidoscope",
            "The same, from one defector in the middle",
            _SPATIAL_DILEMMA
            | {"agent_type": "always-cooperate:9800,always-defect:1", "placement": "alternating"},
            speed=10,
        ),
    ),
    "pricing": (
        Story(
            "Learning to collude",
            "Two firms learn prices above the competitive one",
            {"cycles": "5000000"},
            speed=300_000,
        ),
        Story(
            "A price war",
            "One trained firm is made to cut its price once",
            {"training_cycles": "10000000", "cycles": "25"},
            speed=3,
            changes={5: [Force(0, _COMPETITIVE_PRICE)]},
        ),
    ),
}
